#include "sweep/plan/setup.h"

#include "sweep/plan/process.h"

namespace sweep {
namespace {

PlannedProcess host_hook(const Experiment& experiment, const std::string& group,
                         const std::string& role, const std::string& command, std::size_t index,
                         const Node& node) {
  auto process = new_process(group, role, index, Stage::before, index);
  const auto names = names_of_host(node);
  fill_hook(process, experiment, node, command, look_up(names, names));
  return process;
}

}  // namespace

bool needs_setup(const Experiment& experiment) {
  return !experiment.upload.empty() || !experiment.hooks.setup.empty();
}

JobPlan render_setup(const Experiment& experiment, const std::string& group,
                     const std::vector<Node>& nodes, const std::vector<std::size_t>& targets) {
  JobPlan plan;
  for (const auto index : targets) {
    const auto& node = nodes[index];
    if (!experiment.upload.empty()) {
      plan.push_back(new_process(group, "upload", index, Stage::prepare, index));
      plan.back().spec.command = node.helpers->copy_upload();
    }
    if (!experiment.hooks.setup.empty()) {
      plan.push_back(host_hook(experiment, group, "setup", experiment.hooks.setup, index, node));
      plan.back().spec.leftovers = remote::ProcessSpec::Leftovers::ended_with_run;
    }
    plan.push_back(new_process(group, "ready", index, Stage::work, index));
    plan.back().kind = results::ProcessKind::main;
    plan.back().spec.command = node.helpers->mark_ready();
  }
  return plan;
}

JobPlan render_teardown(const Experiment& experiment, const std::string& group,
                        const std::vector<Node>& nodes, const std::vector<std::size_t>& targets) {
  JobPlan plan;
  if (experiment.hooks.teardown.empty()) return plan;
  for (const auto index : targets) {
    plan.push_back(
        host_hook(experiment, group, "teardown", experiment.hooks.teardown, index, nodes[index]));
    plan.back().stage = Stage::after;
    plan.back().spec.follows_last_trial = true;
  }
  return plan;
}

}  // namespace sweep
