#pragma once

#include "results/store/run_folder.h"
#include "sweep/experiment/experiment.h"

// Whether new results may stand in one table with a folder's earlier ones. Each check throws
// UsageError.
namespace sweep {

// The grid, the hosts and the limits may change; what is run may not.
void check_same_benchmark(const Experiment& experiment, const results::RunFolder& folder,
                          const results::Run& earlier);

// Adds those that the new grid lacks, so that they stay in the reports.
void keep_finished_trials(std::vector<results::Trial>& trials, const results::Run& earlier);

// Compares the trials' sizes and the images. Returns warnings.
std::vector<std::string> check_same_conditions(const results::RunStart& start,
                                               const results::Run& earlier);

// The attempts that an earlier driver left running.
std::vector<const results::AttemptStart*> open_attempts(const results::Run& run);

}  // namespace sweep
