#include "sweep/plan/placement.h"

#include <algorithm>

#include "sweep/plan/renting.h"

namespace sweep {

std::vector<Server> all_servers(const Experiment& experiment) {
  auto servers = experiment.servers;
  for (const auto& role : experiment.roles) {
    for (const auto& server : role.servers) {
      if (std::ranges::count(servers, server.name, &Server::name) == 0) servers.push_back(server);
    }
  }
  return servers;
}

std::optional<std::size_t> find_node(const std::vector<Node>& nodes, const std::string& name) {
  const auto found = std::ranges::find(nodes, name, &Node::name);
  if (found == nodes.end()) return std::nullopt;
  return found - nodes.begin();
}

bool runs_on(const Experiment& experiment, const Role& role, const Server& server) {
  if (role.is_left_out()) return false;
  const auto& servers = role.servers.empty() ? experiment.servers : role.servers;
  return std::ranges::count(servers, server.name, &Server::name) > 0;
}

bool runs_at(const Experiment& experiment, const Role& role, const Node& node, std::size_t index) {
  if (role.is_left_out()) return false;
  // Nodes that a queue grants come after the servers, which only stand in for them.
  if (!role.instance_type.empty() || !node.role.empty()) return node.role == role.name;
  if (role.servers.empty())
    return experiment.can.chooses_nodes || index < experiment.servers.size();
  return std::ranges::count(role.servers, node.name, &Server::name) > 0;
}

std::string image_of(const Experiment& experiment, const Role& role) {
  return role.image.empty() ? experiment.image : role.image;
}

std::optional<std::vector<std::size_t>> place(const Experiment& experiment,
                                              const results::Trial& trial,
                                              const std::vector<Node>& nodes,
                                              const std::vector<Health>& health,
                                              const std::vector<bool>& is_taken) {
  const auto is_free = [&](std::size_t node) {
    return health[node] != Health::down && (is_taken.empty() || !is_taken[node]);
  };
  const auto servers = experiment.servers.size();
  const auto wanted = static_cast<std::size_t>(trial.num_nodes);
  const auto first = experiment.rotate_placement ? trial.repeat * wanted : 0;
  std::vector<std::size_t> chosen;
  for (const auto& host : trial.hosts) {
    const auto node = find_node(nodes, host);
    if (!node) return std::nullopt;
    chosen.push_back(*node);
  }
  std::size_t passed = 0;
  for (const auto acceptable : {Health::healthy, Health::suspect}) {
    if (passed >= wanted) break;  // it is better to wait for healthy ones
    for (std::size_t step = 0; step < servers && chosen.size() < wanted; ++step) {
      const auto node = (first + step) % servers;
      if (health[node] != acceptable) continue;
      ++passed;
      if (is_free(node)) chosen.push_back(node);
    }
  }
  if (chosen.size() < wanted ||
      !std::ranges::all_of(nodes_involved(experiment, chosen, nodes), is_free)) {
    return std::nullopt;
  }
  return chosen;
}

std::vector<std::size_t> place_role(const Role& role, int gpus_per_node,
                                    const std::vector<std::size_t>& trial_nodes,
                                    const std::vector<Node>& nodes) {
  std::vector<std::size_t> own;
  for (const auto& server : role.servers) own.push_back(find_node(nodes, server.name).value());
  if (!role.instance_type.empty()) {
    const auto wanted = own_node_count(role, static_cast<int>(trial_nodes.size()));
    for (std::size_t node = 0; node < nodes.size() && std::ssize(own) < wanted; ++node) {
      if (nodes[node].role == role.name &&
          nodes[node].allocation == nodes[trial_nodes.front()].allocation)
        own.push_back(node);
    }
  }
  const auto& candidates = own.empty() ? trial_nodes : own;

  std::vector<std::size_t> placed;
  if (role.replicas == Role::Replicas::counted) {
    for (int rank = 0; rank < role.count; ++rank) {
      placed.push_back(candidates[rank % candidates.size()]);
    }
    return placed;
  }
  const int per_node = role.replicas == Role::Replicas::per_gpu ? gpus_per_node : 1;
  for (const auto node : candidates) placed.insert(placed.end(), per_node, node);
  return placed;
}

std::vector<std::size_t> nodes_involved(const Experiment& experiment,
                                        const std::vector<std::size_t>& trial_nodes,
                                        const std::vector<Node>& nodes) {
  auto involved = trial_nodes;
  for (const auto& role : experiment.roles) {
    if (role.servers.empty() && role.instance_type.empty()) continue;
    for (const auto node : place_role(role, 1, trial_nodes, nodes)) {
      if (std::ranges::count(involved, node) == 0) involved.push_back(node);
    }
  }
  return involved;
}

}  // namespace sweep
