#pragma once

#include <memory>

#include "sweep/backends/interface/backend.h"

namespace sweep {

// A run on instances that it rents, and ends.
std::unique_ptr<BackendRun> rented_run(const BackendCall& call);

}  // namespace sweep
