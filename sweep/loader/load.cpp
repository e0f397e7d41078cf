#include "sweep/loader/load.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "sweep/cli/suggest.h"
#include "sweep/experiment/metrics/metric_loader.h"
#include "sweep/experiment/placeholders.h"
#include "sweep/loader/gpu_variables.h"
#include "sweep/loader/keys/values.h"
#include "sweep/loader/layers.h"
#include "sweep/loader/node_counts.h"
#include "sweep/loader/readers/axes.h"
#include "sweep/loader/readers/roles.h"
#include "sweep/loader/readers/servers.h"
#include "sweep/loader/site.h"
#include "sweep/plan/grid.h"
#include "sweep/plan/grid_notes.h"
#include "sweep/plan/trial_images.h"

namespace sweep {
namespace {

// Trials that differ only in such an axis all measure the same thing.
void warn_of_unused_axes(const Experiment& experiment, const PlaceholderCheck& check,
                         std::vector<std::string>& warnings) {
  std::set<std::string> used{"num_nodes", "gpus_per_node"};
  for (const auto& name : expression_names(experiment)) {
    if (check.was_used(name)) used.insert(name);
  }
  used.merge(inputs_of_derived(experiment, used));
  for (const auto& name : std::set(used))
    used.insert(name.substr(0, name.find('.')));  // a field's map
  for (const auto& group : experiment.zip) {
    if (std::ranges::any_of(group, [&](const auto& name) { return used.contains(name); }))
      used.insert(group.begin(), group.end());
  }
  for (const auto& axis : experiment.axes) {
    if (axis.values.size() < 2 || used.contains(axis.name)) continue;
    warnings.push_back(fmt::format(
        "no process is told the value of {0}; write {{{{{0}}}}} in the command or in `env`",
        axis.name));
  }
}

// `|flag` takes a name that the experiment lacks, so nothing else would show this mistake.
void warn_of_unknown_fields(const Experiment& experiment, std::vector<std::string>& warnings) {
  const auto known = expression_names(experiment);
  for (const auto& name : names_given_as_flags(experiment)) {
    const auto axis = name.substr(0, name.find('.'));
    const auto is_known = [&](const auto& each) { return std::ranges::count(known, each) > 0; };
    if (is_known(name) || !is_known(axis) ||
        std::ranges::count(experiment.roles, axis, &Role::name) > 0)
      continue;
    warnings.push_back(
        fmt::format("no value of {} has the field of {{{{{}|flag}}}}, so it gives no flag{}", axis,
                    name, did_you_mean(name, known)));
  }
}

// An image with placeholders must give a name at every point.
void check_image_placeholders(Loading& loading) {
  if (!has_image_axis(loading.experiment)) return;
  std::vector<Yaml> maps{loading.settings};
  const Yaml roles = loading.settings.require("roles");
  for (const auto& role : roles.entries()) maps.push_back(role.value);
  const auto points = supposed_points(loading.experiment);
  for (const auto& map : maps) {
    const auto node = setting(map, "image");
    if (!node) continue;
    loading.placeholders->text(*node);
    for (const auto& point : points)
      read_at(*node, [&](const std::string& image) { return image_at(image, point); });
  }
}

void refuse_if_unable(const Key& key, const Yaml& node, const Experiment& experiment) {
  if (key.needs == nullptr || experiment.can.*key.needs) return;
  if (is_empty(node) || is_switched_off(node)) return;
  const char* lack =
      key.needs == &Abilities::shell ? "has no shell on its hosts" : "cannot do this";
  node.fail(fmt::format("{} {}; remove `{}`, or run this experiment elsewhere", experiment.backend,
                        lack, key.name));
}

void read_common_keys(const KeyTable& keys, Loading& loading) {
  for (const auto* key : keys.for_backend("")) {
    const auto node = setting(loading.settings, key->name);
    if (!node || !key->value.read) continue;
    refuse_if_unable(*key, *node, loading.experiment);
    key->value.read(*node, loading);
  }
}

void check_read_keys(const KeyTable& keys, Loading& loading) {
  for (const auto* key : keys.for_backend(loading.experiment.backend)) {
    if (const auto node = setting(loading.settings, key->name); node && key->check)
      key->check(*node, loading);
  }
}

Loading load_settings(const KeyTable& keys, const Yaml& written, const Arguments& arguments,
                      const std::string& default_name, Loading::Purpose purpose) {
  Loading loading{with_launcher(apply_flags(keys, written, arguments)), purpose};
  auto& settings = loading.settings;
  auto& experiment = loading.experiment;
  auto& warnings = loading.warnings;
  auto& placeholders = loading.placeholders;
  if (!setting(settings, "name")) {
    const auto name = Yaml::string(default_name, settings.origin());
    settings = merge_by_name(settings, Yaml::map({{"name", name}}, settings.origin()));
  }
  experiment.keys = &keys;
  const auto& backend = load_site(keys, arguments, loading);
  experiment.telemetry = experiment.can.shell;
  load_axes(settings,
            {written["parameters"], arguments.has("resume"), purpose != Loading::Purpose::start},
            experiment, warnings);
  fit_site_to_grid(backend, loading);
  if (!setting(settings, "metrics")) experiment.metrics = metric_preset("tf_cnn_benchmarks");
  try {
    placeholders.emplace(experiment, settings, role_names(settings.require("roles")));
    read_common_keys(keys, loading);
    list_derived_node_counts(loading);
    fit_site_to_grid(backend, loading);  // again, for the derived counts
    check_read_keys(keys, loading);
  } catch (const UnknownPlaceholder&) {
    settings.fail("there is no command to run; add `command:`, or give -c");
  }
  // With several roles, one may wait until the other listens.
  experiment.uses_ports = placeholders->was_a_port_used() || experiment.roles.size() > 1;
  name_servers(experiment);
  settle_gpu_variables(experiment);
  if (purpose == Loading::Purpose::start) check_gpu_variables(settings, experiment, warnings);
  check_image_placeholders(loading);
  warn_of_unused_axes(experiment, *placeholders, warnings);
  warn_of_unknown_fields(experiment, warnings);
  warn_of_dollars_in_env(experiment, warnings);
  return loading;
}

}  // namespace

Experiment load_experiment(const KeyTable& keys, const Arguments& arguments,
                           std::vector<std::string>& warnings) {
  const bool has_file = !arguments.positionals.empty();
  const std::filesystem::path file = has_file ? arguments.positionals.front() : "sweep";
  const auto written = settings_from_command_line(keys, arguments);
  auto loading =
      load_settings(keys, written.settings, arguments, file.stem(), Loading::Purpose::start);
  warnings.insert(warnings.end(), written.warnings.begin(), written.warnings.end());
  warnings.insert(warnings.end(), loading.warnings.begin(), loading.warnings.end());
  return std::move(loading.experiment);
}

Experiment load_stored_experiment(const KeyTable& keys, const std::filesystem::path& file,
                                  Loading::Purpose purpose, const Arguments& flags) {
  const Yaml written = settings_from_file(keys, file, max_saved_bytes).settings;
  return load_settings(keys, written, flags, file.stem(), purpose).experiment;
}

}  // namespace sweep
