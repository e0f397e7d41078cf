#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sweep/plan/placement.h"

namespace sweep {

// How large a plan is.
struct PlanCounts {
  std::size_t trials = 0;  // without the profiled ones, as in all these figures
  std::size_t points = 0;
  std::size_t excluded_points = 0;
  std::size_t profiled_trials = 0;
  // Of the trials' own time, if they all run. It is unknown without `duration` or `timeout`.
  std::optional<double> node_hours;
  std::string node_hours_from;  // the key that gives them
};

PlanCounts count_plan(const Experiment& experiment, const std::vector<results::Trial>& trials,
                      const std::vector<Node>& nodes);

// Returns a line such as "12 trials: 6 points, 2 repeats each; 2 points excluded; ...".
std::string describe(const PlanCounts& counts, const Experiment& experiment);

}  // namespace sweep
