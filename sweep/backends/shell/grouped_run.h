#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sweep/backends/interface/backend.h"
#include "sweep/backends/shell/granted_hosts.h"
#include "sweep/backends/shell/host_executor.h"

namespace sweep {

// The hosts of one request, such as a Slurm job. It gets them and takes them through the pre-flight
// by itself, and says so with AllocationEvents. Its destructor waits until they are given back.
class HostGroup {
 public:
  virtual ~HostGroup() = default;

  // These four may be called only after the event `granted`. Allocator says what they do.
  virtual std::vector<std::size_t> join(Fleet& fleet, HostExecutor& executor) = 0;
  virtual const std::vector<ShellHost>& hosts() = 0;
  virtual bool can_serve(const results::Trial& /*trial*/) const { return false; }
  virtual void release_node(std::size_t /*node*/) {}

  // Returns at once.
  virtual void release() = 0;
  virtual bool is_over() const = 0;
};

// The run of a backend that answers each request with a HostGroup.
class GroupedRun : public BackendRun, protected Allocator {
 public:
  Parts open(EventSink& events, results::RunWriter& writer) final;

 protected:
  // `way_to_choose` names the setting that asks for one GPU model.
  GroupedRun(BackendCall call, std::string way_to_choose)
      : call_(std::move(call)), granted_(call_.observer, std::move(way_to_choose)) {}

  // Called once, before the first group is made.
  virtual void open_site(EventSink& events, const results::RunWriter& writer) = 0;
  // With `earlier`, the group takes over the allocation of that attempt.
  virtual std::unique_ptr<HostGroup> new_group(const NodeRequest& request,
                                               std::optional<results::AttemptStart> earlier) = 0;
  // Says why an earlier driver's allocation cannot be taken over, or nothing if it can.
  virtual std::string why_gone(const std::string& allocation) = 0;
  // Gives all hosts back, and waits for that. close() has to call it.
  void end_groups();

  BackendCall call_;

 private:
  void request(const NodeRequest& request) final;
  void reclaim(const NodeRequest& request, const results::AttemptStart& start) final;
  std::vector<std::size_t> join(int ticket, Fleet& fleet) final;
  bool can_serve(int ticket, const results::Trial& trial) final;
  void release_node(int ticket, std::size_t node) final;
  void release(int ticket) final;

  EventSink* events_ = nullptr;
  results::RunWriter* writer_ = nullptr;
  GrantedHosts granted_;
  HostExecutor executor_;
  std::map<int, std::unique_ptr<HostGroup>> groups_;
};

}  // namespace sweep
