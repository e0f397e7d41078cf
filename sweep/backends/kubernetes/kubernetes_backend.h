#pragma once

#include "sweep/backends/interface/backend.h"

namespace sweep {

// Gives each trial a Job with a pod for each node, through the user's kubectl.
const Backend& kubernetes_backend();

}  // namespace sweep
