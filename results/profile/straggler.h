#pragma once

#include <vector>

#include "results/profile/rank_trace.h"

namespace results {

// A collective ends when its last rank has joined, so the rank that holds the others up is the one
// that spends least time in collectives. A slow link lengthens them on all ranks alike.
// Sets `straggler` or `why_no_straggler`, or neither where the ranks are alike. `calls` is parallel
// to the breakdown's ranks.
void find_straggler(const std::vector<CallsByGroup>& calls, Breakdown& breakdown);

}  // namespace results
