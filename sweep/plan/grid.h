#pragma once

#include <functional>
#include <string>
#include <vector>

#include "results/record.h"
#include "sweep/experiment/experiment.h"
#include "sweep/plan/gpu_count.h"

namespace sweep {

// Returns every trial in running order: all points once, then all again for each further repeat.
// `host_gpus` is the GPUs per node where the experiment names none. Throws UsageError.
std::vector<results::Trial> expand_grid(const Experiment& experiment, int host_gpus);
// Returns only the first trial of each point.
std::vector<results::Trial> each_point_of(Experiment experiment, int host_gpus);

// Returns a key that is equal for the same repeat of the same point, whatever the trials' ids are.
std::string repeat_key(const results::Trial& trial);

// Returns a test of a trial's point, which reads the condition as `exclude` does. The test throws
// UsageError.
std::function<bool(const results::Trial&)> point_test(const Experiment& experiment,
                                                      const Sourced& condition);

// Returns how many points the grid has before `exclude` is applied.
std::size_t count_combinations(const Experiment& experiment);

// Tells whether `derive` gives num_nodes. That axis then only lists the counts that the points
// have.
bool derives_node_count(const Grid& grid);

// Tells whether `derive` or `exclude` reads a count of GPUs that the hosts have yet to tell.
bool grid_depends_on_hosts(const Experiment& experiment);

// Returns how many trials a point may get at most.
int most_repeats(const Grid& grid);

// Returns the `host_gpus` to plan with before any host was asked. It is what the servers' `slots`
// and `gpus` allow. Without those it is the smallest usual count with which `exclude` and `derive`
// leave a trial.
int supposed_gpus_per_node(const Experiment& experiment);

// Returns one trial of each point at that count of GPUs, or none if the grid has an error there.
// The hosts' GPUs may mend that. If not, the run reports it.
std::vector<results::Trial> supposed_points(Experiment experiment);

// Throws those of expand_grid's errors that no count of the hosts' GPUs could mend.
void check_grid_without_hosts(const Experiment& experiment);

}  // namespace sweep
