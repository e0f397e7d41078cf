#pragma once

#include <string>
#include <vector>

#include "sweep/plan/job_plan.h"
#include "sweep/plan/placement.h"

// The extra trials of `profile`, and what their processes get.
namespace sweep {

// The role of the helpers that pass on how far the ranks of their hosts have come.
inline constexpr const char* profile_watcher_role = "profile.watch";

// Returns the profiled trials for the points of these trials, as far as `where` chooses them.
// Other settings give other ids, so that a resumed run profiles anew. Throws UsageError.
std::vector<results::Trial> profiled_trials_of(const Experiment& experiment,
                                               const std::vector<results::Trial>& trials);

// Returns words such as "torch, for 5 steps after 10 steps".
std::string describe_profile(const Profile& profile);

// Gives the profiler to the plan's main and service processes.
void add_profilers(JobPlan& plan, const Profile& profile, const std::vector<Node>& nodes);

}  // namespace sweep
