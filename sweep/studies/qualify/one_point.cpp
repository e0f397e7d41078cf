#include "sweep/studies/qualify/one_point.h"

#include <algorithm>
#include <functional>
#include <set>

#include "results/parameters.h"
#include "sweep/cli/errors.h"
#include "sweep/plan/grid.h"

namespace sweep {
namespace {

void set_node_counts(Experiment& experiment, const std::vector<int>& counts) {
  auto& values = std::ranges::find(experiment.axes, "num_nodes", &Axis::name)->values;
  values.clear();
  for (const int count : counts) values.push_back({"num_nodes", std::to_string(count), true});
}

// The points that `exclude` leaves on so many nodes.
std::vector<results::Trial> points_on(Experiment experiment, int num_nodes, int host_gpus) {
  set_node_counts(experiment, {num_nodes});
  if (derives_node_count(experiment))
    experiment.exclude.push_back({"num_nodes != " + std::to_string(num_nodes)});
  try {
    return expand_grid(experiment, host_gpus);
  } catch (const UsageError&) {
    if (experiment.exclude.empty()) throw;
    return {};
  }
}

std::string key_without_size(const results::Trial& point) {
  return results::point_key(results::without_parameter(point.parameters, "num_nodes"));
}

void refuse_what_judges_no_host(const Experiment& experiment) {
  const auto runs_on_nodes = [](const Role& role) {
    return role.servers.empty() && !role.is_left_out();
  };
  if (std::ranges::none_of(experiment.roles, runs_on_nodes) || judged_servers(experiment).empty()) {
    throw UsageError(
        "the roles' own `servers` leave no host to compare; take `servers` out of the role that "
        "does the work");
  }
}

}  // namespace

Experiment at_one_point(Experiment experiment, QualifyChoices choices) {
  refuse_what_judges_no_host(experiment);
  const int host_gpus = supposed_gpus_per_node(experiment);
  for (auto& group : experiment.zip) std::erase(group, "num_nodes");
  experiment.repeats = 1;
  experiment.more_repeats.reset();
  experiment.profile.reset();

  const bool can_pair = judged_servers(experiment).size() > 1;
  auto points = choices.alone ? points_on(experiment, 1, host_gpus) : std::vector<results::Trial>();
  choices.alone = !points.empty();
  choices.pairs = (choices.pairs || !choices.alone) && can_pair;
  if (choices.pairs) {
    std::set<std::string> run_alone;
    for (const auto& point : points) run_alone.insert(key_without_size(point));
    points = points_on(experiment, 2, host_gpus);
    const auto runs_alone = [&](const auto& point) {
      return run_alone.contains(key_without_size(point));
    };
    choices.alone = std::ranges::any_of(points, runs_alone);
    if (choices.alone) std::erase_if(points, std::not_fn(runs_alone));
  }
  if (points.empty() && !can_pair) {
    throw UsageError("the workload needs two nodes, but there is one; add servers");
  }
  if (points.empty() && derives_node_count(experiment))
    throw UsageError("`derive` gives no point one or two nodes; add a value that does, with --set");
  if (points.empty()) {
    throw UsageError(experiment.exclude.front().place +
                     ": `exclude` leaves no point to run on two nodes; loosen it");
  }

  const auto& point = *std::ranges::max_element(points, {}, &results::Trial::gpus_per_node);
  for (auto& axis : experiment.axes) {
    axis = {axis.name, {*results::find_parameter(point.parameters, axis.name)}};
  }
  std::vector<int> counts;
  if (choices.alone) counts.push_back(1);
  if (choices.pairs) counts.push_back(2);
  set_node_counts(experiment, counts);
  experiment.zip.clear();
  experiment.exclude.clear();
  experiment.baseline.clear();
  experiment.repeats = choices.repeats;
  experiment.pack = Pack::hosts;
  experiment.prune.clear();
  return experiment;
}

QualifyChoices choices_in(const Experiment& experiment) {
  const auto& counts = std::ranges::find(experiment.axes, "num_nodes", &Axis::name)->values;
  return {.alone = counts.front().text == "1",
          .pairs = counts.back().text == "2",
          .repeats = experiment.repeats};
}

std::vector<Server> judged_servers(const Experiment& experiment) {
  std::set<std::string> fixed;
  for (const auto& role : experiment.roles) {
    if (role.is_left_out()) continue;
    for (const auto& server : role.servers) fixed.insert(server.name);
  }
  auto servers = experiment.servers;
  std::erase_if(servers, [&](const Server& server) { return fixed.contains(server.name); });
  return servers;
}

}  // namespace sweep
