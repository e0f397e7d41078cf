#include "sweep/loader/node_counts.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "sweep/loader/readers/axes.h"
#include "sweep/plan/grid.h"

namespace sweep {
namespace {

// The nodes are asked for before any host is, and a search compares trials of one size.
void check_what_node_count_reads(const Experiment& experiment, const Yaml& formula) {
  const auto read = inputs_of_derived(experiment, {"num_nodes"});
  for (const char* name : {"num_nodes", "total_gpus"}) {
    if (!read.contains(name)) continue;
    formula.fail(fmt::format(
        "num_nodes cannot come from {}, which depends on it; use a parameter of your own, as in "
        "`gpus / gpus_per_node`",
        name));
  }
  if (read.contains("gpus_per_node") && !states_gpus_per_node(experiment)) {
    formula.fail(
        "num_nodes must be known before any host is asked for its GPUs; set `gpus_per_node`, or "
        "give -g");
  }
  for (const auto& axis : experiment.axes) {
    if (axis.is_searched && read.contains(axis.name)) {
      formula.fail(fmt::format("num_nodes cannot come from {}, which is searched; list its values",
                               axis.name));
    }
  }
}

std::set<int> node_counts_of_points(Experiment experiment) {
  experiment.repeats = 1;
  check_grid_without_hosts(experiment);
  // Which points `exclude` leaves may depend on the hosts.
  std::set<int> host_gpus{supposed_gpus_per_node(experiment)};
  if (grid_depends_on_hosts(experiment)) host_gpus.insert({1, 2, 4, 8, 16});
  std::set<int> counts;
  for (const int gpus : host_gpus) {
    try {
      for (const auto& trial : expand_grid(experiment, gpus)) counts.insert(trial.num_nodes);
    } catch (const UsageError&) {
      if (gpus == *host_gpus.rbegin() && counts.empty()) throw;
    }
  }
  return counts;
}

}  // namespace

void list_derived_node_counts(Loading& loading) {
  auto& experiment = loading.experiment;
  if (!derives_node_count(experiment)) return;
  check_what_node_count_reads(experiment, loading.settings.require("derive").require("num_nodes"));
  const auto counts = node_counts_of_points(experiment);
  auto& values = std::ranges::find(experiment.axes, "num_nodes", &Axis::name)->values;
  values.clear();
  for (const int count : counts) values.push_back({"num_nodes", std::to_string(count), true});

  const auto baseline =
      std::ranges::find(experiment.baseline, "num_nodes", &results::Parameter::name);
  if (baseline == experiment.baseline.end() || std::ranges::count(values, *baseline) > 0) return;
  loading.warnings.push_back(
      fmt::format("{}: no point has the baseline's {} nodes; using the fewest GPUs instead",
                  loading.settings.require("baseline").place(), baseline->text));
  experiment.baseline.clear();
}

}  // namespace sweep
