#pragma once

#include "results/analysis/summary.h"
#include "results/document/table.h"

namespace results {

// Returns the table of `--per-trial`, with a row for each trial that has begun, point by point. It
// leaves out profiled trials, which give no numbers. A trial that is not ok has no numbers either.
Table trial_table(const Summary& summary);

}  // namespace results
