#pragma once

#include <string>
#include <unordered_set>
#include <vector>

#include "results/store/run_folder.h"
#include "sweep/driver/interfaces/observer.h"
#include "sweep/experiment/experiment.h"

// Checks that new results may stand in one table with a folder's earlier ones. Each check throws
// UsageError if they may not.
namespace sweep {

// No key that is a part of the benchmark may differ, but for what new axes need. Nor may the hosts
// of a trial that may still run, or what a parameter's value means.
void check_same_benchmark(const Experiment& experiment, const results::RunFolder& folder,
                          const results::Run& earlier);

// For --resume, once `start` has the study's trials: adds the folder's other ones, and returns the
// experiment that describes them all.
Experiment keep_rest_of_run(results::RunStart& start, const Experiment& experiment, int host_gpus,
                            const Experiment& stored, const results::Run& earlier);

// For `sweep resume`: the trials that are yet to run must get the GPUs that were counted for them.
void check_same_gpu_counts(const std::vector<results::Trial>& trials, const results::Run& earlier);

// For --retry-failed: marks those of the trials that failed, timed out or stalled, and those that
// were pruned, since what pruned them may now run. The `postponed` stay as they are.
void retry_failed_trials(results::RunStart& start, const results::Run& earlier,
                         const std::unordered_set<std::string>& postponed, Observer& observer);

// Compares the trials' sizes and the images. Returns warnings.
std::vector<std::string> check_same_conditions(const results::RunStart& start,
                                               const results::Run& earlier);

}  // namespace sweep
