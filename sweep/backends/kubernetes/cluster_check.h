#pragma once

#include "sweep/backends/interface/backend.h"

namespace sweep {

enum class CheckDepth {
  quick,  // before a run, which finds out the rest as it goes
  whole,
};

// Asks the cluster whether it would take the experiment's Jobs, and creates nothing. Throws
// UsageError if it cannot be asked.
CheckReport check_cluster(const BackendCall& call, Findings& findings, CheckDepth depth);

}  // namespace sweep
