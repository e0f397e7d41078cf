#pragma once

#include <map>
#include <set>

#include "sweep/driver/interfaces/events.h"
#include "sweep/driver/interfaces/fleet.h"
#include "sweep/driver/interfaces/observer.h"

namespace sweep {

// Keeps the fleet's record of how each host is doing, and tells the observer of changes.
class HostWatch {
 public:
  HostWatch(Fleet& fleet, Observer& observer, bool nodes_serve_one_trial)
      : fleet_(fleet), observer_(observer), nodes_serve_one_trial_(nodes_serve_one_trial) {}

  // Returns whether the host's health, or the wait for it, has changed. Throws where the driver's
  // own machine failed.
  bool handle(const HostEvent& event);
  // Gives the node no more trials in this run, whatever its link does.
  void rule_out(std::size_t node, const std::string& why);

 private:
  void judge(std::size_t node, const remote::ProcessNews& news);
  void hold_back(std::size_t node, bool is_clearing);
  Health& own_health(std::size_t node);
  void set_aside(std::size_t node, Health health, const std::string& why);

  Fleet& fleet_;
  Observer& observer_;
  bool nodes_serve_one_trial_;
  std::set<std::size_t> ruled_out_;
  std::set<std::size_t> lost_;
  // Nodes on which a lost process may still run, with the health that they will have afterwards.
  std::map<std::size_t, Health> held_back_;
};

}  // namespace sweep
