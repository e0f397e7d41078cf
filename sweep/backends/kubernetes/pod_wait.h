#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <vector>

#include "sweep/backends/kubernetes/obstacles.h"
#include "sweep/backends/kubernetes/pod_watch.h"

namespace sweep {

// How long a part of a trial's pods may hold their nodes while the others find none.
Seconds longest_partial_hold(const Experiment& experiment);

// Waits for the pods of one Job, and decides when that is of no use. It asks the cluster only while
// the watch shows no progress, and ever more seldom.
class PodWait {
 public:
  struct Hooks {
    std::function<void(const std::string&)> tell_reason;
    std::function<void()> on_placed;  // the scheduler has nothing to do for it, at least for now
  };

  PodWait(const Experiment& experiment, const results::Trial& trial, std::string job,
          const PodWatch& watch, Hooks hooks, std::stop_token stop);

  // Returns the pods once all run, or nothing if a part of them has waited too long for the rest.
  // Throws KubeRefusal for a request that cannot be met, HostGone if the pods or their nodes have
  // gone, and otherwise std::runtime_error.
  std::optional<std::vector<PodStatus>> finish();
  const std::string& reason() const { return obstacle_.text; }

 private:
  using Clock = std::chrono::steady_clock;

  void fail_if_ended() const;
  void ask_cluster(const std::vector<PodStatus>& pods);
  PodObstacle find_obstacle(const std::vector<PodStatus>& pods) const;
  void fail_if_hopeless(Seconds lasted) const;
  bool has_held_part_too_long(const std::vector<PodStatus>& pods);

  const Experiment& experiment_;
  const results::Trial& trial_;
  std::string job_;
  const PodWatch& watch_;
  Hooks hooks_;
  std::stop_token stop_;
  remote::Kubectl kubectl_;
  PodsWanted wanted_;

  KubeObject job_object_;
  KubeObject events_;
  std::string subject_of_events_;
  std::optional<bool> has_too_few_nodes_;
  PodObstacle obstacle_;
  Clock::time_point began_ = Clock::now();
  Clock::time_point obstacle_since_ = began_;
  std::optional<Clock::time_point> part_since_;
};

}  // namespace sweep
