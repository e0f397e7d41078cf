#include "sweep/backends/slurm/queued_run.h"

#include "results/cause_names.h"
#include "sweep/backends/shell/granted_hosts.h"
#include "sweep/backends/shell/preflight.h"
#include "sweep/backends/slurm/requests.h"
#include "sweep/backends/slurm/run_jobs.h"
#include "sweep/backends/slurm/settings.h"
#include "sweep/backends/slurm/trial_job.h"
#include "sweep/driver/schedule.h"

namespace sweep {
namespace {

class QueuedRun : public BackendRun, Allocator {
 public:
  explicit QueuedRun(BackendCall call) : call_(std::move(call)) {}

  int prepare(const results::Run& earlier, Findings& findings) override {
    check_driver_side(call_.experiment);
    const bool resumes = !earlier.start().run_id.empty();
    const int gpus = try_requests(call_, findings, resumes).gpus_per_node;
    std::set<std::string> in_use;
    for (const auto* attempt : open_attempts(earlier)) in_use.insert(attempt->allocation);
    if (resumes) live_jobs_ = cancel_jobs_of_run(call_.run_id, in_use);
    return gpus;
  }

  Parts open(EventSink& events, results::RunWriter& writer) override {
    writer_ = &writer;
    shared_.emplace(call_, terms().most_at_once, events);
    return {*this, executor_};
  }

  void close(const results::RunWriter& /*writer*/, Findings& findings) override {
    for (const auto& entry : jobs_) entry.second->release();  // so that they end side by side
    jobs_.clear();
    shared_.reset();
    // An sbatch that timed out may have submitted its job all the same.
    try {
      cancel_jobs_of_run(call_.run_id);
    } catch (const UsageError& error) {
      findings.warn("", error.what());
    }
  }

 private:
  Terms terms() const override {
    const auto& experiment = call_.experiment;
    return {
        .per_trial = true,
        .most_at_once = experiment.packs() ? settings_of<SlurmSettings>(experiment).max_jobs : 1};
  }

  void request(const NodeRequest& request) override {
    std::erase_if(jobs_, [](const auto& entry) { return entry.second->is_over(); });
    jobs_[request.ticket] =
        std::make_unique<TrialJob>(*shared_, request.ticket, request.trial.value(), std::nullopt);
  }

  void reclaim(const NodeRequest& request, const results::AttemptStart& start) override {
    if (live_jobs_.contains(start.allocation)) {
      jobs_[request.ticket] =
          std::make_unique<TrialJob>(*shared_, request.ticket, request.trial.value(), start);
      return;
    }
    shared_->events.post(AllocationEvent{request.ticket, AllocationEvent::Kind::ended,
                                         "the run no longer has Slurm job " + start.allocation});
  }

  std::vector<std::size_t> join(int ticket, Fleet& fleet) override {
    auto nodes = jobs_.at(ticket)->join(fleet, executor_);
    granted_.record(jobs_.at(ticket)->hosts(), *writer_);
    return nodes;
  }

  void release(int ticket) override {
    if (const auto found = jobs_.find(ticket); found != jobs_.end()) found->second->release();
  }

  std::optional<AllocationEnd> why_ended(const std::string& job) override {
    auto end = end_of_job(job);
    // Another job would run out of time as well.
    if (end && end->cause == results::causes::time_limit) end->status = results::Status::timeout;
    return end;
  }

  BackendCall call_;
  results::RunWriter* writer_ = nullptr;
  std::set<std::string> live_jobs_;  // those that an earlier driver left running
  GrantedHosts granted_{call_.observer, "--constraint among the `slurm` options"};
  HostExecutor executor_;
  std::optional<TrialJob::Shared> shared_;
  std::map<int, std::unique_ptr<TrialJob>> jobs_;
};

}  // namespace

std::unique_ptr<BackendRun> queued_run(const BackendCall& call) {
  return std::make_unique<QueuedRun>(call);
}

}  // namespace sweep
