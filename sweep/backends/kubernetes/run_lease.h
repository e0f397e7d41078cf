#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

#include "remote/kubernetes/kubectl.h"
#include "sweep/backends/kubernetes/overlay.h"
#include "sweep/experiment/experiment.h"

namespace sweep {

Seconds renewal_interval(const Experiment& experiment);

// A Job without pods that owns the run's other Jobs, and whose deadline this driver keeps putting
// off. Once that stops, Kubernetes removes them all, also those that have yet to start a pod.
// Each driver has its own, so that no clocks are compared. Threads share it.
class RunLease {
 public:
  using Warn = std::function<void(const std::string&)>;

  RunLease(const Experiment& experiment, std::string run_id);

  // It is told once each time that renewals begin to fail.
  void warn_through(Warn warn);

  // Returns the `ownerReferences` for a trial's Job, and creates the owner if there is none.
  // Throws as Kubectl::ask does.
  KubeObject owners_for(const results::Trial& trial);
  // A Job has gone, perhaps with its owner. The next one would be removed at once, so the owner is
  // looked for first.
  void doubt() { is_in_doubt_ = true; }
  // Whether a queue holds the owner back, so that its deadline does not count.
  bool is_suspended();

 private:
  void keep_renewing(const std::stop_token& stop);
  void renew(const std::stop_token& stop);
  void warn_of(const std::string& complaint, double seconds_left);
  long deadline_from(double created) const;

  const Experiment& experiment_;
  std::string run_id_;
  remote::Kubectl kubectl_;
  std::mutex mutex_;
  KubeObject job_;  // null while there is none
  double created_ = 0;
  std::atomic<bool> is_in_doubt_ = false;
  Warn warn_;
  std::jthread thread_;
};

}  // namespace sweep
