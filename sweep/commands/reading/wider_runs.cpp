#include "sweep/commands/reading/wider_runs.h"

#include <algorithm>
#include <unordered_map>

#include "results/parameters.h"
#include "sweep/backends/backends.h"

namespace sweep {

std::optional<Experiment> experiment_in(const results::RunFolder& folder) {
  try {
    return inspect_experiment(folder.experiment_file());
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

bool has_more_axes(const Experiment& wider, const Experiment& narrow) {
  return wider.axes.size() > narrow.axes.size() &&
         std::ranges::all_of(narrow.axes, [&](const Axis& axis) {
           return std::ranges::count(wider.axes, axis.name, &Axis::name) > 0;
         });
}

bool take_values_of_wider_run(results::Run& run, const Experiment& own, WiderPoints& wider) {
  ProcessDigests digests(own);
  results::RunStart start = run.start();
  std::unordered_map<std::string, std::string> former;
  for (const auto& each : start.former_trials) former[each.trial.id] = each.processes;
  std::unordered_map<std::string, results::Parameters> points;
  bool has_all = former.empty();
  for (auto& trial : start.trials) {
    auto found =
        wider.find(trial, former.contains(trial.id) ? former[trial.id] : digests.of(trial));
    has_all = has_all && found;
    if (!found) continue;
    points[results::point_key(trial.parameters)] = found->parameters;
    trial = std::move(*found);
  }
  for (auto& trial : start.profiled_trials) {
    const auto point = points.find(results::point_key(trial.parameters));
    if (point != points.end()) trial.parameters = point->second;
  }
  run.restate(std::move(start));
  return has_all;
}

}  // namespace sweep
