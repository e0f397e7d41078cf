#pragma once

#include <string>
#include <vector>

#include "results/metrics/printed.h"

// Reads the steps of a trial that was ended after its `duration`. The scanners need a StepWatch.
namespace results {

// Says whether the metric has to be taken from steps: it is a summary that the program never got to
// print, or the last of its step rates. All others are read as in a whole run.
bool rests_on_steps(const LogRules& rules, std::size_t metric,
                    const std::vector<ProcessLogs>& processes);

// Is like printed_values() for such a metric, but gives the average of the steps after the warm-up.
std::vector<Printed> timed_values(const LogRules& rules, std::size_t metric,
                                  const std::vector<ProcessLogs>& processes);

// Returns why the steps give such a metric no value, or an empty text.
std::string why_no_timed_value(const LogRules& rules, std::size_t metric,
                               const std::vector<ProcessLogs>& processes);

// Returns why the steps may not stand for the trial, or an empty text.
std::string doubt_about_timed_steps(const LogRules& rules,
                                    const std::vector<ProcessLogs>& processes,
                                    const TimedEnd& timed);

}  // namespace results
