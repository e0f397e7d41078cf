#pragma once

#include <optional>
#include <string>
#include <vector>

#include "results/analysis/summary.h"

// The work that a point does each second, whatever its metrics measure.
namespace results {

// What the metric states, else what its unit, direction and name say. `unstated` remains for a time
// that may be a step's, a number of steps' or an epoch's. A step_time may be a rate of steps.
Measures measures_of(const MetricInfo& metric);

struct Work {
  // For each of the summary's points, in a unit that is the same for all; absent where unknown.
  std::vector<std::optional<Sample>> per_second;
  std::string source;  // how it was found, in words; empty where it is the metric itself
  std::string why_unknown;
};
Work work_of(const Summary& summary, const MetricInfo& metric);

// The batch-like axis that makes steps of unknown work differ, so that the shortest is not the
// best.
std::optional<std::string> axis_that_bars_ranking(const Summary& summary);

// Labels each point "weak" where each device's batch is that of Point::smallest, and "strong" where
// the job's is. What the logs show counts before what a parameter is called.
void label_scaling(Summary& summary);

}  // namespace results
