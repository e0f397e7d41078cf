// The keys that say what a trial runs, and what is read from its output.
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "remote/mount.h"
#include "sweep/cli/suggest.h"
#include "sweep/experiment/embedded.h"
#include "sweep/experiment/metrics/metric_keys.h"
#include "sweep/experiment/metrics/metric_loader.h"
#include "sweep/loader/keys/values.h"
#include "sweep/loader/readers/axes.h"
#include "sweep/loader/readers/roles.h"

namespace sweep {
namespace {

// HOST:CONTAINER[:OPTIONS]; a lone path is mounted at the same place.
std::string mount_setting(const Yaml& node, const std::string& text) {
  const auto colon = text.find(':');
  std::string source = text.substr(0, colon);
  if (source == "." || source == ".." || source.starts_with("./") || source.starts_with("../")) {
    source = path_setting(Yaml::string(source, node.origin()));
  }
  const std::string rest = colon == std::string::npos ? source : text.substr(colon + 1);
  if (source.empty() || source.starts_with('-') ||
      !(rest.starts_with('/') || rest.starts_with("{{")) ||
      std::count(rest.begin(), rest.end(), ':') > 1) {
    node.fail(
        fmt::format("bad mount {}; write /on/host:/in/container, with :ro after it for read-only",
                    in_quotes(text)));
  }
  return source + ":" + rest;
}

void read_command(const Yaml& node, Loading& loading) {
  if (node.text().find_first_not_of(" \t\n") == std::string::npos)
    node.fail("the command is empty; say what to run");
  loading.experiment.command = loading.placeholders->command(node);
}

void read_image(const Yaml& node, Loading& loading) { loading.experiment.image = load_image(node); }

// It is read after the image and the roles.
Value runtime_value(const std::vector<std::string>& runtimes) {
  const auto read = [=](const Yaml& node, Loading& loading) {
    auto& experiment = loading.experiment;
    const auto& runtime = experiment.runtime = choice_setting(node, runtimes, "runtime");
    if (runtime == "none") experiment.image.clear();
    for (auto& role : experiment.roles) {
      if (runtime == "none") {
        role.image.clear();
      } else if (runtime != "auto" && !role.is_left_out() && role.image.empty() &&
                 experiment.image.empty()) {
        node.fail(fmt::format("{} needs an image; name one with -d or `image:`", runtime));
      }
    }
  };
  return {
      {choice_shape(runtimes)}, read, [](const Experiment& e) { return Yaml::plain(e.runtime); }};
}

void read_mounts(const Yaml& node, Loading& loading) {
  auto& mounts = loading.experiment.mounts;
  std::map<std::string, std::size_t> places;
  for (const auto& item : node.items()) {
    const std::string mount = mount_setting(item, loading.placeholders->text(item));
    // A runtime refuses two mounts at one place, so the later one wins.
    const auto [place, is_new] = places.emplace(remote::mount_target(mount), mounts.size());
    if (is_new) mounts.emplace_back();
    mounts[place->second] = mount;
  }
}

void read_env(const Yaml& node, Loading& loading) {
  loading.experiment.env = load_environment(node, *loading.placeholders);
}

void env_from_flags(FlagSettings& flags) {
  std::map<std::string, Yaml> values;
  for (const auto& node : flags.values("env")) {
    const auto equals = node.text().find('=');
    values[node.text().substr(0, equals)] =
        equals == std::string::npos ? Yaml::map({{"from_env", node}}, node.origin())
                                    : Yaml::string(node.text().substr(equals + 1), node.origin());
  }
  if (values.empty()) return;
  const auto entries =
      results::mapped(values, [](auto& each) { return Yaml::Entry(each.first, each.second); });
  flags.settings.emplace_back("env", Yaml::map(entries, flag_place("env")));
}

void read_upload(const Yaml& node, Loading& loading) {
  std::map<std::filesystem::path, std::filesystem::path> by_name;
  std::set<std::filesystem::path> named;
  for (const auto& item : node.items()) named.insert(path_setting(item));
  for (const auto& item : node.items()) {
    const auto path = existing_path(item, loading);
    if (!path.has_filename()) item.fail("that would upload the whole machine; name a folder");
    // What lies within another entry may keep its place there, as two .env files do.
    bool is_within = false;
    for (auto above = path.parent_path(); above.has_filename(); above = above.parent_path()) {
      is_within = is_within || named.contains(above);
    }
    const auto [earlier, is_new] = by_name.emplace(is_within ? path : path.filename(), path);
    if (is_new) loading.experiment.upload.push_back(path);
    if (earlier->second != path) {
      item.fail(fmt::format("{} has the same name as {}; upload a folder above them", path.string(),
                            earlier->second.string()));
    }
  }
}

Yaml write_upload(const Workload& workload) {
  return saved_texts({workload.upload.begin(), workload.upload.end()});
}

// It is read after the working directory and the upload.
void read_workdir_if_present(const Yaml& node, Loading& loading) {
  auto& experiment = loading.experiment;
  if (experiment.workdir.empty() && experiment.upload.empty()) {
    experiment.workdir_if_present = node.text();
  }
}

void read_collect(const Yaml& node, Loading& loading) {
  for (const auto& item : node.items()) {
    if (item.text().empty()) item.fail("the path is empty; name a file to fetch");
    loading.experiment.collect.push_back(loading.placeholders->text(item));
  }
}

Value hook_value(std::string Hooks::*field, Scope scope) {
  const auto read = [=](const Yaml& node, Loading& loading) {
    loading.experiment.hooks.*field = loading.placeholders->command(node, scope);
  };
  return {{"text"}, read, [=](const Experiment& e) { return Yaml::string(e.hooks.*field); }};
}

void read_metrics(const Yaml& node, Loading& loading) {
  loading.experiment.metrics = load_metrics(node, expression_names(loading.experiment));
  for (const Yaml& item : node.items()) {
    const auto file = item.is_map() ? item.find("file") : std::nullopt;
    if (!file) continue;
    loading.placeholders->text(*file);
    if (!loading.experiment.can.collects)
      file->fail(loading.experiment.backend +
                 " cannot fetch files; have the program print the number");
  }
}

Yaml compared_headline(const Experiment& experiment) {
  return Yaml::list({compared_metric(experiment.metrics.front())});
}

}  // namespace

std::vector<Key> workload_keys(const std::vector<std::string>& further_runtimes) {
  using enum Flag::Takes;
  using enum Scope;
  std::vector<std::string> runtimes{"auto", "docker", "nvidia-docker", "podman", "apptainer"};
  runtimes.insert(runtimes.end(), further_runtimes.begin(), further_runtimes.end());
  const auto engines = fmt::to_string(fmt::join(runtimes, ", "));
  runtimes.emplace_back("none");
  return {
      {.name = "command",
       .help =
           "The shell text that a trial runs. It may hold placeholders such as `{{batch_size}}`.",
       .flags = {{"command", 'c', value, "CMD",
                  "shell text (without a file: python tf_cnn_benchmarks.py)"}},
       .value = {{"text"}, read_command, write_field(&Workload::command)},
       .bearing = Bearing::benchmark},
      {.name = "launcher",
       .help = "A preset of roles, which says how the processes of a trial are started. See "
               "[launchers.md](launchers.md).",
       .default_text = "`each`",
       .flags = {{"launcher", 0, value, "NAME",
                  "how the processes start (default: each in a file, else tf-ps)",
                  preset_names("launchers")}},
       .value = {{choice_shape(preset_names("launchers"))}}},
      roles_key(),
      {.name = "roles_from",
       .help = "In the experiment that a run stores, the launcher that its roles came from.",
       .value = literal_value(&Workload::launcher)},
      {.name = "image",
       .help = "The container image that the processes run in. With a parameter in it, as in "
               "`server:{{tag}}`, it is an axis. See "
               "[experiments.md](experiments.md#comparing-images).",
       .default_text = "none, so the processes run directly on the hosts",
       .flags = {{"docker-image", 'd', value, "IMAGE",
                  "run in containers of this image (default: bare processes)"}},
       .value = {{"text"}, read_image, write_field(&Workload::image)},
       .bearing = Bearing::benchmark},
      {.name = "runtime",
       .help =
           "The container runtime: one of " + engines +
           ". With `none`, all images are ignored. `--resume` accepts a change from or to `auto`.",
       .flags = {{"runtime", 0, value, "NAME", engines + " or none", runtimes}},
       .value = runtime_value(runtimes),
       .bearing = Bearing::benchmark,
       .open_value = "auto"},
      {.name = "cpu",
       .help = "Hands out no GPU, and skips the checks of GPUs.",
       .flags = {{"cpu", 0, on_or_off, "", "hand out no GPU and skip the GPU checks"}},
       .value = switch_value(&Workload::cpu),
       .bearing = Bearing::benchmark},
      {.name = "mounts",
       .help = "The host's folders that containers see, each as `HOST:CONTAINER` or "
               "`HOST:CONTAINER:ro`. A lone path is mounted at the same place.",
       .flags = {{"mount", 0, value_each_time, "A:B",
                  "show the host's folder A at B in the containers"}},
       .value = {{"texts"}, read_mounts, write_field(&Workload::mounts)},
       .bearing = Bearing::benchmark},
      {.name = "container_options",
       .help = "Options that are passed to the container runtime, one word each.",
       .flags = {rare({"container-option", 0, value_each_time, "OPTION",
                       "pass an option to the container runtime"})},
       .value = texts_value(&Workload::container_options),
       .bearing = Bearing::benchmark},
      {.name = "env",
       .help = "The variables of every process and hook. The value `{from_env: B}`, like `--env "
               "B`, passes on a secret from your own environment; only its name is stored, unless "
               "it names GPUs. The value `{prepend: X}` puts `X` and a colon before the image's or "
               "the host's value, if there is one, and `{append: X}` puts it after.",
       .flags = {{"env", 0, value_each_time, "NAME[=V]",
                  "set a variable; without a value, pass on yours as a secret"}},
       .value = {{"env"}, read_env, [](const Experiment& e) { return saved_environment(e.env); }},
       .bearing = Bearing::benchmark,
       .merge = merge_by_name,
       .from_flags = env_from_flags},
      {.name = "upload",
       .help =
           "Files and folders that are copied to every host. Credentials, and links that lead out "
           "of a folder, are copied only where you name them. See [running.md](running.md).",
       .flags = {{"upload", 0, value_each_time, "PATH", "copy a file or folder to every host"}},
       .value = {{"texts"}, read_upload, write_upload},
       .needs = &Abilities::uploads},
      {.name = "workdir",
       .help = "The folder in which the processes start.",
       .default_text = "the upload, or else the image's own",
       .flags = {rare({"workdir", 0, value, "DIR", "where the processes start"})},
       .value = text_value(&Workload::workdir),
       .bearing = Bearing::benchmark},
      {.name = "workdir_if_present",
       .help = "A folder that the processes start in if the image has it. It is not used with "
               "`workdir` or `upload`.",
       .value = {{"text"}, read_workdir_if_present, write_field(&Workload::workdir_if_present)},
       .bearing = Bearing::conditions},
      {.name = "collect",
       .help = "Files that are fetched after each trial. See [running.md](running.md).",
       .flags = {rare({"collect", 0, value_each_time, "PATH", "fetch a file after each trial"})},
       .value = {{"texts"}, read_collect, write_field(&Workload::collect)},
       .needs = &Abilities::collects},
      {.name = "setup",
       .help = "Shell text that runs once on each host before the first trial.",
       .value = hook_value(&Hooks::setup, host),
       .bearing = Bearing::benchmark,
       .needs = &Abilities::shell},
      {.name = "teardown",
       .help = "Shell text that runs once on each host after the last trial.",
       .value = hook_value(&Hooks::teardown, host),
       .bearing = Bearing::benchmark,
       .needs = &Abilities::shell},
      {.name = "before_trial",
       .help = "Shell text that runs on each host of a trial before it.",
       .value = hook_value(&Hooks::before_trial, trial),
       .bearing = Bearing::benchmark,
       .needs = &Abilities::shell},
      {.name = "after_trial",
       .help = "Shell text that runs on each host of a trial after it.",
       .value = hook_value(&Hooks::after_trial, trial),
       .bearing = Bearing::benchmark,
       .needs = &Abilities::shell},
      checkpoints_key(),
      {.name = "metrics",
       .help =
           "The numbers to read from the output: presets, or your own. The first is the headline, "
           "and only that one has to stay the same for `--resume`. See [metrics.md](metrics.md).",
       .default_text = "`tf_cnn_benchmarks`",
       .flags = {{"metrics", 0, list, "PRESET",
                  "what to read, headline first (default: tf_cnn_benchmarks)",
                  preset_names("metrics")}},
       .value = {{"metrics"},
                 read_metrics,
                 [](const Experiment& e) { return metrics_to_yaml(e.metrics); }},
       .bearing = Bearing::benchmark,
       .compared = compared_headline},
  };
}

}  // namespace sweep
