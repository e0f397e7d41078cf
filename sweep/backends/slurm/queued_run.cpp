#include "sweep/backends/slurm/queued_run.h"

#include "results/cause_names.h"
#include "sweep/backends/shell/grouped_run.h"
#include "sweep/backends/slurm/requests.h"
#include "sweep/backends/slurm/run_jobs.h"
#include "sweep/backends/slurm/settings.h"
#include "sweep/backends/slurm/trial_job.h"
#include "sweep/driver/schedule.h"

namespace sweep {
namespace {

class QueuedRun : public GroupedRun {
 public:
  explicit QueuedRun(const BackendCall& call)
      : GroupedRun(call, "--constraint among the `slurm` options") {}

  int prepare(const results::Run& earlier, Findings& findings) override {
    check_driver_side(call_.experiment);
    const bool resumes = !earlier.start().run_id.empty();
    const int gpus = try_requests(call_, findings, resumes).gpus_per_node;
    std::set<std::string> in_use;
    for (const auto* attempt : open_attempts(earlier)) in_use.insert(attempt->allocation);
    if (resumes) live_jobs_ = cancel_jobs_of_run(call_.run_id, in_use);
    return gpus;
  }

  void close(const results::RunWriter& /*writer*/, Findings& findings) override {
    end_groups();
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

  void open_site(EventSink& events, const results::RunWriter& /*writer*/) override {
    shared_.emplace(call_, events, terms().most_at_once);
  }

  std::unique_ptr<HostGroup> new_group(const NodeRequest& request,
                                       std::optional<results::AttemptStart> earlier) override {
    return std::make_unique<TrialJob>(*shared_, request, std::move(earlier));
  }

  std::string why_gone(const std::string& job) override {
    return live_jobs_.contains(job) ? "" : "the run no longer has Slurm job " + job;
  }

  std::optional<AllocationEnd> why_ended(const std::string& job) override {
    auto end = end_of_job(job);
    // Another job would run out of time as well.
    if (end && end->cause == results::causes::time_limit) end->status = results::Status::timeout;
    return end;
  }

  std::set<std::string> live_jobs_;  // those that an earlier driver left running
  std::optional<TrialJob::Shared> shared_;
};

}  // namespace

std::unique_ptr<BackendRun> queued_run(const BackendCall& call) {
  return std::make_unique<QueuedRun>(call);
}

}  // namespace sweep
