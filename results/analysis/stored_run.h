#pragma once

#include <memory>

#include "results/metrics/log_rules.h"
#include "results/store/run_folder.h"

// Reading a folder for a report. Nothing in it is changed.
namespace results {

// A run folder, or an output folder of the old script. Throws where it is neither.
Run read_stored_run(const RunFolder& folder);

// The same, with every finished attempt's numbers as `rules` read its stored logs.
Run reparse_stored_run(const RunFolder& folder, const std::shared_ptr<const LogRules>& rules);

}  // namespace results
