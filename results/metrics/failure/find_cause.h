#pragma once

#include <optional>
#include <string>
#include <vector>

#include "results/metrics/failure/causes.h"
#include "results/metrics/process_logs.h"

namespace results {

// The weightiest cause in either stream that the program did not get over.
std::optional<Finding> find_cause(const ProcessLogs& process);
std::optional<Finding> find_cause(const std::vector<ProcessLogs>& processes);

// The last lines of both streams, ending with the program's own error where it has one.
std::vector<std::string> excerpt_of(const ProcessLogs& process);

}  // namespace results
