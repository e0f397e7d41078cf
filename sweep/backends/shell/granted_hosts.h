#pragma once

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "results/store/run_writer.h"
#include "sweep/backends/shell/cluster.h"
#include "sweep/driver/interfaces/observer.h"

namespace sweep {

// Enters in the journal the hosts that are granted trial by trial, and warns of those that differ
// from the run's first.
class GrantedHosts {
 public:
  // `way_to_choose` names the setting that asks for one GPU model.
  GrantedHosts(Observer& observer, std::string way_to_choose)
      : observer_(observer), way_to_choose_(std::move(way_to_choose)) {}

  void record(const std::vector<ShellHost>& hosts, results::RunWriter& writer);

 private:
  void compare(const results::HostFacts& host, const results::HostFacts& first);

  Observer& observer_;
  std::string way_to_choose_;
  std::set<std::string> warned_of_;
};

}  // namespace sweep
