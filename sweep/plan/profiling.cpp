#include "sweep/plan/profiling.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include <boost/algorithm/string/case_conv.hpp>

#include "remote/profile/profiling.h"
#include "remote/text.h"
#include "results/text.h"
#include "sweep/plan/grid.h"
#include "sweep/plan/profilers.h"

namespace sweep {
namespace {

remote::ProfileSettings window_settings(const Profile& profile) {
  const auto text_of = [](Seconds time) { return fmt::format("{:.3f}", time.count()); };
  remote::ProfileSettings settings{{"RANKS", fmt::to_string(fmt::join(profile.ranks, ","))}};
  if (profile.after_time) {
    settings["AFTER_TIME"] = text_of(*profile.after_time);
  } else {
    settings["AFTER_STEPS"] = std::to_string(profile.after_steps);
  }
  if (profile.duration) {
    settings["DURATION"] = text_of(*profile.duration);
  } else {
    settings["STEPS"] = std::to_string(profile.steps);
  }
  return settings;
}

// A command's own PYTHONPATH=... would otherwise take the profiler out of the path. No single
// quotes are added, since a launcher may have put the command in those.
void keep_hook_in_python_path(std::string& command) {
  static const RE2 assignment(R"(((?:^|[\s;&|('"])PYTHONPATH=))", RE2::Latin1);
  static const RE2 empty_rest(R"((PYTHONPATH="\$SWEEP_PROFILE_HOOK"):([\s;&|)]))", RE2::Latin1);
  RE2::GlobalReplace(&command, assignment, R"(\1"$SWEEP_PROFILE_HOOK":)");
  RE2::GlobalReplace(&command, empty_rest, R"(\1\2)");  // it would mean the current folder
}

}  // namespace

std::vector<results::Trial> profiled_trials_of(const Experiment& experiment,
                                               const std::vector<results::Trial>& trials) {
  std::vector<results::Trial> profiled;
  if (!experiment.profile) return profiled;
  auto settings = experiment.profile->tool;
  for (const auto& [name, value] : window_settings(*experiment.profile))
    settings += fmt::format(" {}={}", name, value);
  const auto& where = experiment.profile->where;
  const auto is_chosen = where.text.empty() ? nullptr : point_test(experiment, where);
  for (const auto& trial : trials) {
    if (trial.repeat != 0 || (is_chosen && !is_chosen(trial))) continue;
    profiled.push_back(trial);
    profiled.back().id = fmt::format("p{}-{:.4}", trial.id, remote::digest(settings));
    profiled.back().profiled = true;
  }
  return profiled;
}

std::string describe_profile(const Profile& profile) {
  const auto span = [](const std::optional<Seconds>& time, int steps) {
    return time ? results::format_duration(time->count()) : results::count_of(steps, "step");
  };
  const auto ranks =
      profile.ranks.empty() ? "" : fmt::format(", on rank {}", fmt::join(profile.ranks, ", "));
  return fmt::format("{}, for {} after {}{}", profile.tool, span(profile.duration, profile.steps),
                     span(profile.after_time, profile.after_steps), ranks);
}

void add_profilers(JobPlan& plan, const Profile& profile, const std::vector<Node>& nodes) {
  auto settings = window_settings(profile);
  for (const auto& [key, value] : profiler_named(profile.tool)) {
    if (key != "remedy" && key != "stores") settings[boost::to_upper_copy(key)] = value;
  }
  // This numbers the processes that no launcher gives a rank.
  int rank = 0;
  for (const auto kind : {results::ProcessKind::main, results::ProcessKind::service}) {
    for (auto& process : plan) {
      if (process.kind != kind) continue;
      process.spec.collect.clear();
      keep_hook_in_python_path(process.spec.command);
      if (process.relay) continue;  // its ranks are started by the processes that it relays to
      settings["RANK"] = std::to_string(rank++);
      remote::add_profiler(process.spec, nodes[process.node].workspace->trial_folder(process.spec),
                           settings);
    }
  }
}

}  // namespace sweep
