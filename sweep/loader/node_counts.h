#pragma once

#include "sweep/loader/keys/key.h"

namespace sweep {

// Where `derive` gives num_nodes, fills that axis with the counts that the points have. The roles
// must have been read. Throws UsageError.
void list_derived_node_counts(Loading& loading);

}  // namespace sweep
