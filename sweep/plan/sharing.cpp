#include "sweep/plan/sharing.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>
#include <filesystem>

#include "remote/mount.h"
#include "sweep/experiment/named_gpus.h"
#include "sweep/plan/fetched_files.h"
#include "sweep/plan/keeping.h"
#include "sweep/plan/placement.h"

namespace sweep {
namespace {

bool differs_by_trial(const std::string& path) {
  static const RE2 own(R"(\{\{\s*(trial_id|trial_dir|train_dir)\b)");
  return RE2::PartialMatch(path, own);
}

bool starts_at_top(const std::string& path) {
  return path.starts_with('/') || path.starts_with('~');
}

// Whether two trials on a host may mean the same file by a path that this role's processes use.
bool is_common_to_trials(const Experiment& experiment, const Role& role, const std::string& path,
                         bool nodes_show_host) {
  namespace fs = std::filesystem;
  fs::path whole = path;
  if (!starts_at_top(whole)) whole = experiment.workdir / whole;
  if (!starts_at_top(whole) && !experiment.upload.empty()) whole = "/sweep/work" / whole;
  const std::string normal = whole.lexically_normal();
  if (differs_by_trial(normal)) return false;
  const auto image = image_of(experiment, role);
  const bool sees_host = image.empty() || nodes_show_host || experiment.runtime_shows_host() ||
                         image.ends_with(".sif") ||
                         (image.ends_with("}}") && image.find(':') == std::string::npos);
  if (sees_host && !normal.starts_with("/sweep/")) return true;
  return std::ranges::any_of(experiment.mounts, [&](const std::string& mount) {
    if (differs_by_trial(mount) || mount.ends_with(":ro")) return false;
    // Only the image knows its working directory and its home folder.
    return !normal.starts_with('/') || (normal + "/").starts_with(remote::mount_target(mount));
  });
}

std::string obstacle_in_role(const Experiment& experiment, const Role& role, bool nodes_show_host) {
  if (!role.servers.empty()) return fmt::format("the role {} has servers of its own", role.name);
  if (is_kept(experiment, role)) return fmt::format("{} keeps its GPUs between trials", role.name);
  static const RE2 choice(
      fmt::format("{}(?:{}|all)", remote::gpu_list_assignment, remote::named_gpu_start));
  const auto options = fmt::to_string(fmt::join(experiment.container_options, " "));
  std::string found;
  if (RE2::PartialMatch(fmt::format("{} {} {}", experiment.command, role.command, options), choice,
                        &found)) {
    return fmt::format("{} is set outside `env`; move it there, or leave it out", found);
  }
  static const RE2 exclusive(R"((?:^| )(--gpus|--publish|-p)[= ])");
  if (!image_of(experiment, role).empty() && RE2::PartialMatch(options, exclusive, &found)) {
    return fmt::format("{} in `container_options` would be the same for all; leave it out", found);
  }
  const auto& [train_dir, backup_dir, interval] = experiment.checkpoints;
  // For the copies, the folder is mounted from the host.
  const bool is_mounted =
      !backup_dir.empty() && train_dir.starts_with('/') && !differs_by_trial(train_dir);
  if (is_mounted ||
      (!train_dir.empty() && is_common_to_trials(experiment, role, train_dir, nodes_show_host))) {
    return "they would share the checkpoint folder; put {{trial_id}} into its path";
  }
  for (const auto& pattern : fetched_files(experiment)) {
    if (!is_common_to_trials(experiment, role, pattern, nodes_show_host)) continue;
    return fmt::format(
        "`{}` might take another trial's {}; begin it with {{{{trial_dir}}}}/ and write "
        "there, or put {{{{trial_id}}}} into its path",
        std::ranges::count(experiment.collect, pattern) > 0 ? "collect" : "file", pattern);
  }
  return "";
}

std::string first_obstacle(const Experiment& experiment, bool nodes_show_host) {
  if (experiment.cpu) return "they have no GPUs to divide";
  if (experiment.can.rents_nodes) return experiment.backend + " runs one at a time";
  if (experiment.servers_are_stand_ins) {
    return fmt::format("{} places each one; run inside an allocation to divide its nodes",
                       experiment.backend);
  }
  for (const auto& role : experiment.roles) {
    if (role.is_left_out()) continue;
    if (auto obstacle = obstacle_in_role(experiment, role, nodes_show_host); !obstacle.empty())
      return obstacle;
  }
  return "";
}

}  // namespace

std::string obstacle_to_sharing(const Experiment& experiment, bool nodes_show_host) {
  if (experiment.can.nodes_are_containers) return "";  // their scheduler divides the machines
  const auto obstacle =
      experiment.pack == Pack::gpus ? first_obstacle(experiment, nodes_show_host) : "";
  return obstacle.empty() ? "" : "pack: trials share no host, since " + obstacle;
}

bool shares_hosts(const Experiment& experiment, bool nodes_show_host) {
  return experiment.pack == Pack::gpus && !experiment.can.nodes_are_containers &&
         first_obstacle(experiment, nodes_show_host).empty();
}

}  // namespace sweep
