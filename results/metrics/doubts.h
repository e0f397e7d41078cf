#pragma once

#include <string>
#include <vector>

#include "results/metrics/measure.h"

namespace results {

// The warnings to put beside these values. `trial` is null for logs made elsewhere.
std::vector<std::string> doubts_about(const MetricValues& values, const LogRules& rules,
                                      const std::vector<ProcessLogs>& processes,
                                      const Trial* trial);

}  // namespace results
