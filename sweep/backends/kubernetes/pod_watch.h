#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

#include "remote/kubernetes/kubectl.h"
#include "sweep/backends/kubernetes/pod_status.h"
#include "sweep/experiment/experiment.h"

namespace sweep {

// Knows all of a run's pods from one `kubectl get --watch`, which it starts anew whenever it ends.
// Threads share it.
class PodWatch {
 public:
  using Warn = std::function<void(const std::string&)>;

  PodWatch(remote::Kubectl kubectl, std::string run_id, Warn warn);

  // A pod that is gone is remembered for as long as its Job is followed.
  void follow(const std::string& job);
  void forget(const std::string& job);

  // They are sorted by name.
  std::vector<PodStatus> pods_of(const std::string& job) const;
  // A pod that is out of reach has also ended once its node has been silent for a while.
  std::optional<PodEnding> ending_of_pod(const std::string& name, bool is_out_of_reach) const;
  std::optional<PodEnding> ending_of_job(const std::string& job) const;
  // Whether the run has had pods of another Job than this.
  bool has_seen_others(const std::string& job) const;

  // Returns once there is more news than `seen` counts, which it updates.
  void await_news(std::size_t& seen, Seconds at_most, const std::stop_token& stop) const;
  // Waits until no pod is left whose node still reports. Returns all that are left.
  std::vector<PodStatus> await_removal(Seconds at_most) const;

 private:
  using Clock = std::chrono::steady_clock;
  struct Known {
    PodStatus status;
    bool is_gone = false;
    Clock::time_point silent_since;
  };

  void watch(const std::stop_token& stop);
  void find_missing(const std::stop_token& stop);
  void update(PodStatus status, bool is_gone);
  static std::optional<PodEnding> ending_of(const Known& pod);

  remote::Kubectl kubectl_;
  std::string run_id_;
  Warn warn_;
  mutable std::mutex mutex_;
  mutable std::condition_variable_any changed_;
  std::size_t news_ = 0;
  std::map<std::string, Known> pods_;
  std::set<std::string> followed_;
  std::set<std::string> first_jobs_;  // at most two
  std::jthread thread_;
};

}  // namespace sweep
