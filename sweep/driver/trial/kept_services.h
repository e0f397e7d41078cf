#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "sweep/driver/interfaces/events.h"
#include "sweep/driver/interfaces/executor.h"
#include "sweep/driver/interfaces/fleet.h"
#include "sweep/driver/interfaces/observer.h"
#include "sweep/plan/render.h"

namespace sweep {

KeptGroups groups_by_role(const JobPlan& services);

// Holds the services that attempts have left running, until another attempt takes them over or
// they are stopped. Nobody follows them meanwhile, so their output waits on the hosts.
class KeptServices {
 public:
  // Renders an attempt in which these processes go on, with their groups and their ports.
  using Render = std::function<JobPlan(const JobPlan& running)>;

  KeptServices(const Experiment& experiment, const Fleet& fleet, Executor& executor,
               Observer& observer)
      : experiment_(experiment), fleet_(fleet), executor_(executor), observer_(observer) {}

  // `output` has its log so far, and gets the rest if no other attempt takes the process over.
  void add(const PlannedProcess& process, std::shared_ptr<remote::Output> output);
  // Plans an attempt on these nodes, with each service that is just what it would start. It stops
  // the others, and returns nothing until they are gone.
  std::optional<JobPlan> plan_attempt(const std::vector<std::size_t>& nodes, const Render& render);
  // Gives up a process that such a plan takes over. Returns the sizes of its streams so far.
  std::vector<std::int64_t> hand_over(const PlannedProcess& process);

  void stop_group(const std::string& group);
  void stop_all();
  // Stops the services that have a process on these nodes, and does not wait for the nodes.
  void drop(const std::vector<std::size_t>& nodes);
  void handle(const Event& event);
  // Leaves those behind a broken link to their lease.
  void give_up_unreachable();
  bool is_stopping() const { return !stopping_.empty(); }

 private:
  struct Idle {
    PlannedProcess process;
    std::shared_ptr<remote::Output> output;
  };

  bool is_in_the_way(const PlannedProcess& process, const std::vector<std::size_t>& nodes) const;
  JobPlan one_group_of_each_role(const std::vector<std::size_t>& nodes);

  const Experiment& experiment_;
  const Fleet& fleet_;
  Executor& executor_;
  Observer& observer_;
  std::vector<Idle> idle_;
  JobPlan stopping_;
};

}  // namespace sweep
