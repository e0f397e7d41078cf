#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <set>
#include <stop_token>
#include <thread>

#include "sweep/backends/interface/backend.h"
#include "sweep/backends/kubernetes/pod_watch.h"
#include "sweep/backends/kubernetes/run_lease.h"
#include "sweep/backends/shell/grouped_run.h"
#include "sweep/backends/shell/links.h"

namespace sweep {

// One trial's Job, from its creation to its deletion. A thread of its own waits for the pods, takes
// them through the pre-flight, and gives them back.
class TrialPods : public HostGroup {
 public:
  // What all of a run's Jobs have in common.
  struct Shared {
    Shared(const BackendCall& call, RunLease& run_lease, EventSink& sink);
    void post_once(AllocationEvent::Kind kind, const std::string& text);

    const Experiment& experiment;
    std::string run_id;
    bool share;
    remote::Kubectl kubectl;
    RunLease& lease;
    EventSink& events;

    std::mutex mutex;
    std::condition_variable_any changed;
    // The tickets that wait for the scheduler. Only the first has a Job, or two trials could each
    // get a part of their nodes.
    std::set<int> line;
    std::set<std::string> told;
    bool is_closing = false;
    // By the Job's spec. Finding one out takes a while, and a grid may have many such trials.
    std::map<std::string, std::pair<std::string, std::chrono::steady_clock::time_point>> refusals;
    PodWatch watch;
  };

  // With `earlier`, it takes over the Job of that attempt.
  TrialPods(Shared& shared, const NodeRequest& request,
            std::optional<results::AttemptStart> earlier);
  // Waits until the Job is deleted.
  ~TrialPods() override;
  TrialPods(const TrialPods&) = delete;
  TrialPods& operator=(const TrialPods&) = delete;

  std::vector<std::size_t> join(Fleet& fleet, HostExecutor& executor) override;
  const std::vector<ShellHost>& hosts() override { return cluster_->hosts(); }
  bool can_serve(const results::Trial& trial) const override;
  void release() override { release_.request_stop(); }
  bool is_over() const override { return is_over_; }

 private:
  void run();
  std::string spec_for(const results::Trial& trial) const;
  void repeat_recent_refusal();
  std::vector<PodStatus> get_pods();
  std::optional<std::vector<PodStatus>> await_pods();
  void create_job(const std::string& name);
  void delete_job();
  void join_line();
  void leave_line();
  void prepare(std::vector<PodStatus> pods);
  // Returns false once released.
  bool pause(Seconds time);
  void post(AllocationEvent::Kind kind, const std::string& text) const;

  Shared& shared_;
  int ticket_;
  std::string token_;
  results::Trial trial_;
  std::optional<results::AttemptStart> earlier_;
  Experiment experiment_;  // of this trial alone, on its pods, once they run
  std::string job_;
  std::string reason_;  // why it has last had to wait
  double queued_seconds_ = 0;

  std::stop_source release_;
  std::optional<Cluster> cluster_;
  std::optional<Links> links_;
  std::atomic<bool> is_over_ = false;
  std::thread thread_;
};

}  // namespace sweep
