#pragma once

#include <cstdint>
#include <functional>
#include <mutex>

#include "sweep/backends/shell/preflight.h"

namespace sweep {

// Does long work on the hosts, and does it again on a new connection whenever one is cut.
class Reconnecting {
 public:
  // The work calls this with how much is left to do. Any amount less than before is progress.
  using TellLeft = std::function<void(std::uint64_t)>;
  using Work = std::function<void(ShellHost&, const TellLeft&)>;

  Reconnecting(const Experiment& experiment, Cluster& cluster, const PreflightOptions& options)
      : time_to_reconnect_(experiment.lease), cluster_(cluster), options_(options) {}

  // Throws once several tries, over the length of a lease, have made no progress.
  void on(ShellHost& host, const Work& work);
  // As Cluster::for_each.
  void for_each(Findings& findings, const Work& work);

 private:
  Seconds time_to_reconnect_;
  Cluster& cluster_;
  const PreflightOptions& options_;
  std::mutex noting_;
};

}  // namespace sweep
