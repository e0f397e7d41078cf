#pragma once

#include <string>
#include <vector>

#include "results/metrics/process_logs.h"

namespace results {

struct Warning {
  std::string text;
  bool is_doubt = false;  // about the headline
};

// What the logs themselves give to warn of beside these values. `trial` is null for logs made
// elsewhere.
std::vector<Warning> warnings_from_logs(const MetricValues& values, const LogRules& rules,
                                        const std::vector<ProcessLogs>& processes,
                                        const Trial* trial);

}  // namespace results
