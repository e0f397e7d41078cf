#pragma once

#include <vector>

#include "results/record.h"
#include "sweep/experiment/experiment.h"

namespace sweep {

// Every trial in running order: all points once, then all again for each further repeat.
// `host_gpus` is the GPUs per node where the experiment names none. Throws UsageError.
std::vector<results::Trial> expand_grid(const Experiment& experiment, int host_gpus);

}  // namespace sweep
