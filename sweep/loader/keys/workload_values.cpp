#include "sweep/loader/keys/workload_values.h"

#include <algorithm>
#include <set>

#include "sweep/cli/suggest.h"
#include "sweep/experiment/metrics/metric_loader.h"
#include "sweep/experiment/mount.h"
#include "sweep/loader/keys/values.h"
#include "sweep/loader/readers/axes.h"
#include "sweep/loader/readers/roles.h"
#include "sweep/loader/readers/services.h"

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

Yaml saved_environment(const Environment& env) {
  SavedMap map;
  for (const auto& [name, value] : env) {
    if (value.is_null) {
      map.keep(name, Yaml());
      continue;
    }
    SavedMap special;
    special.text("from_env", value.from_env);
    special.text("prepend", value.prepend);
    special.text("append", value.append);
    const bool is_plain = value.from_env.empty() && !value.extends();
    map.keep(name, is_plain ? Yaml::string(value.text) : special.yaml());
  }
  return map.yaml();
}

Yaml saved_role(const Role& role) {
  SavedMap map;
  map.add("kind", saved_plain(role.kind == Role::Kind::main ? "main" : "service"));
  if (role.replicas == Role::Replicas::counted) {
    map.add("replicas", saved_plain(role.count));
  } else {
    map.add("replicas",
            saved_plain(role.replicas == Role::Replicas::per_gpu ? "per_gpu" : "per_node"));
  }
  if (role.gpus) map.add("gpus", saved_plain(*role.gpus));
  map.text("command", role.command);
  map.add("after", saved_texts(role.after));
  map.add("servers", saved_servers(role.servers));
  map.text("instance_type", role.instance_type).text("image", role.image);
  map.add("env", saved_environment(role.env));
  if (role.relay) map.add("relay", saved_plain(true));
  if (role.ready) map.add("ready", saved_readiness(*role.ready));
  if (role.keep) map.add("keep", saved_plain(true));
  return map.yaml();
}

// A container's working directory and the upload go away with the run.
void check_lasting_folder(const Yaml& folder, const Experiment& experiment, bool works_in_upload) {
  const std::string& path = folder.text();
  if (path.empty() || path.starts_with('/') || path.starts_with("{{")) return;
  const auto has_image = [](const Role& role) { return !role.image.empty(); };
  if (!experiment.image.empty() || std::ranges::any_of(experiment.roles, has_image) ||
      works_in_upload || path.starts_with('~')) {
    folder.fail("checkpoint copies would be lost in " + in_quotes(path) +
                "; give an absolute path on the host");
  }
}

}  // namespace

Value command_value() {
  const auto read = [](const Yaml& node, Loading& loading) {
    if (node.text().find_first_not_of(" \t\n") == std::string::npos)
      node.fail("the command is empty; say what to run");
    loading.experiment.command = loading.placeholders->command(node);
  };
  return {{"text"}, read, [](const Experiment& e) { return Yaml::string(e.command); }};
}

Value roles_value() {
  const auto read = [](const Yaml& node, Loading& loading) {
    auto& experiment = loading.experiment;
    for (const auto& [name, role] : node.entries()) {
      if (const auto servers = setting(role, "servers"); servers && experiment.can.chooses_nodes) {
        servers->fail(experiment.backend +
                      " chooses the nodes, so a role cannot have its own; leave them out");
      }
      if (const auto relay = setting(role, "relay");
          relay && relay->boolean() && !experiment.can.shell && !experiment.can.carries_relays) {
        node.fail(experiment.backend + " has no shell on its hosts, which the role " + name.text() +
                  " needs to start its other ranks; choose another launcher");
      }
    }
    experiment.roles = load_roles(node, experiment.servers, *loading.placeholders);
    for (auto& role : experiment.roles) {
      // One file serves for one's own hosts and for rented ones.
      if (!role.instance_type.empty() && !experiment.can.rents_nodes) {
        loading.warnings.push_back(experiment.backend + " rents no nodes for a role, so the " +
                                   "instance_type of " + role.name + " goes unused");
        role.instance_type.clear();
      }
      if (!role.ready || role.ready->sign == Readiness::Sign::log || experiment.can.shell) continue;
      node.require(role.name).require("ready").fail(
          experiment.backend + " has no shell on its hosts to ask with; use `ready: {log: ...}`");
    }
  };
  const auto write = [](const Experiment& experiment) {
    SavedMap roles;
    for (const auto& role : experiment.roles) roles.add(role.name, saved_role(role));
    return roles.yaml();
  };
  return {{"roles"}, read, write};
}

Value roles_from_value() {
  return {{"text"},
          [](const Yaml& node, Loading& loading) { loading.experiment.launcher = node.text(); },
          [](const Experiment& e) { return Yaml::string(e.launcher); }};
}

Value image_value() {
  return {{"text"},
          [](const Yaml& node, Loading& loading) { loading.experiment.image = load_image(node); },
          [](const Experiment& e) { return Yaml::string(e.image); }};
}

Value runtime_value(const std::vector<std::string>& runtimes) {
  const auto read = [=](const Yaml& node, Loading& loading) {
    auto& experiment = loading.experiment;
    const auto& runtime = experiment.runtime =
        choice_setting(node, {runtimes.begin(), runtimes.end()}, "runtime");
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

Value mounts_value() {
  const auto read = [](const Yaml& node, Loading& loading) {
    auto& mounts = loading.experiment.mounts;
    std::map<std::string, std::size_t> places;
    for (const auto& item : node.items()) {
      const std::string mount = mount_setting(item, loading.placeholders->text(item));
      // A runtime refuses two mounts at one place, so the later one wins.
      const auto [place, is_new] = places.emplace(mount_target(mount), mounts.size());
      if (is_new) mounts.emplace_back();
      mounts[place->second] = mount;
    }
  };
  return {{"texts"}, read, [](const Experiment& e) { return saved_texts(e.mounts); }};
}

Value env_value() {
  const auto read = [](const Yaml& node, Loading& loading) {
    loading.experiment.env = load_environment(node, *loading.placeholders);
  };
  return {{"env"}, read, [](const Experiment& e) { return saved_environment(e.env); }};
}

void env_from_flags(FlagSettings& flags) {
  std::map<std::string, Yaml> values;
  for (const auto& node : flags.values("env")) {
    const auto equals = node.text().find('=');
    values[node.text().substr(0, equals)] =
        equals == std::string::npos ? Yaml::map({{"from_env", node}}, node.origin())
                                    : Yaml::string(node.text().substr(equals + 1), node.origin());
  }
  std::vector<Yaml::Entry> entries;
  entries.reserve(values.size());
  for (const auto& [name, value] : values) entries.emplace_back(name, value);
  if (entries.empty()) return;
  flags.settings.emplace_back("env", Yaml::map(entries, entries[0].value.origin()));
}

Value upload_value() {
  const auto read = [](const Yaml& node, Loading& loading) {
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
        item.fail(fmt::format("{} has the same name as {}; upload a folder above them",
                              path.string(), earlier->second.string()));
      }
    }
  };
  return {{"texts"}, read, [](const Experiment& e) {
            return saved_texts({e.upload.begin(), e.upload.end()});
          }};
}

Value workdir_if_present_value() {
  const auto read = [](const Yaml& node, Loading& loading) {
    auto& experiment = loading.experiment;
    if (experiment.workdir.empty() && experiment.upload.empty()) {
      experiment.workdir_if_present = node.text();
    }
  };
  return {{"text"}, read, [](const Experiment& e) { return Yaml::string(e.workdir_if_present); }};
}

Value collect_value() {
  auto value = texts_value(&Workload::collect);
  value.read = [read_texts = value.read](const Yaml& node, Loading& loading) {
    for (const auto& item : node.items()) {
      if (item.text().empty()) item.fail("the path is empty; name a file to fetch");
    }
    read_texts(node, loading);
  };
  return value;
}

Value hook_value(std::string Hooks::*field, Scope scope) {
  const auto read = [=](const Yaml& node, Loading& loading) {
    loading.experiment.hooks.*field = loading.placeholders->command(node, scope);
  };
  return {{"text"}, read, [=](const Experiment& e) { return Yaml::string(e.hooks.*field); }};
}

Value checkpoints_value() {
  const auto read = [](const Yaml& map, Loading& loading) {
    map.allow_keys({"train_dir", "backup_dir", "interval"});
    auto& checkpoints = loading.experiment.checkpoints;
    if (const auto folder = setting(map, "train_dir")) checkpoints.train_dir = folder->text();
    if (const auto interval = setting(map, "interval")) checkpoints.interval = interval->duration();
    const auto folder = setting(map, "backup_dir");
    if (!folder || folder->text().empty()) return;
    checkpoints.backup_dir = folder->text();
    if (checkpoints.backup_dir.find("{{") != std::string::npos) {
      folder->fail("this folder takes no placeholders; each trial gets its own inside it");
    }
    if (checkpoints.train_dir.empty()) {
      folder->fail(
          "there are no checkpoints to copy; name their folder with -i (--input-path, or "
          "`train_dir`)");
    }
    if (!loading.experiment.can.shell) {
      folder->fail(loading.experiment.backend +
                   " has no shell on its hosts to make the copies; remove this");
    }
  };
  const auto write = [](const Experiment& experiment) {
    const auto& checkpoints = experiment.checkpoints;
    SavedMap map;
    map.text("train_dir", checkpoints.train_dir).text("backup_dir", checkpoints.backup_dir);
    if (checkpoints.interval != Checkpoints().interval)
      map.add("interval", saved_time(checkpoints.interval));
    return map.yaml();
  };
  return {{"checkpoints"}, read, write};
}

void checkpoints_from_flags(FlagSettings& flags) {
  std::vector<Yaml::Entry> entries;
  for (const auto& [flag, key] : {std::pair{"input-path", "train_dir"},
                                  {"output-path", "backup_dir"},
                                  {"time-interval", "interval"}}) {
    if (const auto given = flags.values(flag); !given.empty())
      entries.emplace_back(key, given.back());
  }
  if (entries.empty()) return;
  flags.settings.emplace_back("checkpoints", Yaml::map(entries, entries[0].value.origin()));
}

void check_checkpoints(const Yaml& node, Loading& loading) {
  const auto& experiment = loading.experiment;
  if (!experiment.checkpoints.backup_dir.empty()) {
    check_lasting_folder(node.require("backup_dir"), experiment, !experiment.upload.empty());
    check_lasting_folder(node.require("train_dir"), experiment, false);
  }
  const auto& folder = experiment.checkpoints.train_dir;
  if (!experiment.packs() || folder.empty() || folder.find("{{trial_id") != std::string::npos ||
      folder.find("{{trial_dir") != std::string::npos) {
    return;
  }
  loading.warnings.emplace_back(
      "with pack, trials that run at once share the checkpoint folder if the hosts do; put "
      "{{trial_id}} into its path");
}

Value metrics_value() {
  const auto read = [](const Yaml& node, Loading& loading) {
    loading.experiment.metrics = load_metrics(node, expression_names(loading.experiment));
    for (const Yaml& item : node.items()) {
      const auto file = item.is_map() ? item.find("file") : std::nullopt;
      if (!file) continue;
      loading.placeholders->text(*file);
      if (!loading.experiment.can.collects)
        file->fail(loading.experiment.backend +
                   " cannot fetch files; have the program print the number");
    }
  };
  return {{"metrics"}, read, [](const Experiment& e) { return metrics_to_yaml(e.metrics); }};
}

Yaml compared_roles(const Experiment& experiment) {
  SavedMap roles;
  for (auto role : experiment.roles) {
    if (role.ready) role.ready->timeout = Readiness().timeout;
    roles.add(role.name, saved_role(role));
  }
  return roles.yaml();
}

Yaml compared_headline(const Experiment& experiment) {
  const results::Metric blank;
  auto headline = experiment.metrics.front();
  headline.is_optional = blank.is_optional;
  headline.measures = blank.measures;
  headline.step = blank.step;
  headline.is_running_mean = blank.is_running_mean;
  headline.estimate_from = blank.estimate_from;
  return metrics_to_yaml({headline});
}

}  // namespace sweep
