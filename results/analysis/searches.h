#pragma once

#include "results/analysis/summary.h"

namespace results {

// A search plans its points in the order of its probes; this puts each search's in a row, rising,
// and marks its answer.
void arrange_searches(Summary& summary);

// Whether it ran out of memory, or was pruned since a smaller batch had.
bool is_too_large(const AttemptEnd& end);

}  // namespace results
