#include "sweep/plan/gpus.h"

#include <algorithm>
#include <map>

namespace sweep {

void hand_out_gpus(JobPlan& plan, const Experiment& experiment, const results::Trial& trial,
                   const std::vector<Node>& nodes) {
  std::map<std::pair<std::string, std::size_t>, int> next_local_rank;
  for (auto& process : plan) {
    const auto& role = *std::ranges::find(experiment.roles, process.role, &Role::name);
    const auto& node = nodes[process.node];
    const int local_rank = next_local_rank[{role.name, process.node}]++;
    const auto available =
        experiment.cpu ? 0 : std::min(trial.gpus_per_node, static_cast<int>(node.gpus.size()));
    const int usual = role.replicas == Role::Replicas::per_gpu ? 1 : available;
    const int count = std::min(role.gpus.value_or(usual), available);
    auto& gpus = process.spec.gpus.emplace();
    for (int i = 0; i < count; ++i) gpus.push_back(node.gpus[(local_rank * count + i) % available]);
  }
}

void show_only_its_gpus(remote::ProcessSpec& spec) {
  if (spec.gpus->empty()) spec.env["CUDA_VISIBLE_DEVICES"] = "";
}

}  // namespace sweep
