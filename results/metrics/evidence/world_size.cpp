// Whether the job that the program speaks of is the one that was started.
#include <fmt/format.h>

#include <algorithm>

#include "results/metrics/evidence/objections.h"
#include "results/metrics/readings.h"
#include "results/parameters.h"
#include "results/text.h"

namespace results {
namespace {

// The processes of the role that prints the numbers. A server beside them has a size of its own.
std::vector<ProcessLogs> measured_role(std::vector<ProcessLogs> processes) {
  const auto printer = std::ranges::find_if(processes, prints_values);
  if (printer == processes.end()) return {};
  const std::string role = printer->role;
  std::erase_if(processes, [&](const ProcessLogs& process) { return process.role != role; });
  return processes;
}

}  // namespace

std::set<double> reported_world_sizes(std::size_t metric,
                                      const std::vector<ProcessLogs>& processes) {
  std::set<double> sizes;
  for (const ProcessLogs& process : processes) {
    for (const LogScanner* stream : streams_of(process)) {
      const std::set<double>& own = stream->readings().world_sizes[metric];
      sizes.insert(own.begin(), own.end());
    }
  }
  return sizes;
}

void check_world_size(const Claim& claim, std::vector<Objection>& objections) {
  const Parameter* counted = find_parameter(claim.known, "total_gpus");
  const std::vector<ProcessLogs> role = measured_role(claim.processes);
  if (counted == nullptr || role.empty()) return;
  // A metric's own pattern counts GPUs. The one for any program may count ranks or nodes.
  const bool counts_gpus = !claim.metric().world_size.empty();
  const std::set<double> sizes =
      reported_world_sizes(claim.index, counts_gpus ? claim.processes : role);
  const double gpus = number_of(*counted).value_or(0);
  const double ranks = ranks_beside(role[0], role);
  const double nodes = claim.trial != nullptr ? claim.trial->num_nodes : 1;
  const bool is_as_started = sizes.contains(gpus) ||
                             (sizes.contains(ranks) && (ranks > gpus || !counts_gpus)) ||
                             (sizes.contains(nodes) && nodes > 1 && ranks == nodes && !counts_gpus);
  if (sizes.empty() || is_as_started) return;

  const double size = *sizes.rbegin();
  const bool is_of_one_node = nodes > 1 && size * nodes <= gpus && size != ranks;
  const bool is_split = claim.trial != nullptr && (size < ranks || is_of_one_node);
  if (!is_split) {
    objections.push_back({Check::Action::doubt,
                          fmt::format("the program reports a world size of {:g}, but {:g} GPUs are "
                                      "counted; let it use those, or change `gpus_per_node`",
                                      size, gpus)});
    return;
  }
  objections.push_back(
      {counts_gpus ? Check::Action::withhold : Check::Action::doubt,
       fmt::format("the ranks {} joined: the program reports a world size of {:g}, but was started "
                   "on {} with {}; check the launcher and the program's flags for distributed runs",
                   counts_gpus ? "never" : "may not have", size,
                   count_of(claim.trial->num_nodes, "node"),
                   count_of(static_cast<std::size_t>(std::max(ranks, gpus)), "rank")),
       true});
}

}  // namespace results
