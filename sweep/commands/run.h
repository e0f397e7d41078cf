#pragma once

#include "sweep/session/session.h"

namespace sweep {

// What the flags of `run` say beside the experiment: the folder, and whether to resume it.
// Pins the experiment's working directory where that would depend on where the user stands.
SessionOptions prepare_run(const Arguments& arguments, Experiment& experiment);

}  // namespace sweep
