#pragma once

#include "sweep/experiment/experiment.h"
#include "sweep/experiment/yaml.h"

namespace sweep {

// Throws UsageError.
std::optional<Slurm> load_slurm(const Yaml& settings);

}  // namespace sweep
