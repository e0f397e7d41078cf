#include "sweep/plan/render.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "remote/mount.h"
#include "remote/profile/profiling.h"
#include "results/analysis/lists.h"
#include "sweep/plan/fetched_files.h"
#include "sweep/plan/gpus.h"
#include "sweep/plan/keeping.h"
#include "sweep/plan/network.h"
#include "sweep/plan/process.h"
#include "sweep/plan/profiling.h"
#include "sweep/plan/torchrun.h"
#include "sweep/plan/trial_images.h"

namespace sweep {
namespace {

std::vector<std::string> expand_each(const std::vector<std::string>& texts,
                                     const PlaceholderValues& values) {
  return results::mapped(texts, [&](const auto& text) { return expand_in_text(text, values); });
}

Readiness filled_in(Readiness ready, const PlaceholderValues& values) {
  const PlaceholderValues literal = [&](std::string_view name) {
    const auto value = values(name);
    return value ? std::optional(RE2::QuoteMeta(value->text)) : std::nullopt;
  };
  ready.text =
      ready.sign == Readiness::Sign::command
          ? expand_in_command(ready.text, values)
          : expand_in_text(ready.text, ready.sign == Readiness::Sign::log ? literal : values);
  return ready;
}

// A server may listen on its node's address alone, or on loopback alone.
std::vector<std::string> urls_to_ask(const PlannedProcess& service, const Node& node) {
  const auto& text = service.ready->text;
  if (!text.starts_with('/')) return {std::ranges::count(text, '/') > 2 ? text : text + "/"};
  std::vector urls{"http://" + endpoint(node.address, service.port) + text};
  if (node.address != "127.0.0.1")
    urls.push_back("http://" + endpoint("127.0.0.1", service.port) + text);
  return urls;
}

class TrialRenderer {
 public:
  TrialRenderer(const Experiment& experiment, const results::Trial& trial, int attempt,
                const std::vector<Node>& nodes, const std::vector<std::size_t>& trial_nodes,
                const results::HostShare& share, const KeptGroups& taken_over)
      : experiment_(experiment),
        trial_(trial),
        nodes_(nodes),
        trial_nodes_(trial_nodes),
        share_(share),
        taken_over_(taken_over),
        involved_(nodes_involved(experiment, trial_nodes, nodes)),
        group_(attempt_group(trial.id, attempt)) {}

  JobPlan render(const ChoosePort& choose_port) {
    place_roles(choose_port);
    shared_ = names_of_trial(experiment_, trial_, plan_, nodes_);
    hand_out_gpus(plan_, experiment_, trial_, nodes_, share_.gpus);
    fill_roles();
    add_network_defaults(plan_, nodes_);
    renumber_gpus_in_containers(plan_, experiment_, nodes_);
    add_probes();
    add_profiling();
    add_lane();
    add_hooks("before_trial", Stage::before, experiment_.hooks.before_trial);
    add_backups();
    add_telemetry();
    add_hooks("after_trial", Stage::after, experiment_.hooks.after_trial);
    return std::move(plan_);
  }

 private:
  const Role& role_of(const PlannedProcess& process) const {
    return *std::ranges::find(experiment_.roles, process.role, &Role::name);
  }

  PlannedProcess process_of_trial(const std::string& role, std::size_t rank, Stage stage,
                                  std::size_t node) const {
    auto process = new_process(group_, role, rank, stage, node);
    if (has_lane()) process.spec.lane = std::to_string(share_.gpus.front());
    return process;
  }

  bool has_lane() const { return !share_.gpus.empty() && !experiment_.upload.empty(); }

  void add_lane() {
    if (!has_lane()) return;
    auto process = process_of_trial(lane_role, 0, Stage::prepare, trial_nodes_.front());
    const int most = share_.of / static_cast<int>(share_.gpus.size());
    process.spec.command =
        nodes_[process.node].helpers->ready_lane(process.spec.lane, group_, most);
    process.spec.sees_upload = true;
    plan_.push_back(std::move(process));
  }

  // Trials that run side by side need kept containers of their own.
  std::string slot(const std::string& name) const {
    if (share_.gpus.empty()) return name;
    return fmt::format("{}-on-{}-from-{}", name, share_.gpus.size(), share_.gpus.front());
  }

  // A kept service has a group of its own, which is not released with the trial's.
  void set_apart(PlannedProcess& process) const {
    process.spec.outlives_trial = true;
    process.is_taken_over = taken_over_.contains(process.role);
    process.spec.group =
        process.is_taken_over ? taken_over_.at(process.role) : group_ + "-" + process.role;
  }

  void place_roles(const ChoosePort& choose_port) {
    for (const auto& role : experiment_.roles) {
      const auto placed = place_role(role, trial_.gpus_per_node, trial_nodes_, nodes_);
      const bool keeps = is_kept(experiment_, role) && !trial_.profiled;
      for (std::size_t rank = 0; rank < placed.size(); ++rank) {
        auto process = process_of_trial(role.name, rank, Stage::work, placed[rank]);
        process.kind = role.kind == Role::Kind::main ? results::ProcessKind::main
                                                     : results::ProcessKind::service;
        process.after = role.after;
        process.relay = role.relay;
        if (keeps) set_apart(process);
        plan_.push_back(std::move(process));
      }
    }
    // Main processes choose first: a worker has 50000 and its ps 50001.
    for (const auto kind : {results::ProcessKind::main, results::ProcessKind::service}) {
      for (auto& process : plan_) {
        if (process.kind != kind) continue;
        process.port = choose_port(process.role, process.rank, nodes_[process.node]);
      }
    }
  }

  Names name_node(const PlannedProcess& process) const {
    const auto node_rank = std::ranges::find(involved_, process.node) - involved_.begin();
    return names_of_node(experiment_, shared_, nodes_[process.node], node_rank, process);
  }

  void fill_roles() {
    std::map<std::pair<std::string, std::size_t>, int> next_local_rank;
    for (auto& process : plan_) {
      const auto& role = role_of(process);
      const auto& node = nodes_[process.node];
      const int local_rank = next_local_rank[{role.name, process.node}]++;
      auto& spec = process.spec;
      spec.image = image_at(image_of(experiment_, role), trial_);
      spec.slot = slot(fmt::format("{}-{}", role.name, local_rank)) +
                  slot_suffix(experiment_, role, spec.image);
      if (process.is_kept()) spec.slot.clear();  // its container is its own

      auto names = name_node(process);
      add_names_of_process(names, process, local_rank);
      const auto values = look_up(names, shared_);
      spec.command = expand_in_command(role.command, values);
      // Not in the launcher's text, which a stored run must still match when it is resumed.
      if (role.command.ends_with("{{command|script}}"))
        spec.command = with_end_of_torchrun_flags(spec.command);
      spec.env = {{"PYTHONUNBUFFERED", "1"}, {"SWEEP_TRIAL_DIR", names["trial_dir"].text}};
      for (const auto* env : {&experiment_.env, &role.env}) {
        for (const auto& [name, value] : *env) set_variable(spec, name, value, values);
      }
      show_only_its_gpus(spec);
      if (!process.is_kept()) spec.collect = expand_each(fetched_files(experiment_), values);
      spec.limited_from = experiment_.collect.size();
      spec.collect_limit = results::max_metric_file_bytes;
      fill_surroundings(spec, node, values);
      if (role.ready) process.ready = filled_in(*role.ready, values);
    }
  }

  void add_probes() {
    for (std::size_t i = 0, count = plan_.size(); i < count; ++i) {
      const auto& service = plan_[i];
      if (!service.ready || service.ready->sign == Readiness::Sign::log) continue;
      auto probe =
          process_of_trial(service.role + ".ready", service.rank, Stage::work, service.node);
      probe.probes = i;
      auto& spec = probe.spec;
      const auto& node = nodes_[service.node];
      if (service.ready->sign == Readiness::Sign::http) {
        spec.command = node.helpers->await_http(urls_to_ask(service, node));
      } else {
        // It sees what the service sees, but for its GPUs.
        const auto own = std::exchange(spec, service.spec);
        spec.group = own.group;
        spec.name = own.name;
        spec.command = node.helpers->await_success(service.ready->text);
        if (!spec.slot.empty()) spec.slot += "-ready";
        spec.collect.clear();
        spec.outlives_trial = spec.shares_memory = false;
        spec.gpus.emplace();
        show_only_its_gpus(spec);
      }
      plan_.push_back(std::move(probe));
    }
  }

  void fill_surroundings(remote::ProcessSpec& spec, const Node& node,
                         const PlaceholderValues& values) const {
    spec.workdir = expand_in_text(experiment_.workdir, values);
    spec.sees_upload = !experiment_.upload.empty();
    if (spec.sees_upload && !spec.workdir.starts_with('/') && !spec.workdir.starts_with('~')) {
      spec.workdir =
          node.workspace->upload_folder(spec) + (spec.workdir.empty() ? "" : "/") + spec.workdir;
    }
    if (spec.image.empty()) return;
    spec.workdir_if_present = experiment_.workdir_if_present;
    spec.container_options = expand_each(experiment_.container_options, values);
    spec.mounts = expand_each(experiment_.mounts, values);
    if (experiment_.checkpoints.backup_dir.empty()) return;
    // The copies are made from another container, so both folders have to be the host's.
    mount_if_missing(spec, values("train_dir")->text);
    mount_if_missing(spec, experiment_.checkpoints.backup_dir);
  }

  static void mount_if_missing(remote::ProcessSpec& spec, const std::string& folder) {
    const auto covers = [&](const std::string& mount) {
      return (folder + "/").starts_with(remote::mount_target(mount));
    };
    if (!folder.starts_with('/') || folder.starts_with("/sweep/")) return;
    if (std::ranges::none_of(spec.mounts, covers)) spec.mounts.push_back(folder + ":" + folder);
  }

  void add_hooks(const std::string& role, Stage stage, const std::string& command) {
    if (command.empty()) return;
    for (std::size_t rank = 0; rank < involved_.size(); ++rank) {
      auto process = process_of_trial(role, rank, stage, involved_[rank]);
      const auto names = name_node(process);
      fill_hook(process, experiment_, nodes_[process.node], command, look_up(names, shared_));
      process.spec.env["SWEEP_TRIAL_DIR"] = names.at("trial_dir").text;
      if (!share_.gpus.empty()) {
        process.spec.gpus = share_.gpus;
        show_only_its_gpus(process.spec);
      }
      process.spec.leftovers = remote::ProcessSpec::Leftovers::ended_with_group;
      process.spec.sees_upload = !experiment_.upload.empty();
      plan_.push_back(std::move(process));
    }
  }

  // They see the files as the first main process does.
  void add_backups() {
    const auto& checkpoints = experiment_.checkpoints;
    if (checkpoints.backup_dir.empty()) return;
    const auto model = *std::ranges::find(plan_, results::ProcessKind::main, &PlannedProcess::kind);
    for (const auto stage : {Stage::work, Stage::after}) {
      const bool is_final = stage == Stage::after;
      auto process = process_of_trial(is_final ? "final_backup" : "backup", 0, stage, model.node);
      auto& spec = process.spec;
      spec.image = model.spec.image;
      spec.slot = slot("backup");
      spec.workdir = model.spec.workdir;
      spec.workdir_if_present = model.spec.workdir_if_present;
      spec.sees_upload = model.spec.sees_upload;
      spec.mounts = model.spec.mounts;
      spec.container_options = model.spec.container_options;
      const auto from = name_node(model).at("train_dir").text;
      process.backs_up =
          (std::filesystem::path(spec.workdir) / from)
              .lexically_proximate(nodes_[model.node].workspace->upload_folder(spec));
      spec.command = nodes_[model.node].helpers->back_up(
          from, std::filesystem::path(checkpoints.backup_dir) / trial_.id,
          is_final ? std::nullopt : std::optional(checkpoints.interval));
      plan_.push_back(std::move(process));
    }
  }

  void add_profiling() {
    if (!trial_.profiled) return;
    add_profilers(plan_, experiment_.profile.value_or(Profile()), nodes_);
    for (std::size_t rank = 0; rank < involved_.size(); ++rank) {
      auto process = process_of_trial(profile_watcher_role, rank, Stage::work, involved_[rank]);
      process.prompts_stop = true;
      process.spec.command = remote::profile_watcher_command(
          nodes_[process.node].workspace->trial_folder(process.spec));
      plan_.push_back(std::move(process));
    }
  }

  void add_telemetry() {
    if (!experiment_.telemetry) return;
    std::map<std::size_t, std::set<int>> gpus;
    for (const auto& process : plan_) {
      for (const int gpu : process.spec.gpus.value_or(std::vector<int>{})) {
        gpus[process.node].insert(gpu);
      }
    }
    for (std::size_t rank = 0; rank < involved_.size(); ++rank) {
      auto process = process_of_trial("telemetry", rank, Stage::work, involved_[rank]);
      process.kind = results::ProcessKind::telemetry;
      process.spec.is_sampler = true;
      process.spec.command = nodes_[process.node].helpers->sample_telemetry(gpus[process.node]);
      plan_.push_back(std::move(process));
    }
  }

  const Experiment& experiment_;
  const results::Trial& trial_;
  const std::vector<Node>& nodes_;
  const std::vector<std::size_t>& trial_nodes_;
  const results::HostShare& share_;
  const KeptGroups& taken_over_;
  std::vector<std::size_t> involved_;
  std::string group_;
  Names shared_;
  JobPlan plan_;
};

}  // namespace

ChoosePort free_ports(std::map<std::string, std::set<int>> in_use) {
  return [in_use = std::move(in_use)](const std::string&, int, const Node& node) mutable {
    int port = first_port;
    while (!in_use[node.address].insert(port).second) ++port;
    return port;
  };
}

std::string attempt_group(const std::string& trial_id, int number) {
  return fmt::format("{}-{}", trial_id, number);
}

std::set<std::string> groups_of(const results::AttemptStart& attempt) {
  std::set groups{attempt_group(attempt.trial_id, attempt.number)};
  for (const auto& process : attempt.processes) {
    if (!process.kept_as.empty()) groups.insert(process.kept_as);
  }
  return groups;
}

JobPlan render_trial(const Experiment& experiment, const results::Trial& trial, int attempt,
                     const std::vector<Node>& nodes, const std::vector<std::size_t>& trial_nodes,
                     const ChoosePort& choose_port, const results::HostShare& share,
                     const KeptGroups& taken_over) {
  return TrialRenderer(experiment, trial, attempt, nodes, trial_nodes, share, taken_over)
      .render(choose_port);
}

}  // namespace sweep
