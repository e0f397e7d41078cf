#include "sweep/plan/names.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "results/parameters.h"

namespace sweep {

PlaceholderValues look_up(const Names& own, const Names& shared) {
  return [&](std::string_view name) -> std::optional<PlaceholderValue> {
    for (const auto* names : {&own, &shared}) {
      if (const auto found = names->find(name); found != names->end()) return found->second;
    }
    return std::nullopt;
  };
}

std::string endpoint(const std::string& address, int port) {
  const bool is_ipv6 = address.find(':') != std::string::npos;
  return (is_ipv6 ? "[" + address + "]:" : address + ":") + std::to_string(port);
}

Names names_of_host(const Node& node) { return {{"host", node.name}, {"address", node.address}}; }

Names names_of_trial(const Experiment& experiment, const results::Trial& trial, const JobPlan& plan,
                     const std::vector<Node>& nodes) {
  Names names{{"command", experiment.command}, {"trial_id", trial.id}};
  const auto builtins = results::builtin_parameters(trial);
  for (const auto* parameters : {&builtins, &trial.parameters, &trial.derived}) {
    for (const auto& parameter : *parameters) names[parameter.name] = parameter;
  }
  std::vector<std::string> cluster;
  for (const auto& role : experiment.roles) {
    std::vector<std::string> endpoints;
    std::vector<std::string> addresses;
    std::vector<std::string> hosts;
    for (const auto& process : plan) {
      if (process.role != role.name) continue;
      const auto& address = nodes[process.node].address;
      endpoints.push_back(endpoint(address, process.port));
      addresses.push_back(address);
      hosts.push_back(nodes[process.node].name);
      names.emplace(role.name + ".first.address", address);
      names.emplace(role.name + ".first.port", std::to_string(process.port));
    }
    names[role.name + ".endpoints"] = fmt::to_string(fmt::join(endpoints, ","));
    names[role.name + ".addresses"] = fmt::to_string(fmt::join(addresses, ","));
    names[role.name + ".hosts"] = fmt::to_string(fmt::join(hosts, ","));
    names[role.name + ".count"] = std::to_string(endpoints.size());
    if (endpoints.empty()) continue;
    cluster.push_back(fmt::format(R"("{}": ["{}"])", role.name, fmt::join(endpoints, R"(", ")")));
  }
  names["cluster"] = fmt::format("{{{}}}", fmt::join(cluster, ", "));
  return names;
}

Names names_of_node(const Experiment& experiment, const Names& of_trial, const Node& node,
                    std::size_t node_rank, const PlannedProcess& process) {
  auto names = names_of_host(node);
  names["node_rank"] = std::to_string(node_rank);
  names["trial_dir"] = node.workspace->trial_folder(process.spec);
  if (const auto& folder = experiment.checkpoints.train_dir; !folder.empty()) {
    names["train_dir"] = expand_in_text(folder, look_up(names, of_trial));
  }
  return names;
}

void add_names_of_process(Names& names, const PlannedProcess& process, int local_rank) {
  names.insert({{"role", process.role},
                {"rank", std::to_string(process.rank)},
                {"local_rank", std::to_string(local_rank)},
                {"port", std::to_string(process.port)},
                {"gpus", fmt::to_string(fmt::join(*process.spec.gpus, ","))}});
}

}  // namespace sweep
