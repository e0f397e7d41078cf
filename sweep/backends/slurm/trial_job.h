#pragma once

#include <condition_variable>
#include <mutex>

#include "remote/slurm/allocation.h"
#include "remote/slurm/queue_guard.h"
#include "remote/slurm/submission.h"
#include "sweep/backends/shell/host_group.h"

namespace sweep {

// One trial's Slurm job, from sbatch to its end.
class TrialJob : public HostGroup {
 public:
  // What all of a run's jobs have in common.
  struct Shared : GroupSite {
    Shared(const BackendCall& call, EventSink& sink, int most)
        : GroupSite(call, sink), most_jobs(most) {}

    int most_jobs;
    remote::QueueGuard guard;
    std::mutex submitting;  // so that a released job does not wait in line for its sbatch

    std::mutex mutex;
    std::condition_variable_any changed;
    int jobs = 0;
    std::set<std::string> broken_nodes;
  };

  TrialJob(Shared& shared, const NodeRequest& request,
           std::optional<results::AttemptStart> earlier);

  void run() override;
  void release() override;

 private:
  bool wait_for_turn();
  void get_job();
  void submit();
  void warn_if_alone_over_limit(const std::string& reason);
  std::optional<remote::SlurmJob> wait_for_nodes();
  void get_nodes_ready();
  void hold(const remote::SlurmJob& job);
  void prepare();
  void give_back();

  Shared& shared_;
  remote::JobRequest request_;
  std::string job_;
  std::string memory_refusal_;  // why Slurm would not grant the nodes' whole memory
  Clock::time_point submitted_ = Clock::now();
  Seconds queued_{};
  std::shared_ptr<remote::Allocation> allocation_;  // under the shared mutex
};

}  // namespace sweep
