#pragma once

#include <string>
#include <vector>

#include "sweep/experiment/experiment.h"
#include "sweep/experiment/yaml.h"

namespace sweep {

// Reads what spans the grid: parameters, gpus_per_node, zip, repeats, derive, exclude and baseline.
// The experiment has its servers already. Throws UsageError.
void load_axes(const Yaml& settings, Experiment& experiment, std::vector<std::string>& warnings);

// What expressions may name: the axes, the GPU counts and the values derived so far.
std::vector<std::string> expression_names(const Experiment& experiment);

}  // namespace sweep
