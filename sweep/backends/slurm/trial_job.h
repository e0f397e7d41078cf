#pragma once

#include <condition_variable>
#include <mutex>
#include <stop_token>
#include <thread>

#include "remote/slurm/allocation.h"
#include "remote/slurm/queue_guard.h"
#include "remote/slurm/submission.h"
#include "sweep/backends/interface/backend.h"
#include "sweep/backends/shell/grouped_run.h"
#include "sweep/backends/shell/links.h"

namespace sweep {

// One trial's Slurm job, from sbatch to its end. A thread of its own waits for the nodes, takes
// them through the pre-flight, and gives them back.
class TrialJob : public HostGroup {
 public:
  // What all of a run's jobs have in common.
  struct Shared {
    Shared(const BackendCall& call, int most, EventSink& sink)
        : experiment(call.experiment),
          run_id(call.run_id),
          share(call.share),
          most_jobs(most),
          events(sink) {}

    const Experiment& experiment;
    std::string run_id;
    bool share;
    int most_jobs;
    EventSink& events;
    remote::QueueGuard guard;
    std::mutex submitting;  // so that a released job does not wait in line for its sbatch

    std::mutex mutex;
    std::condition_variable changed;
    int jobs = 0;
    std::set<std::string> broken_nodes;
    std::set<std::string> warnings_given;
  };

  // With `earlier`, it takes over the job of that attempt.
  TrialJob(Shared& shared, int ticket, results::Trial trial,
           std::optional<results::AttemptStart> earlier);
  // Waits until the job is given back.
  ~TrialJob() override;
  TrialJob(const TrialJob&) = delete;
  TrialJob& operator=(const TrialJob&) = delete;

  std::vector<std::size_t> join(Fleet& fleet, HostExecutor& executor) override;
  const std::vector<ShellHost>& hosts() override { return cluster_->hosts(); }
  void release() override;
  bool is_over() const override { return is_over_; }

 private:
  using Clock = std::chrono::steady_clock;

  void run();
  bool wait_for_turn();
  void get_job();
  void submit();
  void warn_if_alone_over_limit(const std::string& reason);
  std::optional<remote::SlurmJob> wait_for_nodes();
  void get_nodes_ready();
  void hold(const remote::SlurmJob& job);
  void prepare();
  void give_back();
  bool is_released() const { return release_.stop_requested(); }
  // Returns false once released.
  bool pause(Seconds time);
  void post(AllocationEvent::Kind kind, const std::string& text) const;
  void post_once(AllocationEvent::Kind kind, const std::string& text);
  void warn_once(const std::string& text);

  Shared& shared_;
  int ticket_;
  results::Trial trial_;
  std::optional<results::AttemptStart> earlier_;
  Experiment experiment_;  // of this trial alone, on the job's nodes, once it has them
  remote::JobRequest request_;
  std::string job_;
  std::string memory_refusal_;  // why Slurm would not grant the nodes' whole memory
  Clock::time_point submitted_ = Clock::now();
  double queued_seconds_ = 0;

  std::stop_source release_;                        // it is requested under the shared mutex
  std::shared_ptr<remote::Allocation> allocation_;  // under the shared mutex
  std::optional<Cluster> cluster_;
  std::optional<Links> links_;
  std::atomic<bool> is_over_ = false;
  std::thread thread_;
};

}  // namespace sweep
