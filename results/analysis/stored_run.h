#pragma once

#include <memory>

#include "results/metrics/log_rules.h"
#include "results/store/run_folder.h"

// These read a folder for a report, and change nothing in it.
namespace results {

// Reads a run folder, or an output folder of the old script. Throws if it is neither.
Run read_stored_run(const RunFolder& folder);

// Does the same, but takes each finished attempt's numbers from its stored logs by `rules`, and
// its breakdown from its stored traces.
Run reparse_stored_run(const RunFolder& folder, const std::shared_ptr<const LogRules>& rules);

// A folder of the old script stores no metrics, so these stand for its own. They belong to that
// format and never follow a preset, whose next edit would change the folder's numbers.
std::vector<Metric> metrics_of_old_script();

}  // namespace results
