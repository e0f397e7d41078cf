#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <set>
#include <thread>

#include "remote/connection.h"
#include "remote/slurm/jobs.h"

namespace remote {

struct HoldSettings {
  std::string run_id;
  std::chrono::duration<double> lease{300};
  std::set<std::string> withheld;  // variables that must not reach Slurm, which would store them
};

// Returns the script of a job that does nothing but hold its nodes for a run.
std::string holding_script(const HoldSettings& settings, int nodes);

// A running Slurm job as a source of hosts. On each node a holder (holder.sh) runs the commands. It
// stays while this object renews its lease, and for one lease more. The destructor ends the
// holders, so the object must outlive its connections. Threads may share it.
class Allocation {
 public:
  enum class Kind {
    own,       // its script is holding_script(), so it ends with its holders
    borrowed,  // the user's, as from salloc; the holders are started here
  };

  Allocation(HoldSettings settings, Kind kind, std::string job, std::size_t nodes);

  const std::string& job() const { return job_; }
  // Throws HostGone once the job has ended.
  std::unique_ptr<Connection> connect(const std::string& node);
  // Whoever waits on one of its connections gets a ConnectionError within a second.
  void abandon() { abandoned_ = true; }
  // Returns what ends the name of each spool in this job, since jobs may share a node.
  std::string spool_suffix() const { return "." + job_; }

 private:
  using Clock = std::chrono::steady_clock;

  std::vector<std::string> step(std::vector<std::string> options,
                                const std::vector<std::string>& command) const;
  void start_holders() const;
  void renew_lease(const std::stop_token& stop);

  HoldSettings settings_;
  Kind kind_;
  std::string job_;
  std::size_t nodes_;
  std::atomic<bool> abandoned_ = false;

  std::mutex state_mutex_;
  std::optional<JobEnding> ending_;
  Clock::time_point seen_running_ = Clock::now();

  std::jthread pulse_;
};

}  // namespace remote
