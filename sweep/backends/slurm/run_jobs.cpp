#include "sweep/backends/slurm/run_jobs.h"

#include <fmt/format.h>

#include "remote/spool.h"
#include "remote/text.h"
#include "sweep/backends/slurm/requests.h"

namespace sweep {
namespace {

struct JobComment {
  std::string trial;
  std::string owner;
  std::string driver;
};

JobComment read_comment(const remote::SlurmJob& job) {
  const auto words = remote::split(job.comment, ' ');
  if (words.size() != 5 || words[0] != "trial") return {};
  return {words[1], words[3], words[4]};
}

}  // namespace

std::string job_comment(const std::string& trial_id) {
  return fmt::format("trial {} of {} {}", trial_id, remote::this_owner(), remote::this_driver());
}

std::string trial_of(const remote::SlurmJob& job) { return read_comment(job).trial; }

std::vector<remote::SlurmJob> jobs_of_run(const std::string& run_id) {
  const auto name = slurm_job_name(run_id);
  return ask_slurm([&] { return remote::jobs_named(name); }, "ask Slurm for the run's jobs",
                   fmt::format("see `squeue --name {}`", name));
}

std::set<std::string> cancel_jobs_of_run(const std::string& run_id,
                                         const std::set<std::string>& to_spare) {
  const auto jobs = jobs_of_run(run_id);
  for (const auto& job : jobs) {
    const auto comment = read_comment(job);
    if (comment.owner == remote::this_owner() && comment.driver != remote::this_driver() &&
        remote::driver_is_alive(comment.driver)) {
      throw UsageError("this run has a live driver in another copy of its folder; wait for it");
    }
  }
  std::set<std::string> spared;
  for (const auto& job : jobs) {
    if (to_spare.contains(job.id) && job.is_running()) {
      spared.insert(job.id);
      continue;
    }
    ask_slurm([&] { remote::cancel_job(job.id); }, "cancel Slurm job " + job.id,
              fmt::format("try `scancel {}`", job.id));
  }
  return spared;
}

std::optional<AllocationEnd> end_of_job(const std::string& job) {
  try {
    const auto state = remote::find_job(job);
    if (state.is_running()) return std::nullopt;
    const auto ending = ending_of(state);
    return AllocationEnd{.cause = ending.cause, .text = ending.text, .remedy = ending.remedy};
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

}  // namespace sweep
