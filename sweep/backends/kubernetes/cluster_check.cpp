#include "sweep/backends/kubernetes/cluster_check.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "sweep/backends/kubernetes/cluster_view.h"
#include "sweep/backends/kubernetes/objects.h"
#include "sweep/backends/kubernetes/settings.h"
#include "sweep/cli/errors.h"
#include "sweep/plan/gpu_count.h"
#include "sweep/plan/grid.h"

namespace sweep {
namespace {

int usual_gpus_of_nodes(const BackendCall& call) {
  if (!hosts_decide_gpu_count(call.experiment)) return 1;
  const auto nodes = list_nodes(call.experiment);
  if (!nodes) {
    call.observer.note("each pod gets 1 GPU, since you may not list the nodes; -g asks for more");
    return 1;
  }
  int fewest = 0;
  for (const auto& node : *nodes) {
    if (node.is_open && node.gpus > 0 && (fewest == 0 || node.gpus < fewest)) fewest = node.gpus;
  }
  return std::max(1, fewest);
}

}  // namespace

CheckReport check_cluster(const BackendCall& call, Findings& findings, CheckDepth depth) {
  const auto& experiment = call.experiment;
  try {
    CheckReport report{.gpus_per_node = usual_gpus_of_nodes(call)};
    auto& accepted = report.requests.emplace();
    std::set<std::string> asked;
    for (const auto& trial : expand_grid(experiment, report.gpus_per_node)) {
      const auto pods = describe_pods(experiment, trial);
      if (!asked.insert(pods).second) continue;
      try {
        const auto job = trial_job(experiment, trial, call.run_id, "sweep-" + call.run_id);
        kubectl_for(experiment)
            .ask({"create", "--filename=-", "--dry-run=server"}, object_text(job));
        accepted.push_back(pods + ": accepted");
      } catch (const remote::KubeRefusal& error) {
        findings.add(
            Findings::Level::error, "",
            fmt::format("Kubernetes refuses {} ({}); change the settings under `kubernetes`", pods,
                        error.what()));
      }
      if (depth == CheckDepth::quick) break;
    }
    return report;
  } catch (const remote::ConnectionError& error) {
    throw UsageError(fmt::format(
        "cannot ask Kubernetes ({}); see that `kubectl get pods` works, or pass --no-kubernetes",
        error.what()));
  }
}

}  // namespace sweep
