#pragma once

#include <optional>

#include "results/store/run_folder.h"
#include "sweep/experiment/experiment.h"
#include "sweep/session/same_processes.h"

// Laying a stored run beside another that has more axes.
namespace sweep {

// Returns nothing for a folder of the old script, or one whose experiment cannot be read.
std::optional<Experiment> experiment_in(const results::RunFolder& folder);

// Says whether `wider` has all axes of `narrow`, and further ones.
bool has_more_axes(const Experiment& wider, const Experiment& narrow);

// Gives the trials of `run` the values of the further axes at which `wider` would start the same
// processes. The others stay as they are. Returns whether every trial has got values.
bool take_values_of_wider_run(results::Run& run, const Experiment& own, WiderPoints& wider);

}  // namespace sweep
