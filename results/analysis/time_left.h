#pragma once

#include <optional>

#include "results/analysis/summary.h"

namespace results {

// Estimates the seconds that the planned trials still take. A trial is taken to last as long as the
// others of its point did, or else as the run's others, or else for `duration`. As many are taken
// to run side by side as do now. Returns nothing if there is nothing to go by.
std::optional<double> estimate_seconds_left(const Summary& summary, std::optional<double> duration,
                                            double now);

}  // namespace results
