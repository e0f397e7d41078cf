#include "sweep/loader/gpu_variables.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "sweep/cli/suggest.h"
#include "sweep/loader/readers/settings.h"
#include "sweep/plan/gpu_count.h"
#include "sweep/plan/grid.h"

namespace sweep {
namespace {

// Which GPUs a run used is no secret, and must not depend on who resumes it.
void take_devices_from_driver(Environment& env) {
  for (const auto* name : {cuda_devices_variable, nvidia_devices_variable}) {
    const auto found = env.find(name);
    if (found == env.end() || found->second.from_env.empty()) continue;
    if (const char* text = std::getenv(found->second.from_env.c_str())) found->second = {text};
  }
}

bool always_hides_gpus(const Experiment& experiment, const Role& role) {
  if (names_gpus_by_point(experiment, role)) return false;
  const auto named = named_gpus(experiment, role, {});
  return named && named->devices.empty();
}

std::optional<Yaml> gpu_variable_node(const Yaml& settings, const std::string& role,
                                      const std::string& variable) {
  for (const auto& owner : {settings["roles"][with_underscores(role)], settings}) {
    if (auto node = owner["env"].find(variable)) return node;
  }
  return std::nullopt;
}

void refuse_joined_devices(const Yaml& settings, const Role& role) {
  for (const auto* name : {cuda_devices_variable, nvidia_devices_variable}) {
    const auto node = gpu_variable_node(settings, role.name, name);
    if (node && node->is_map() && !node->find("from_env"))
      node->fail(fmt::format("{} can be counted only as a whole; list all its GPUs", name));
  }
}

void refuse_devices_by_point_in_a_queue(const Experiment& experiment) {
  if (!experiment.servers_are_stand_ins && !experiment.can.nodes_are_containers) return;
  for (const auto& role : experiment.roles) {
    if (!names_gpus_by_point(experiment, role)) continue;
    throw UncountableGpus(
        role, cuda_devices_variable,
        "cannot vary where " + experiment.backend +
            " chooses each trial's GPUs; sweep their number with -g" +
            (experiment.can.nodes_are_containers ? "" : ", or run inside an allocation"));
  }
}

void warn_of_devices_outside_env(const Experiment& experiment, std::vector<std::string>& warnings) {
  static const RE2 assignment(
      fmt::format("{}(?:{})", remote::gpu_list_assignment, remote::named_gpu_start));
  if (!hosts_decide_gpu_count(experiment)) return;
  auto texts = experiment.container_options;
  texts.push_back(experiment.command);
  for (const auto& role : experiment.roles) texts.push_back(role.command);
  for (const auto& text : texts) {
    std::string variable;
    if (!RE2::PartialMatch(text, assignment, &variable)) continue;
    warnings.push_back(fmt::format(
        "{} is set outside `env`, so GPUs that it hides are still counted; move it there",
        variable));
    return;
  }
}

}  // namespace

void settle_gpu_variables(Experiment& experiment) {
  take_devices_from_driver(experiment.env);
  for (auto& role : experiment.roles) {
    take_devices_from_driver(role.env);
    if (!takes_gpus(experiment, role)) continue;
    if (names_one_gpu_each(experiment, role)) role.gpus = 1;
    if (always_hides_gpus(experiment, role)) role.gpus = 0;
  }
  experiment.cpu = std::ranges::none_of(
      experiment.roles, [&](const Role& role) { return takes_gpus(experiment, role); });
}

void check_gpu_variables(const Yaml& settings, const Experiment& experiment,
                         std::vector<std::string>& warnings) {
  for (const auto& role : experiment.roles) refuse_joined_devices(settings, role);
  warn_of_devices_outside_env(experiment, warnings);
  if (!names_gpus(experiment)) return;
  try {
    expand_grid(experiment, supposed_gpus_per_node(experiment));
    refuse_devices_by_point_in_a_queue(experiment);
  } catch (const UncountableGpus& error) {
    gpu_variable_node(settings, error.role, error.variable).value_or(settings).fail(error.what());
  } catch (const UsageError&) {
    return;  // of `exclude` or `derive`, which the hosts may yet satisfy
  }
}

}  // namespace sweep
