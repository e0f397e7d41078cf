#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "results/metrics/evidence/warnings.h"
#include "results/metrics/printed.h"

// What the step series of a trial's processes say, for scanners that watch them.
namespace results {

// Why no trial with these metrics can be stopped early, or nothing.
const std::string& obstacle_to_stopping(const LogRules& rules);

// Of the series that the headline rests on, in one process.
struct StepProgress {
  std::uint64_t values = 0;
  bool is_settled = false;  // all that it prints have, and no summary has followed them
};
StepProgress step_progress(const LogRules& rules, const ProcessLogs& process);

// Why the metric's own series give no value, or nothing.
std::string why_unsettled(const LogRules& rules, std::size_t metric,
                          const std::vector<ProcessLogs>& processes);
// Why they cannot be added up to the whole job's figure, or nothing.
std::string why_no_total(const std::vector<Printed>& all, const std::vector<ProcessLogs>& processes,
                         const Trial& trial);

// As printed_values(), with the level at which each has settled. Needs why_unsettled() to be empty.
std::vector<Printed> settled_values(const LogRules& rules, std::size_t metric,
                                    const std::vector<ProcessLogs>& processes);

// The warnings to put beside an estimated headline.
std::vector<Warning> warnings_about_estimate(const LogRules& rules,
                                             const std::vector<ProcessLogs>& processes);

// Where a whole job's total is estimated from processes that may not be of one job; or nothing.
std::string doubt_about_sum(const LogRules& rules, const std::vector<ProcessLogs>& processes);

}  // namespace results
