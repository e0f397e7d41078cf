#include "sweep/plan/plan_counts.h"

#include <fmt/format.h>

#include <algorithm>

#include "results/text.h"
#include "sweep/plan/grid.h"

namespace sweep {

PlanCounts count_plan(const Experiment& experiment, const std::vector<results::Trial>& trials,
                      const std::vector<Node>& nodes) {
  PlanCounts counts;
  const auto time = experiment.duration ? experiment.duration : experiment.timeout;
  const std::vector health(nodes.size(), Health::healthy);
  double nodes_held = 0;
  for (const auto& trial : trials) {
    ++(trial.profiled ? counts.profiled_trials : counts.trials);
    if (trial.profiled) continue;
    if (trial.repeat == 0) ++counts.points;
    if (!time) continue;
    const auto placed = place(experiment, trial, nodes, health).value();
    nodes_held += static_cast<double>(nodes_involved(experiment, placed, nodes).size());
  }
  counts.excluded_points = count_combinations(experiment) - counts.points;
  if (time) {
    counts.node_hours = nodes_held * time->count() / 3600;
    counts.node_hours_from = experiment.duration ? "duration" : "timeout";
  }
  return counts;
}

std::string describe(const PlanCounts& counts, const Experiment& experiment) {
  const bool searches = std::ranges::any_of(experiment.axes, &Axis::is_searched);
  auto text =
      fmt::format("{}{}: {}", results::count_of(counts.trials, "trial"),
                  searches ? " to search among" : "", results::count_of(counts.points, "point"));
  if (experiment.repeats > 1) text += fmt::format(", {} repeats each", experiment.repeats);
  if (counts.profiled_trials > 0)
    text += ", and up to " + results::count_of(counts.profiled_trials, "profiled trial");
  text += fmt::format("; {} excluded; ", results::count_of(counts.excluded_points, "point"));
  if (!counts.node_hours) return text + "the time is unknown without `duration` or `timeout`";
  const double hours = *counts.node_hours;
  const bool is_bound = !experiment.duration || searches;
  text += fmt::format("{} {} node-hours by `{}`", is_bound ? "at most" : "about",
                      hours < 10 ? fmt::format("{:.2g}", hours) : fmt::format("{:.0f}", hours),
                      counts.node_hours_from);
  const bool may_add = most_repeats(experiment) > experiment.repeats || counts.profiled_trials > 0;
  return text + (may_add ? ", without further repeats and profiles" : "");
}

}  // namespace sweep
