#pragma once

#include <functional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "results/store/run_writer.h"
#include "sweep/backends/shell/cluster.h"
#include "sweep/driver/interfaces/observer.h"

// What the backends share whose scheduler grants hosts trial by trial.
namespace sweep {

// Returns what the pre-flight of one trial's hosts has to see to.
Experiment for_one_trial(Experiment experiment, const results::Trial& trial,
                         std::vector<Server> servers, bool is_running);

// Tells the warnings of such a pre-flight, and returns its errors.
std::vector<std::string> errors_after_warning(const Findings& findings,
                                              const std::function<void(const std::string&)>& warn);

// Enters such hosts in the journal, and warns of those that differ from the run's first.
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
