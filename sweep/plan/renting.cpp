#include "sweep/plan/renting.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <iterator>
#include <optional>

#include "results/parameters.h"
#include "sweep/experiment/placeholders.h"

namespace sweep {

int own_node_count(const Role& role, int trial_nodes) {
  return role.replicas == Role::Replicas::counted ? role.count : trial_nodes;
}

std::string instance_type_at(const std::string& type, const results::Trial& trial) {
  return expand_in_text(type, [&](std::string_view name) -> std::optional<std::string> {
    for (const auto* parameters : {&trial.parameters, &trial.derived}) {
      if (const auto* found = results::find_parameter(*parameters, name)) return found->text;
    }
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

std::pair<int, int> RentingOrder::rank_of(const results::Trial& trial) {
  std::vector<std::string> types;
  for (auto& machines : machines_of(experiment_, trial)) types.push_back(std::move(machines.type));
  const int next = static_cast<int>(numbers_.size());
  return {-numbers_.emplace(std::move(types), next).first->second, trial.num_nodes};
}

void sort_for_renting(const Experiment& experiment, std::vector<results::Trial>& trials) {
  RentingOrder order(experiment);
  std::map<std::pair<int, int>, std::vector<results::Trial>, std::greater<>> by_rank;
  for (auto& trial : trials) {
    auto& alike = by_rank[order.rank_of(trial)];
    alike.push_back(std::move(trial));
  }
  trials.clear();
  for (auto& entry : by_rank) std::ranges::move(entry.second, std::back_inserter(trials));
}

std::vector<results::Trial> trials_that_rent(const Experiment& experiment,
                                             std::vector<results::Trial> trials) {
  sort_for_renting(experiment, trials);
  std::vector<results::Trial> first;
  std::vector<Machines> held;
  for (auto& trial : trials) {
    auto wanted = machines_of(experiment, trial);
    if (covers(held, wanted)) continue;
    held = std::move(wanted);
    first.push_back(std::move(trial));
  }
  return first;
}

}  // namespace sweep
