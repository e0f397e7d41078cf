#pragma once

#include <set>
#include <string>
#include <vector>

#include "sweep/experiment/experiment.h"
#include "sweep/experiment/yaml/yaml.h"

namespace sweep {

// The grid as the experiment file has it, of which flags may have chosen a part.
struct WholeGrid {
  Yaml parameters;          // the file's
  bool is_resumed = false;  // so the folder may have points that the flags leave out
  bool is_stored = false;   // so flags may have narrowed it before
};

// Reads what spans the grid: parameters, gpus_per_node, zip, repeats, derive, exclude and baseline.
// The experiment has its servers already. Throws UsageError.
void load_axes(const Yaml& settings, const WholeGrid& whole, Experiment& experiment,
               std::vector<std::string>& warnings);

// Returns what expressions may name: the axes, their maps' fields, the GPU counts and the values
// derived so far.
std::vector<std::string> expression_names(const Experiment& experiment);

// Returns all that the derived values among `names` read, also by way of other derived values.
std::set<std::string> inputs_of_derived(const Grid& grid, const std::set<std::string>& names);

}  // namespace sweep
