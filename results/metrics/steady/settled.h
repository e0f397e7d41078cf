#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "results/metrics/evidence/warnings.h"
#include "results/metrics/printed.h"

// Judges the steps of a trial that may be stopped early. The scanners need a StepWatch.
namespace results {

// Returns why no trial with these metrics can be stopped early, or an empty text.
const std::string& obstacle_to_stopping(const LogRules& rules);

// How far one process has come with the steps that the headline is estimated from.
struct StepProgress {
  std::uint64_t values = 0;
  bool is_settled = false;  // all that it prints have, and no summary has followed them
};
StepProgress step_progress(const LogRules& rules, const ProcessLogs& process);

// Returns why the metric's own steps give no value, or an empty text.
std::string why_unsettled(const LogRules& rules, std::size_t metric,
                          const std::vector<ProcessLogs>& processes);
// Returns why the values cannot be added up to the whole job's figure, or an empty text.
std::string why_no_total(const std::vector<Printed>& all, const std::vector<ProcessLogs>& processes,
                         const Trial& trial);

// Is like printed_values(), but gives the level at which each process has settled. why_unsettled()
// must have found nothing.
std::vector<Printed> settled_values(const LogRules& rules, std::size_t metric,
                                    const std::vector<ProcessLogs>& processes);

// Returns the warning that belongs beside an estimated headline. Its text may be empty.
Warning warning_about_estimate(const LogRules& rules, const std::vector<ProcessLogs>& processes);

// Returns a warning if the headline adds up processes that may be separate jobs, or an empty text.
std::string doubt_about_sum(const LogRules& rules, const std::vector<ProcessLogs>& processes);

}  // namespace results
