#pragma once

#include <span>
#include <vector>

#include "results/profile/rank_trace.h"

namespace results {

using CallSpan = std::span<const CollectiveCall>;

// Takes the calls of each rank in one process group, and returns the part that all of them have,
// so that an index means the same collective on each. Returns nothing if they cannot be matched.
// It never compares one rank's clock with another's.
std::vector<CallSpan> match_calls(std::vector<CallSpan> ranks);

}  // namespace results
