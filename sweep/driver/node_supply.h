#pragma once

#include "sweep/driver/runner.h"

namespace sweep {

// Gets nodes from the Allocator, and has the Runner start the setup, the trials and the teardown on
// them.
class NodeSupply {
 public:
  explicit NodeSupply(Runner& runner)
      : runner_(runner), context_(runner.context()), schedule_(runner.schedule()) {}
  virtual ~NodeSupply() = default;

  // Called first. It takes over the attempts that an earlier driver left running.
  virtual void begin() = 0;
  // Starts the waiting trials that can start, or asks for their nodes.
  virtual void start_trials() = 0;
  // Called whenever an attempt has ended.
  virtual void advance() = 0;
  virtual void handle(const AllocationEvent& /*event*/) {}
  // Withdraws the requests that are still open, since no further trial will start. It goes on
  // waiting for the nodes of an earlier driver's trials, which can be stopped and read only through
  // those.
  virtual void withdraw() = 0;
  // Stops waiting for those too, and leaves their trials open in the journal.
  virtual void give_up() {}
  // Called last, when nothing runs. It may still start a teardown.
  virtual void finish() {}

  // Whether it waits for nodes, or has some that are yet to be given back.
  virtual bool is_busy() const = 0;
  // Adds what waits for nodes.
  virtual void describe(Progress& progress) const = 0;
  // Why the run cannot go on, or empty.
  const std::string& fatal_error() const { return fatal_error_; }

 protected:
  Runner& runner_;
  const LiveAttempt::Context& context_;
  Schedule& schedule_;
  std::string fatal_error_;
};

// One allocation serves the whole run. Its nodes are set up once, and each trial is placed on those
// that are free and healthy.
std::unique_ptr<NodeSupply> shared_nodes(Runner& runner);

// Each trial has an allocation of its own, and goes through the queue, the setup, the attempt and
// the teardown with it. Where the allocator keeps nodes, further trials come before the teardown.
// Rented nodes that such a trial does not need are torn down and given back before it starts.
std::unique_ptr<NodeSupply> nodes_per_trial(Runner& runner);

}  // namespace sweep
