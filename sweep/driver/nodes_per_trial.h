#pragma once

#include <list>
#include <map>

#include "sweep/driver/node_supply.h"

namespace sweep {

// Each trial has an allocation of its own, and goes through the queue, the setup, the attempt and
// the teardown with it. Where the allocator keeps nodes, further trials come before the teardown.
// Rented nodes that such a trial does not need are torn down and given back before it starts.
class NodesPerTrial : public NodeSupply {
 public:
  using NodeSupply::NodeSupply;

  void begin() override;
  void start_trials() override;
  void advance() override;
  void handle(const AllocationEvent& event) override;
  void withdraw() override;
  void give_up() override;
  bool is_busy() const override { return !bookings_.empty(); }
  void describe(Progress& progress) const override;

 private:
  enum class Step { queue, setup, trial, vacant, shrinking, teardown, over };

  // One trial's request, and how far the trial has come with it.
  struct Booking {
    int ticket = 0;
    results::Trial trial;
    bool is_reclaimed = false;
    double since = 0;
    Step step = Step::queue;
    std::string queue_news;
    Grant grant;
    std::vector<std::size_t> surplus;  // rented nodes that go once their teardown is done
    std::shared_ptr<LiveAttempt> attempt;
  };

  void use_granted_nodes(Booking& booking);
  bool may_keep_nodes(const Booking& booking) const;
  void hand_on_nodes(Booking& booking);
  void shrink(Booking& booking);
  void release_surplus(Booking& booking);
  std::vector<std::size_t> all_nodes(const Booking& booking) const;
  void after_setup(Booking& booking);
  void tear_down(Booking& booking);
  void release(Booking& booking);
  void fail(Booking& booking, const AllocationEvent& event);
  void forget_finished();

  std::list<Booking> bookings_;
  std::map<std::string, int> failures_;  // by trial
  bool is_withdrawn_ = false;
};

}  // namespace sweep
