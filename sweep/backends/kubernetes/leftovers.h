#pragma once

#include <set>
#include <string>
#include <vector>

#include "results/store/run.h"
#include "sweep/backends/interface/backend.h"
#include "sweep/backends/kubernetes/run_lease.h"

// The objects of a run, as another command than its driver finds them. Each function throws
// UsageError where the cluster cannot be asked.
namespace sweep {

// Gives the Jobs of the open attempts to the new lease, and deletes all others. Returns the names
// of the former. It refuses a run that has a live driver.
std::set<std::string> take_over_jobs(const Experiment& experiment, const results::Run& earlier,
                                     RunLease& lease);
std::vector<WaitingRequest> waiting_jobs(const Experiment& experiment, const std::string& run_id);
// Returns a line for each object.
std::set<std::string> remove_run_objects(const Experiment& experiment, const CleanRequest& request);

}  // namespace sweep
