#include "sweep/studies/qualify/qualify_study.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iostream>
#include <set>

#include "remote/shell.h"
#include "results/analysis/run_kind.h"
#include "results/formats/writers.h"
#include "results/parameters.h"
#include "results/store/disk.h"
#include "results/text.h"
#include "results/views/qualify/qualification_view.h"
#include "sweep/cli/errors.h"
#include "sweep/experiment/host_list.h"
#include "sweep/plan/grid.h"
#include "sweep/studies/qualify/good_hosts.h"

namespace sweep {
namespace {

// The axis that names a trial's hosts. As a built-in placeholder's name, it is none of the user's.
constexpr const char* team_axis = "host";

int round_after(const results::RunStart& start) {
  return start.trials.empty()
             ? 0
             : std::ranges::max(start.trials, {}, &results::Trial::repeat).repeat + 1;
}

results::Parameters workload_of(const results::Parameters& parameters) {
  return results::without_parameter(results::without_parameter(parameters, team_axis), "num_nodes");
}

}  // namespace

QualifyStudy::QualifyStudy(const Experiment& experiment, bool prints_json)
    : experiment_(experiment),
      servers_(judged_servers(experiment)),
      choices_(choices_in(experiment)),
      prints_json_(prints_json) {}

void QualifyStudy::plan(results::RunStart& start, int host_gpus, const results::Run& earlier) {
  results::mark_as_qualification(start, choices_.pairs);
  host_gpus_ = host_gpus;
  if (!earlier.start().run_id.empty()) check_same_point(earlier.start());
  std::set<std::string> hosts;
  for (const auto& host : start.hosts) hosts.insert(host.host);
  for (const auto& trial : earlier.start().trials) {
    host_gpus_ = trial.gpus_per_node;
    const auto is_listed = [&](const std::string& host) { return hosts.contains(host); };
    if (std::ranges::all_of(trial.hosts, is_listed)) start.trials.push_back(trial);
  }
  if (!start.trials.empty()) return;
  results::Run empty;
  empty.apply(start);
  start.trials =
      trials_of(next_round(empty, servers_, choices_), round_after(earlier.start()), start);
}

void QualifyStudy::check_same_point(const results::RunStart& earlier) const {
  const auto refuse = [](const std::string& why) {
    throw UsageError(fmt::format("cannot resume: {}; start a new run, without --resume", why));
  };
  if (results::kind_of(earlier) != results::RunKind::qualification) {
    refuse("the folder holds a sweep, not a qualification");
  }
  if (earlier.trials.empty()) return;
  results::Parameters point;
  for (const auto& axis : experiment_.axes) point.push_back(axis.values.front());
  const auto& trial = earlier.trials.front();
  if (results::point_key(workload_of(trial.parameters)) != results::point_key(workload_of(point))) {
    refuse("the folder's hosts were measured at " +
           results::describe(workload_of(trial.parameters)));
  }
  if (experiment_.gpus_per_node.value_or(trial.gpus_per_node) != trial.gpus_per_node) {
    refuse(fmt::format("the folder's hosts were measured with {} GPUs each", trial.gpus_per_node));
  }
}

std::vector<results::Trial> QualifyStudy::more_trials(const results::Run& run, bool is_idle) {
  time_limits_.reset();
  if (!is_idle) return {};
  return trials_of(next_round(run, servers_, choices_), round_after(run.start()), run.start());
}

// The round is expanded as the last repeat of a grid, so that its trials get their ids and derived
// values as all others do.
std::vector<results::Trial> QualifyStudy::trials_of(const Round& round, int number,
                                                    const results::RunStart& start) const {
  if (round.empty()) return {};
  std::vector<std::vector<std::string>> names;
  Axis teams{team_axis};
  for (const auto& team : round) {
    auto& hosts = names.emplace_back();
    for (const std::size_t host : team) hosts.push_back(start.hosts[host].host);
    teams.values.push_back({team_axis, fmt::to_string(fmt::join(hosts, ","))});
  }
  Experiment grid = experiment_;
  std::ranges::find(grid.axes, "num_nodes", &Axis::name)->values = {
      {"num_nodes", std::to_string(round.front().size()), true}};
  grid.axes.insert(grid.axes.begin(), std::move(teams));
  grid.repeats = number + 1;
  auto trials = expand_grid(grid, host_gpus_);
  trials.erase(trials.begin(), trials.end() - std::ssize(round));
  for (std::size_t i = 0; i < trials.size(); ++i) trials[i].hosts = std::move(names[i]);
  return trials;
}

std::optional<Seconds> QualifyStudy::time_limit(const results::Run& run,
                                                const results::Trial& trial) {
  if (!time_limits_) time_limits_.emplace(run);
  return time_limits_->limit_for(trial);
}

int QualifyStudy::conclude(const results::RunFolder& folder, const results::Run& run,
                           Observer& observer) {
  const auto qualification = results::qualification_of(run);
  (prints_json_ ? results::write_json : results::write_text)(results::VerdictsView(qualification),
                                                             std::cout);
  std::cout.flush();
  // Hosts are not called good before all their rounds have run.
  const bool is_over = qualification.is_finished && next_round(run, servers_, choices_).empty();
  const auto file = folder.root() / "good-hosts.txt";
  if (is_over && !qualification.good_hosts().empty()) {
    results::store_file(folder.root(), file, {good_hostfile(experiment_.servers, qualification)});
    observer.note("good hosts: " + (experiment_.can.nodes_are_containers
                                        ? fold_hosts(qualification.good_hosts())
                                        : "--hostfile " + remote::quote(file.string())));
  } else if (exists(file)) {
    results::set_aside(folder.root(), {file});
  }
  return qualification.suspects.empty() && qualification.has_results ? 0 : 1;
}

}  // namespace sweep
