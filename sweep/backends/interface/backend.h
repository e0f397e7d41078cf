#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <set>

#include "results/store/run_writer.h"
#include "sweep/backends/interface/findings.h"
#include "sweep/driver/interfaces/allocator.h"
#include "sweep/driver/interfaces/events.h"
#include "sweep/driver/interfaces/executor.h"
#include "sweep/driver/interfaces/observer.h"
#include "sweep/loader/keys/table.h"

namespace sweep {

// What a command tells the backend with each call.
struct BackendCall {
  const Experiment& experiment;
  Observer& observer;  // for notes and warnings; threads other than the caller's must not use it
  std::string run_id;  // `check` and `clean` make up one of their own
  bool share = false;  // run although others use the hosts
  bool accept_new_host_keys = false;
};

// A backend's part in one run. A session calls these once each, in this order.
class BackendRun {
 public:
  struct Parts {
    Allocator& allocator;
    Executor& executor;
  };

  virtual ~BackendRun() = default;

  // The pre-flight. `earlier` is empty for a new run. Returns the GPUs per node that a trial takes
  // where the experiment names none. The run does not start if the findings have an error.
  virtual int prepare(const results::Run& earlier, Findings& findings) = 0;
  // What the run records of its hosts at its start. Those that come later are a HostsSeen record.
  virtual std::vector<results::HostFacts> facts(const results::Run& earlier) {
    return earlier.start().hosts;
  }
  virtual Parts open(EventSink& events, results::RunWriter& writer) = 0;
  // Removes all that the run has on the site, and warns of what stays. It posts no event
  // afterwards.
  virtual void close(const results::RunWriter& writer, Findings& findings) = 0;
};

// What `sweep check` found, apart from faults.
struct CheckReport {
  struct Host {
    std::string name;
    bool is_usable = false;
    std::map<std::string, std::string> facts;
    std::string summary;  // equal for equal hosts
  };

  int gpus_per_node = 1;
  std::vector<Host> hosts;
  std::optional<std::vector<std::string>> requests;  // those that the site would accept
  std::string remark;                                // says what could not be checked
};

struct WaitingRequest {
  std::string trial_id;  // empty if it is not known
  std::string text;
};

struct CleanRequest {
  std::string run_id;  // empty: every dead run
  std::vector<std::string> hosts_of_run;
  bool dry_run = false;
  bool force = false;            // also remove logs that were never fetched
  std::filesystem::path folder;  // of that run
};

// One way to get nodes and run processes on them. It has no state of its own. Each function throws
// UsageError for what the user can mend. tests/backends has the contract that all backends pass.
class Backend : public BackendKeys {
 public:
  // For `sweep plan`: the nodes as they would be with so many GPUs each. It connects to nothing.
  virtual std::vector<Node> supposed_nodes(const Experiment& experiment, int gpus) const = 0;
  // For `sweep plan`: what a run would ask the site for to get this trial's nodes, if anything.
  virtual std::string request_for(const BackendCall& /*call*/,
                                  const results::Trial& /*trial*/) const {
    return "";
  }
  // The same as the object that the site would be sent, where it takes JSON. Returns whether so.
  virtual bool request_as_json(const BackendCall& /*call*/, const results::Trial& /*trial*/,
                               nlohmann::ordered_json& /*request*/) const {
    return false;
  }
  // For `sweep plan`, where nodes serve several trials: a line for each thing that a run would ask
  // for, and in `requests` the objects that the site would be sent.
  virtual std::vector<std::string> requests_of_run(const BackendCall& /*call*/,
                                                   const std::vector<results::Trial>& /*trials*/,
                                                   nlohmann::ordered_json& /*requests*/) const {
    return {};
  }
  // Checks the site as a run would, but changes nothing there.
  virtual CheckReport check(const BackendCall& call, Findings& findings) const = 0;

  // Settles what depends on where a new run is started, so that it can be resumed from elsewhere.
  virtual void settle_for_new_run(Experiment& /*experiment*/) const {}
  // For a study of the hosts themselves: names those that the site would otherwise choose among.
  virtual void name_hosts(Experiment& /*experiment*/) const {}
  // `tolerates_broken_hosts` is set for a study of the hosts themselves.
  virtual std::unique_ptr<BackendRun> start(const BackendCall& call,
                                            bool tolerates_broken_hosts) const = 0;

  // For `sweep status`: the run's requests that have no nodes yet.
  virtual std::vector<WaitingRequest> waiting(const Experiment& /*experiment*/,
                                              const std::string& /*run_id*/) const {
    return {};
  }
  // For `sweep status`: a line for each thing that the run, live or dead, is still paying for.
  virtual std::vector<std::string> rented(const Experiment& /*experiment*/,
                                          const std::string& /*run_id*/) const {
    return {};
  }
  // Removes what dead runs have left. Returns a line for each thing.
  virtual std::set<std::string> clean(const BackendCall& call, const CleanRequest& request,
                                      Findings& findings) const = 0;
};

}  // namespace sweep
