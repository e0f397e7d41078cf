#pragma once

#include <memory>

#include "sweep/backends/interface/backend.h"

namespace sweep {

// A run in which each trial gets a Job. With `studies_nodes`, its nodes are known from the start.
std::unique_ptr<BackendRun> pod_run(const BackendCall& call, bool studies_nodes);

}  // namespace sweep
