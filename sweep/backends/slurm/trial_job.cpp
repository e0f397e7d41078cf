#include "sweep/backends/slurm/trial_job.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "sweep/backends/interface/nodes.h"
#include "sweep/backends/slurm/job_connector.h"
#include "sweep/backends/slurm/requests.h"
#include "sweep/backends/slurm/run_jobs.h"
#include "sweep/experiment/host_list.h"

namespace sweep {
namespace {

// The longer a job has waited, the less often the controller is asked.
Seconds asking_interval(Seconds waited) {
  return std::clamp(std::max(waited / 10, std::min(waited / 2, Seconds(1))), Seconds(0.1),
                    Seconds(15));
}

}  // namespace

TrialJob::TrialJob(Shared& shared, const NodeRequest& request,
                   std::optional<results::AttemptStart> earlier)
    : HostGroup(shared, request, std::move(earlier)),
      shared_(shared),
      request_(job_request(shared.experiment, trial_, shared.run_id, shared.share)),
      job_(earlier_ ? earlier_->allocation : "") {}

void TrialJob::release() {
  HostGroup::release();
  const std::lock_guard lock(shared_.mutex);
  if (allocation_) allocation_->abandon();
}

void TrialJob::run() {
  const bool has_turn = wait_for_turn();
  try {
    if (has_turn) get_job();
  } catch (const remote::SlurmRefusal& error) {
    post(News::rejected, describe_rejection(request_, error.what()));
  } catch (const remote::ConnectionError& error) {
    post(News::ended, error.what());
  } catch (const std::exception& error) {
    post(News::unusable, error.what());
  }
  await_release();
  give_back();
  const std::lock_guard lock(shared_.mutex);
  if (has_turn) --shared_.jobs;
  shared_.changed.notify_all();
}

// Jobs that are being given back still count.
bool TrialJob::wait_for_turn() {
  std::unique_lock lock(shared_.mutex);
  shared_.changed.wait(lock, release_.get_token(),
                       [this] { return earlier_ || shared_.jobs < shared_.most_jobs; });
  if (release_.stop_requested()) return false;
  ++shared_.jobs;
  request_.excluded_nodes = shared_.broken_nodes;
  return true;
}

void TrialJob::get_job() {
  try {
    if (!earlier_) submit();
    if (!job_.empty()) get_nodes_ready();
    return;
  } catch (const remote::SlurmRefusal& error) {
    if (earlier_ || allocation_) throw;
    if (adds_all_memory(request_)) {
      // Slurm refuses --mem=0 wherever a limit is below the nodes' memory.
      request_.wants_all_memory = false;
      memory_refusal_ = error.what();
    } else if (!request_.excluded_nodes.empty()) {
      // Too few nodes may be left, and what failed on the others may have passed.
      request_.excluded_nodes.clear();
      request_.wants_all_memory = true;
      memory_refusal_.clear();
    } else {
      throw;
    }
  }
  if (!job_.empty()) {
    remote::cancel_job(job_);
    shared_.guard.remove(std::exchange(job_, ""));
  }
  get_job();
}

void TrialJob::submit() {
  const auto settings = hold_settings(shared_.experiment, shared_.run_id);
  request_.comment = job_comment(trial_.id);
  submitted_ = Clock::now();
  do {
    try {
      const std::lock_guard lock(shared_.submitting);
      if (release_.stop_requested()) return;
      job_ = submit_job(request_, holding_script(settings, request_.nodes), settings.withheld);
      shared_.guard.add(job_);
    } catch (const remote::ConnectionError& error) {
      shared_.warn(fmt::format("Slurm takes no job for now ({}); trying again", error.what()));
    }
  } while (job_.empty() &&
           pause(std::clamp<Seconds>(Clock::now() - submitted_, Seconds(1), Seconds(15))));
}

// It is not cancelled, since a reason may be left over from a job that has just ended.
void TrialJob::warn_if_alone_over_limit(const std::string& reason) {
  const auto is_pending = [](const remote::SlurmJob& job) { return job.state == "PENDING"; };
  if (!std::ranges::all_of(remote::jobs_of_user(), is_pending)) return;
  shared_.warn(fmt::format(
      "`{}` waits for {} although none of your jobs runs, so it may never start; see the limit in "
      "`sacctmgr show qos`, and ask for less or for another --qos",
      describe(request_), reason));
}

// Returns nothing if the job was released first.
std::optional<remote::SlurmJob> TrialJob::wait_for_nodes() {
  std::string reason;
  auto next_look_at_limit = Clock::now();
  for (auto interval = Seconds(0.1);; interval = asking_interval(Clock::now() - submitted_)) {
    std::optional<remote::SlurmJob> job;
    try {
      job = remote::await_job(job_, interval, release_.get_token());
      if (job && job->waits_for_users_limit() && Clock::now() >= next_look_at_limit) {
        next_look_at_limit = Clock::now() + std::chrono::minutes(1);
        warn_if_alone_over_limit(job->reason);
      }
    } catch (const remote::ConnectionError& error) {
      shared_.warn(fmt::format("Slurm does not answer ({}); trying again", error.what()));
      continue;
    }
    if (!job || job->is_running()) return job;
    if (job->can_never_start()) throw remote::SlurmRefusal(job->reason);
    if (job->has_failed_to_launch()) {
      throw remote::HostGone(fmt::format("Slurm could not start job {} ({})", job_, job->reason));
    }
    if (job->has_ended()) throw remote::HostGone(ending_of(*job).text + " before its trial began");
    if (!job->reason.empty() && std::exchange(reason, job->reason) != job->reason) {
      post(News::queued, fmt::format("job {} waits ({})", job_, reason));
    }
  }
}

// A job that has come through the queue is not given up because the controller is slow to answer.
void TrialJob::get_nodes_ready() {
  while (const auto job = wait_for_nodes()) {
    try {
      if (!allocation_) hold(*job);
      if (allocation_) prepare();
      return;
    } catch (const remote::HostGone&) {
      throw;
    } catch (const remote::ConnectionError& error) {
      shared_.warn(fmt::format("Slurm does not answer ({}); trying again", error.what()));
      if (!pause(Seconds(1))) return;
    }
  }
}

void TrialJob::hold(const remote::SlurmJob& job) {
  queued_ = Clock::now() - submitted_;
  shared_.guard.remove(job_);
  if (!memory_refusal_.empty()) {
    shared_.warn(fmt::format(
        "Slurm does not grant the nodes' whole memory ({}), so jobs get the partition's default; "
        "choose an amount, as with `slurm: {{options: [--mem=64G]}}`",
        memory_refusal_));
  }
  use_servers(servers_named(expand_hosts(job.nodes)), trial_);
  const std::lock_guard lock(shared_.mutex);
  if (release_.stop_requested()) return;
  allocation_ = std::make_shared<remote::Allocation>(
      hold_settings(shared_.experiment, shared_.run_id), remote::Allocation::Kind::own, job_,
      experiment_.servers.size());
}

void TrialJob::prepare() {
  Findings findings;
  const auto errors = preflight_for_trial(job_connector(experiment_, allocation_), findings);
  if (errors.empty()) return grant(job_, queued_);
  if (const auto now = remote::find_job(job_); !now.is_running()) {
    throw remote::HostGone(ending_of(now).text + " before its trial began");
  }
  const std::lock_guard lock(shared_.mutex);
  if (release_.stop_requested()) return;
  for (const auto& problem : findings.problems()) shared_.broken_nodes.insert(problem.first);
  post(News::unusable, fmt::format("in Slurm job {}: {}", job_, fmt::join(errors, "\n  ")));
}

// A job whose holders have left ends as COMPLETED, which reads better in sacct than CANCELLED.
void TrialJob::give_back() {
  disconnect();
  std::shared_ptr<remote::Allocation> allocation;
  {
    const std::lock_guard lock(shared_.mutex);
    allocation.swap(allocation_);
  }
  const bool ends_by_itself = allocation != nullptr;
  allocation.reset();
  if (job_.empty()) return;
  try {
    for (auto wait = Seconds(0.1); ends_by_itself && wait < Seconds(3); wait *= 2) {
      std::this_thread::sleep_for(wait);
      const auto job = remote::find_job(job_);
      if (job.has_ended() && job.state != "SUSPENDED") return;
    }
    remote::cancel_job(job_);
    shared_.guard.remove(job_);
  } catch (const std::runtime_error&) {
    return;  // the run looks for such jobs at its end, and tells of them
  }
}

}  // namespace sweep
