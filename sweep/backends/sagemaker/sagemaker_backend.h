#pragma once

#include "sweep/backends/interface/backend.h"

namespace sweep {

// Runs each trial as a training job, through the user's `aws`, and reads it from its log.
const Backend& sagemaker_backend();

}  // namespace sweep
