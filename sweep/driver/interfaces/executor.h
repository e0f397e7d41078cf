#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "remote/host.h"
#include "sweep/plan/job_plan.h"

namespace sweep {

// Runs the processes of a plan on the fleet's nodes. No call waits: what becomes of it is posted as
// a HostEvent of that node, and a process's bytes go to its Output. Nothing here assumes a shell.
class Executor {
 public:
  virtual ~Executor() = default;

  // Shows the whole plan before any of its processes is started, for a service that takes a job in
  // one call. Such a service then only follows each process in start().
  virtual void submit(const JobPlan& /*plan*/) {}
  // Answered by ProcessNews, the last of which says `gone`.
  virtual void start(const PlannedProcess& process, std::shared_ptr<remote::Output> output) = 0;
  // Follows a process that an earlier driver may have started, from where its output has got to.
  virtual void attach(const PlannedProcess& process, std::shared_ptr<remote::Output> output) = 0;
  virtual void stop(const PlannedProcess& process) = 0;
  // Fetches its output so far, and lets it run on for a later attach(). Answered by ProcessNews
  // that says `left` or `gone`.
  virtual void leave(const PlannedProcess& process) { stop(process); }
  // Answered by PortsListed.
  virtual void list_ports(std::size_t node) = 0;
  // Removes the group's logs and files from the node, once its result is in the journal.
  virtual void release(std::size_t node, const std::string& group) = 0;

  // Fetches the group's files, and is answered by Collected. It is called only if the backend can
  // upload or collect.
  virtual void collect(std::size_t /*node*/, const std::string& /*group*/,
                       const std::filesystem::path& /*into*/) {}
  // Asks that the group's next Collected tell how far the node's clock is off.
  virtual void read_clock(std::size_t /*node*/, const std::string& /*group*/) {}
  // Passes on a line from a role with `relay`. It is called only if the backend has a shell.
  virtual void deliver(std::size_t /*node*/, const std::string& /*group*/,
                       const std::string& /*text*/) {}
};

}  // namespace sweep
