#pragma once

#include <vector>

#include "results/analysis/merged_axes.h"

namespace results {

// Makes one run of several, for a report, in time linear in their trials. What differs between them
// becomes further axes, and trials that are equal in all axes become repeats of one point. A trial
// that several folders hold counts once. The headline, baseline and limits are the first run's.
// Secrets are hidden in the result.
Run merge_runs(const std::vector<RunToMerge>& runs);

}  // namespace results
