#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "results/record.h"
#include "sweep/driver/interfaces/fleet.h"

namespace sweep {

// Asks for the nodes of one trial.
struct NodeRequest {
  int ticket = 0;  // names the request in later calls and in events
  // It is in the journal before the request is made, and a later driver that wants the same nodes
  // sends the same token.
  std::string token;
  results::Trial trial;
};

// A trial with a higher rank runs earlier.
using TrialRank = std::function<std::pair<int, int>(const results::Trial&)>;

// What a trial is told when its allocation has ended under it.
struct AllocationEnd {
  results::Status status = results::Status::lost;
  std::string cause;
  std::string text;
  std::string remedy;
};

// Provides the nodes of a run. Either they exist already and are joined once, with ticket 0, or
// they are requested for each trial. A request is answered by AllocationEvents with its ticket.
class Allocator {
 public:
  struct Terms {
    bool per_trial = false;  // each trial gets an allocation of its own
    int most_at_once = 1;
    bool keeps_nodes = false;  // a trial's allocation is offered to a further one; see can_serve()
    TrialRank rank;            // if set, it decides the order of the trials
    std::string allocation;    // the name of the one that serves the whole run, if it has one
  };

  virtual ~Allocator() = default;

  virtual Terms terms() const = 0;
  // Returns at once, without waiting for the nodes.
  virtual void request(const NodeRequest& /*request*/) {}
  // Asks for the allocation in which an earlier driver left a trial running.
  virtual void reclaim(const NodeRequest& request, const results::AttemptStart& /*start*/) {
    this->request(request);
  }
  // Adds the granted nodes to the fleet, and returns their indices in rank order. Those that were
  // rented for one role are only added.
  virtual std::vector<std::size_t> join(int ticket, Fleet& fleet) = 0;
  // Whether the nodes that were granted for an earlier trial may go on to serve this one.
  virtual bool can_serve(int /*ticket*/, const results::Trial& /*trial*/) { return false; }
  // Says that the run has no more use for one node. An allocator may keep it until the end.
  virtual void release_node(int /*ticket*/, std::size_t /*node*/) {}
  // Withdraws the request, or gives its nodes back.
  virtual void release(int /*ticket*/) {}
  // Returns nothing while the allocation lasts. It is asked when a trial has failed or was lost,
  // since an allocation's end may show first as processes that die.
  virtual std::optional<AllocationEnd> why_ended(const std::string& /*allocation*/) {
    return std::nullopt;
  }
};

}  // namespace sweep
