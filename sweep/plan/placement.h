#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "remote/network/interface.h"
#include "results/record.h"
#include "sweep/experiment/experiment.h"
#include "sweep/plan/workspace.h"

namespace sweep {

// A machine on which trials can be placed, as the pre-flight found it or as `plan` supposes it.
struct Node {
  std::string name;
  std::string address;
  std::vector<int> gpus;  // those it may hand out
  std::shared_ptr<const Workspace> workspace;
  std::shared_ptr<const HelperCommands> helpers;  // null without a shell
  bool has_infiniband = false;
  std::string upload;  // its fingerprint
  bool is_set_up = false;
  std::map<int, std::string> gpu_uuids;  // of all that it has
  bool containers_see_all_gpus = false;  // under the host's numbers, as with Apptainer
  remote::NetworkInterface interface;    // on which the other nodes reach it
  // Of a rented node: those that were rented together, and the one role that it serves, if any.
  std::string allocation;
  std::string role;
};

enum class Health {
  healthy,
  suspect,  // has lost a trial, and is used only where nothing else fits
  down,
};

// Returns the experiment's servers, then those that only roles name. The nodes have this order too.
std::vector<Server> all_servers(const Experiment& experiment);
std::optional<std::size_t> find_node(const std::vector<Node>& nodes, const std::string& name);

bool runs_on(const Experiment& experiment, const Role& role, const Server& server);
// Says whether the role has processes on the node, whose place among all nodes is `index`.
bool runs_at(const Experiment& experiment, const Role& role, const Node& node, std::size_t index);
// Returns an empty text for a role whose processes run without a container.
// It may hold placeholders, which image_at() fills.
std::string image_of(const Experiment& experiment, const Role& role);

// Returns the trial's nodes in rank order, or nothing if too few are usable and free.
std::optional<std::vector<std::size_t>> place(const Experiment& experiment,
                                              const results::Trial& trial,
                                              const std::vector<Node>& nodes,
                                              const std::vector<Health>& health,
                                              const std::vector<bool>& is_taken = {});

// Returns the node of each of a role's processes, by rank.
std::vector<std::size_t> place_role(const Role& role, int gpus_per_node,
                                    const std::vector<std::size_t>& trial_nodes,
                                    const std::vector<Node>& nodes);

// Returns the trial's nodes, followed by any other nodes on which its roles run.
std::vector<std::size_t> nodes_involved(const Experiment& experiment,
                                        const std::vector<std::size_t>& trial_nodes,
                                        const std::vector<Node>& nodes);

}  // namespace sweep
