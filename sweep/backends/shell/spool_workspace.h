#pragma once

#include "sweep/backends/shell/cluster.h"

namespace sweep {

// Returns the node with the folders and helper commands of a run that keeps its things in this
// spool. The node has its upload's fingerprint already.
Node with_spool(Node node, const remote::Spool& spool, const Experiment& experiment);

// The same for `sweep plan`, with the spool that a run would have.
Node with_supposed_spool(const Node& node, const Experiment& experiment);

// Whether what an earlier driver has set up still serves, which it does unless the upload changed.
bool is_still_set_up(ShellHost& host);

}  // namespace sweep
