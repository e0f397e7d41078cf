#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <set>

#include "sweep/backends/kubernetes/pod_watch.h"
#include "sweep/backends/kubernetes/run_lease.h"
#include "sweep/backends/shell/host_group.h"

namespace sweep {

// One trial's Job, from its creation to its deletion.
class TrialPods : public HostGroup {
 public:
  // What all of a run's Jobs have in common.
  struct Shared : GroupSite {
    Shared(const BackendCall& call, RunLease& run_lease, EventSink& sink);

    remote::Kubectl kubectl;
    RunLease& lease;

    std::mutex mutex;
    std::condition_variable_any changed;
    // The tickets that wait for the scheduler. Only the first has a Job, or two trials could each
    // get a part of their nodes.
    std::set<int> line;
    bool is_closing = false;
    // By the Job's spec. Finding one out takes a while, and a grid may have many such trials.
    std::map<std::string, std::pair<std::string, Clock::time_point>> refusals;
    PodWatch watch;
  };

  TrialPods(Shared& shared, const NodeRequest& request,
            std::optional<results::AttemptStart> earlier);

  void run() override;
  bool can_serve(const results::Trial& trial) const override;

 private:
  std::string spec_for(const results::Trial& trial) const;
  void repeat_recent_refusal();
  std::vector<PodStatus> get_pods();
  std::optional<std::vector<PodStatus>> await_pods();
  void create_job(const std::string& name);
  void delete_job();
  void join_line();
  void leave_line();
  void prepare(std::vector<PodStatus> pods);

  Shared& shared_;
  std::string token_;
  std::string job_;
  std::string reason_;  // why it has last had to wait
};

}  // namespace sweep
