#include "sweep/backends/shell/named_gpu_checks.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <string>

#include "remote/gpu/variables.h"
#include "sweep/experiment/named_gpus.h"
#include "sweep/plan/gpus.h"
#include "sweep/plan/grid.h"
#include "sweep/plan/sharing.h"

namespace sweep {
namespace {

// Returns an empty text if there is no problem.
std::string problem_with_named_gpus(const Experiment& experiment, const results::Trial& trial,
                                    const ShellHost& host, std::size_t index,
                                    const std::vector<int>& allowed) {
  std::map<int, std::string> spellings;
  for (const auto& role : experiment.roles) {
    if (!takes_gpus(experiment, role) || !runs_at(experiment, role, host.node, index)) continue;
    const auto named = named_gpus(experiment, role, trial).value_or(NamedGpus());
    for (const auto& device : named.devices) {
      const auto number = gpu_number(device, host.node);
      if (!number && remote::is_gpu_uuid(device)) {
        return fmt::format(
            "{} in `env` names {}, which is not one GPU of this host; name GPUs by number, or "
            "give each host its `gpus`",
            named.variable, device);
      }
      if (std::ranges::count(allowed, number) == 0) {
        return fmt::format("{} in `env` names GPU {}, but the host has {} to give; correct it",
                           named.variable, device,
                           allowed.empty() ? "none" : fmt::to_string(fmt::join(allowed, ",")));
      }
      if (spellings.try_emplace(*number, device).first->second != device) {
        return fmt::format("{} in `env` names one GPU as {} and as {}; keep to one spelling",
                           named.variable, spellings[*number], device);
      }
    }
  }
  return "";
}

}  // namespace

std::vector<results::Trial> trials_with_distinct_gpus(const Experiment& experiment, int host_gpus) {
  const auto varies = [&](const Role& role) { return names_gpus_by_point(experiment, role); };
  if (std::ranges::none_of(experiment.roles, varies)) return {{.gpus_per_node = host_gpus}};
  std::vector<results::Trial> distinct;
  std::set<std::string> seen;
  for (auto& trial : expand_grid(experiment, host_gpus)) {
    auto key = std::to_string(trial.gpus_per_node);
    for (const auto& role : experiment.roles) {
      if (!takes_gpus(experiment, role)) continue;
      const auto named = named_gpus(experiment, role, trial);
      key += named ? fmt::format(" [{}]", fmt::join(named->devices, ",")) : " any";
    }
    if (seen.insert(key).second) distinct.push_back(std::move(trial));
  }
  return distinct;
}

std::vector<int> check_named_gpus(const Experiment& experiment,
                                  const std::vector<results::Trial>& trials, const ShellHost& host,
                                  std::size_t index, const std::vector<int>& allowed,
                                  Findings& findings) {
  std::set<int> used;
  for (const auto& trial : trials) {
    const auto problem = problem_with_named_gpus(experiment, trial, host, index, allowed);
    if (!problem.empty()) {
      findings.error(host.server.name, problem);
      return {};
    }
    for (const auto& pool : gpu_pools(experiment, trial, host.node, index)) {
      used.insert(pool.gpus.begin(), pool.gpus.end());
    }
    if (!shares_hosts(experiment)) continue;
    const auto choice = gpu_need(experiment, trial, host.node, index).among;
    used.insert(choice.begin(), choice.end());
  }
  return {used.begin(), used.end()};
}

}  // namespace sweep
