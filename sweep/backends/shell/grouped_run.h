#pragma once

#include <future>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sweep/backends/shell/granted_hosts.h"
#include "sweep/backends/shell/host_group.h"

namespace sweep {

// The run of a backend that answers each request with a HostGroup.
class GroupedRun : public BackendRun, protected Allocator {
 public:
  ~GroupedRun() override { end_groups(); }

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
  struct RunningGroup {
    std::unique_ptr<HostGroup> group;
    std::future<void> end;  // of its thread, for which the destructor waits
  };

  void start_group(const NodeRequest& request, std::optional<results::AttemptStart> earlier);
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
  std::map<int, RunningGroup> groups_;  // by ticket
};

}  // namespace sweep
