#include "sweep/plan/renting.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>

#include "results/analysis/axes.h"
#include "sweep/experiment/placeholders.h"

namespace sweep {

int own_node_count(const Role& role, int trial_nodes) {
  return role.replicas == Role::Replicas::counted ? role.count : trial_nodes;
}

std::string instance_type_at(const std::string& type, const results::Trial& trial) {
  return expand_in_text(type, [&](std::string_view name) -> std::optional<std::string> {
    if (const auto* found = results::value_in_trial(trial, name)) return found->text;
    throw UsageError(fmt::format(
        "{{{{{}}}}} cannot stand in an instance type, which must be known before the run; use a "
        "parameter",
        name));
  });
}

std::vector<Machines> machines_of(const Experiment& experiment, const results::Trial& trial) {
  std::vector<Machines> all{
      {"", instance_type_at(experiment.instance_type, trial), trial.num_nodes}};
  for (const auto& role : experiment.roles) {
    if (role.instance_type.empty() || role.is_left_out()) continue;
    all.push_back({role.name, instance_type_at(role.instance_type, trial),
                   own_node_count(role, trial.num_nodes)});
  }
  return all;
}

bool covers(const std::vector<Machines>& held, const std::vector<Machines>& wanted) {
  return std::ranges::equal(held, wanted, [](const Machines& have, const Machines& want) {
    return have.role == want.role && have.type == want.type && have.count >= want.count;
  });
}

std::function<std::pair<int, int>(const results::Trial&)> renting_order(
    const Experiment& experiment) {
  using Types = std::vector<std::string>;
  return [&experiment, numbers = std::map<Types, int>()](const results::Trial& trial) mutable {
    Types types;
    for (auto& machines : machines_of(experiment, trial)) types.push_back(std::move(machines.type));
    const int next = static_cast<int>(numbers.size());
    return std::pair(-numbers.emplace(std::move(types), next).first->second, trial.num_nodes);
  };
}

std::vector<results::Trial> trials_that_rent(const Experiment& experiment,
                                             const std::vector<results::Trial>& trials) {
  const auto rank_of = renting_order(experiment);
  std::multimap<std::pair<int, int>, const results::Trial*, std::greater<>> by_rank;
  for (const auto& trial : trials) by_rank.emplace(rank_of(trial), &trial);
  std::vector<results::Trial> first;
  std::vector<Machines> held;
  for (const auto& [rank, trial] : by_rank) {
    auto wanted = machines_of(experiment, *trial);
    if (covers(held, wanted)) continue;
    held = std::move(wanted);
    first.push_back(*trial);
  }
  return first;
}

}  // namespace sweep
