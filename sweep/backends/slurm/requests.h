#pragma once

#include <fmt/format.h>

#include "remote/slurm/allocation.h"
#include "remote/slurm/submission.h"
#include "sweep/backends/interface/backend.h"
#include "sweep/cli/errors.h"

// What an experiment asks of Slurm.
namespace sweep {

// Asks up to three times. A failure becomes the UsageError "cannot ACTION (CAUSE); REMEDY".
template <typename Question>
auto ask_slurm(const Question& question, const std::string& action, const std::string& remedy) {
  try {
    return remote::with_retries(question);
  } catch (const std::runtime_error& error) {
    throw UsageError(fmt::format("cannot {} ({}); {}", action, error.what(), remedy));
  }
}

// All jobs that a run submits have this name, by which a later driver finds them.
std::string slurm_job_name(const std::string& run_id);
remote::HoldSettings hold_settings(const Experiment& experiment, const std::string& run_id);
remote::JobRequest job_request(const Experiment& experiment, const results::Trial& trial,
                               const std::string& run_id, bool share);
// The request as a command line, for people.
std::string describe(const remote::JobRequest& request);
std::string describe_rejection(const remote::JobRequest& request, const std::string& why);

// Throws UsageError if this variable names clusters, and this machine's is not among them. Steps
// can only be started on this machine's cluster.
void check_cluster_in(const char* variable);

// Asks Slurm about a request of each size in the grid, and submits none. A request that it rejects
// is an error, unless the run `resumes` or the request only has to wait for its nodes.
// Throws UsageError if Slurm cannot be asked.
CheckReport try_requests(const BackendCall& call, Findings& findings, bool resumes);

}  // namespace sweep
