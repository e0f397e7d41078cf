#pragma once

#include <mutex>
#include <optional>
#include <set>
#include <stop_token>

#include "sweep/backends/interface/backend.h"
#include "sweep/backends/shell/links.h"
#include "sweep/backends/shell/preflight.h"

namespace sweep {

// What all groups of a run have in common. Threads share it.
class GroupSite {
 public:
  GroupSite(const BackendCall& call, EventSink& sink)
      : experiment(call.experiment), run_id(call.run_id), share(call.share), events(sink) {}

  // The user gets each text only once.
  void note(const std::string& text) { post_once(AllocationEvent::Kind::note, text); }
  void warn(const std::string& text) { post_once(AllocationEvent::Kind::warning, text); }

  const Experiment& experiment;
  const std::string run_id;
  const bool share;
  EventSink& events;

 private:
  void post_once(AllocationEvent::Kind kind, const std::string& text);

  std::mutex telling_;
  std::set<std::string> told_;
};

// The hosts of one request, such as a Slurm job.
class HostGroup {
 public:
  // With `earlier`, it takes over the allocation of that attempt.
  HostGroup(GroupSite& site, const NodeRequest& request,
            std::optional<results::AttemptStart> earlier);
  virtual ~HostGroup() = default;

  // Gets the hosts, takes them through the pre-flight, and says so with AllocationEvents. It runs
  // on a thread of its own, and returns once they are released and given back.
  virtual void run() = 0;
  // Returns at once.
  virtual void release() { release_.request_stop(); }

  // These four may be called only after the event `granted`. Allocator says what they do.
  std::vector<std::size_t> join(Fleet& fleet, HostExecutor& executor);
  const std::vector<ShellHost>& hosts() { return cluster_->hosts(); }
  virtual bool can_serve(const results::Trial& /*trial*/) const { return false; }
  virtual void release_node(std::size_t /*node*/) {}

 protected:
  using News = AllocationEvent::Kind;
  using Clock = std::chrono::steady_clock;

  // Makes `experiment_` that of these servers, with as many GPUs per node as the trial has.
  void use_servers(std::vector<Server> servers, const results::Trial& trial);
  // Takes those through the pre-flight, passes on its notes and warnings, and returns its errors.
  std::vector<std::string> preflight(std::unique_ptr<Connector> connector, PreflightOptions options,
                                     Findings& findings);
  // The same for hosts that get one trial, which may be running there already.
  std::vector<std::string> preflight_for_trial(std::unique_ptr<Connector> connector,
                                               Findings& findings);

  void post(News kind, const std::string& text) const;
  void grant(const std::string& allocation, Seconds queued) const;
  // Returns false once released.
  bool pause(Seconds time) const;
  void throw_if_released() const;
  void await_release() const;
  void disconnect();

  const int ticket_;
  const results::Trial trial_;
  const std::optional<results::AttemptStart> earlier_;
  Experiment experiment_;
  std::stop_source release_;
  std::optional<Cluster> cluster_;
  std::optional<Links> links_;

 private:
  GroupSite& group_site_;
};

}  // namespace sweep
