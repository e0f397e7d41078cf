#include "sweep/backends/shell/host_checks.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>

#include "remote/gpu/variables.h"
#include "remote/text.h"
#include "sweep/backends/interface/nodes.h"
#include "sweep/backends/shell/gpu_health.h"
#include "sweep/backends/shell/named_gpu_checks.h"
#include "sweep/backends/shell/same_machine.h"
#include "sweep/plan/gpu_count.h"
#include "sweep/plan/sharing.h"

namespace sweep {
namespace {

// Returns the largest number of GPUs per node that the experiment names, if it names any.
std::optional<int> most_gpus_named(const Experiment& experiment) {
  auto most = experiment.gpus_per_node;
  for (const auto& axis : experiment.axes) {
    if (axis.name != "gpus_per_node") continue;
    for (const auto& value : axis.values) most = std::max(most.value_or(0), std::stoi(value.text));
  }
  return most;
}

bool gives_gpus(const Experiment& experiment, const Server& server) {
  return std::ranges::any_of(experiment.roles, [&](const Role& role) {
    return takes_gpus(experiment, role) && runs_on(experiment, role, server);
  });
}

void check_basics(const ShellHost& host, Findings& findings) {
  constexpr std::uint64_t megabyte = 1 << 20;
  const auto& probe = host.probe;
  const auto& name = host.server.name;
  if (!probe.missing_tools.empty()) {
    findings.error(name, fmt::format("{} not found; install coreutils and util-linux, or BusyBox",
                                     fmt::join(probe.missing_tools, ", ")));
  } else if (!probe.free_bytes) {
    findings.error(name,
                   fmt::format("cannot write to {}, where output is spooled; set TMPDIR there",
                               probe.temp_folder));
  } else if (*probe.free_bytes < 8 * megabyte) {
    findings.error(name, fmt::format("the disk of {} is full; free some space or set TMPDIR there",
                                     probe.temp_folder));
  } else if (*probe.free_bytes < 256 * megabyte) {
    findings.warn(name, fmt::format("under 256 MB are free in {}, where output is spooled",
                                    probe.temp_folder));
  }

  if (probe.missing_runtime == "pyxis") {
    findings.error(name,
                   "its srun has no --container-image, so Pyxis is not installed; choose another "
                   "--runtime, or name no image");
  } else if (!probe.missing_runtime.empty()) {
    findings.error(
        name, fmt::format("{} is not installed, or not in the PATH of a command run over "
                          "SSH or Slurm; install it, choose another --runtime, or name no image",
                          probe.missing_runtime));
  } else if (probe.engine_error == "hangs") {
    findings.error(name,
                   fmt::format("{} hangs (no answer in 30 s); restart it, or leave this host out",
                               to_string(probe.runtime.engine)));
  } else if (probe.engine_error.find("ermission denied") != std::string::npos) {
    findings.error(name, "permission denied on Docker's socket; add the user to the docker group");
  } else if (!probe.engine_error.empty()) {
    findings.error(name, fmt::format("{} does not answer ({}); start it",
                                     to_string(probe.runtime.engine), probe.engine_error));
  }
}

void check_other_sweeps(const ShellHost& host, const PreflightOptions& options,
                        Findings& findings) {
  const auto level = options.share ? Findings::Level::warning : Findings::Level::error;
  std::set<std::string> seen;
  for (const auto& keeper : host.probe.keepers) {
    const auto run = remote::Spool::run_id_of(keeper.spool);
    // A TMPDIR of its own keeps a local run apart from others.
    if (host.server.is_this_machine &&
        !keeper.spool.starts_with(host.probe.temp_folder + "/sweep-")) {
      continue;
    }
    const bool is_dead =
        keeper.owner == remote::this_owner() && !remote::driver_is_alive(keeper.driver);
    if (!seen.insert(run).second) continue;
    if (run == options.run_id) {
      if (is_dead || keeper.owner != remote::this_owner()) continue;
      findings.add(Findings::Level::error, host.server.name,
                   "this run has a live driver in another copy of its folder; wait for that one");
      continue;
    }
    findings.add(level, host.server.name,
                 is_dead ? fmt::format("held by another sweep of yours (run {}) whose driver is "
                                       "gone; `sweep resume` or `sweep clean` its folder, or pass "
                                       "--share",
                                       run)
                         : fmt::format("held by another live sweep (run {} of {}); wait for it, or "
                                       "pass --share",
                                       run, keeper.owner));
  }
}

std::vector<int> usable_gpus(const ShellHost& host, Findings& findings) {
  const auto& found = host.probe.gpus;
  std::vector<int> usable;
  const char* visible =
      host.server.is_this_machine ? std::getenv(remote::cuda_devices_variable) : nullptr;
  if (host.probe.granted_gpus) visible = host.probe.granted_gpus->c_str();
  const auto names = remote::split(visible == nullptr ? "" : visible, ',');
  for (const auto& gpu : found) {
    const auto is_named = [&](const std::string& name) {
      return name == std::to_string(gpu.index) || gpu.uuid.starts_with(name);
    };
    if (visible == nullptr || std::ranges::any_of(names, is_named)) usable.push_back(gpu.index);
  }
  if (host.server.gpus) {
    for (const int index : *host.server.gpus) {
      if (std::ranges::count(usable, index) > 0) continue;
      findings.error(host.server.name, fmt::format("has no GPU {}; correct its `gpus`", index));
    }
    usable = *host.server.gpus;
  }
  return usable;
}

void give_gpus_to_node(ShellHost& host, const std::vector<int>& usable) {
  auto& node = host.node;
  node.gpus = usable;
  if (host.server.slots && *host.server.slots < std::ssize(usable)) {
    node.gpus.resize(*host.server.slots);
  }
  for (const auto& gpu : host.probe.gpus) node.gpu_uuids[gpu.index] = gpu.uuid;
  const auto engine = host.probe.runtime.engine;
  node.containers_see_all_gpus = engine == remote::Engine::apptainer ||
                                 engine == remote::Engine::pyxis || engine == remote::Engine::pod;
}

// Local nodes divide one machine's GPUs among them.
void keep_local_share(std::vector<int>& gpus, std::size_t node, std::size_t nodes,
                      std::optional<int> wanted) {
  const auto each = std::min<std::size_t>(gpus.size() / nodes, wanted.value_or(std::ssize(gpus)));
  gpus.resize((node + 1) * each);
  gpus.erase(gpus.begin(), gpus.end() - static_cast<std::ptrdiff_t>(each));
}

void check_gpu_supply(const ShellHost& host, int wanted, Findings& findings) {
  const auto& probe = host.probe;
  const auto& name = host.server.name;
  if (std::ssize(host.node.gpus) < wanted) {
    findings.error(name, fmt::format("{} GPUs per node are asked for, but it has {} to give; lower "
                                     "-g{}",
                                     wanted, host.node.gpus.size(),
                                     host.server.is_this_machine ? " or --local" : ""));
  } else if (probe.runtime.gpu_access == remote::GpuAccess::none && probe.engine_error.empty() &&
             has_containers(probe.runtime.engine)) {
    findings.error(name, fmt::format("{} cannot hand GPUs to containers; {}",
                                     to_string(probe.runtime.engine), remote::gpu_access_remedy));
  }
}

void describe_gpus(ShellHost& host, const std::vector<int>& used, const PreflightOptions& options,
                   Findings& findings) {
  std::set<std::string> models;
  auto& facts = host.probe.facts;
  for (const auto& gpu : host.probe.gpus) {
    if (std::ranges::count(used, gpu.index) == 0) continue;
    models.insert(gpu.model);
    facts["gpu_driver"] = gpu.driver;
    facts["gpu_memory_mib"] = gpu.memory_mib;
    if (gpu.users.empty() || options.busy_with_this_run.contains(host.server.name)) continue;
    facts["gpu_users"] = fmt::to_string(fmt::join(gpu.users, ", "));
    findings.add(
        options.share ? Findings::Level::warning : Findings::Level::error, host.server.name,
        fmt::format("GPU {} is in use by {}; wait for it, list other `gpus` for this host, "
                    "or pass --share",
                    gpu.index, fmt::join(gpu.users, ", ")));
  }
  if (models.empty()) return;
  facts["gpu_model"] = fmt::to_string(fmt::join(models, " + "));
  facts["gpu_count"] = std::to_string(host.probe.gpus.size());
  if (!host.images.empty()) facts["gpu_access"] = to_string(host.probe.runtime.gpu_access);
}

void check_reuse(const Experiment& experiment, const ShellHost& host, Findings& findings) {
  if (!experiment.reuse || host.images.empty()) return;
  const auto option =
      remote::option_against_keeping({.container_options = experiment.container_options});
  if (option.empty()) return;
  findings.warn(host.server.name,
                fmt::format("reuse: with {} in container_options, every trial gets fresh "
                            "containers; drop it to keep them",
                            option));
}

}  // namespace

void check_agreement(const std::vector<ShellHost>& hosts, const std::string& fact,
                     const std::string& what, const std::string& remedy, Findings& findings) {
  std::map<std::string, int> counts;
  std::string usual;
  for (const auto& host : hosts) {
    const auto found = host.probe.facts.find(fact);
    if (found == host.probe.facts.end()) continue;
    const int count = ++counts[found->second];
    if (usual.empty() || count > counts[usual]) usual = found->second;
  }
  for (const auto& host : hosts) {
    const auto found = host.probe.facts.find(fact);
    if (found == host.probe.facts.end() || found->second == usual) continue;
    if (findings.is_broken(host.server.name)) continue;
    findings.warn(host.server.name, fmt::format("{} differs from the other hosts' ({}, not {}); {}",
                                                what, found->second, usual, remedy));
  }
}

int check_hosts(const Experiment& experiment, std::vector<ShellHost>& hosts,
                const PreflightOptions& options, Findings& findings) {
  const auto named = most_gpus_named(experiment);
  const bool uses_all_gpus = shares_hosts(experiment);
  std::map<std::size_t, std::vector<int>> usable;  // of the hosts that give GPUs
  for (std::size_t index = 0; index < hosts.size(); ++index) {
    auto& host = hosts[index];
    if (!host.connection) continue;
    check_basics(host, findings);
    check_other_sweeps(host, options, findings);
    check_reuse(experiment, host, findings);
    if (!gives_gpus(experiment, host.server)) continue;
    if (host.probe.unseen_gpus > 0) {
      give_gpus_to_node(host, gpu_numbers(host.probe.unseen_gpus));
      findings.warn("",
                    "the nodes have no nvidia-smi, so their GPUs are neither checked nor sampled");
      continue;
    }
    if (!host.probe.gpu_problem.empty()) {
      findings.error(host.server.name, host.probe.gpu_problem);
      continue;
    }
    give_gpus_to_node(host, usable[index] = usable_gpus(host, findings));
    if (host.server.is_this_machine) {
      keep_local_share(host.node.gpus, index, experiment.servers.size(),
                       uses_all_gpus ? std::nullopt : named);
    }
    check_gpu_supply(host, named.value_or(1), findings);
  }
  const auto fewest = check_gpu_counts(hosts, hosts_decide_gpu_count(experiment), findings);
  const int host_gpus = fewest.value_or(1);
  const bool is_chosen_in_env = names_gpus(experiment);
  std::vector<results::Trial> trials;
  if (is_chosen_in_env && fewest) {
    trials = trials_with_distinct_gpus(experiment, named.value_or(host_gpus));
  }
  std::vector<std::vector<int>> used(hosts.size());
  for (const auto& [index, allowed] : usable) {
    auto& host = hosts[index];
    auto& gpus = host.node.gpus;
    if (!uses_all_gpus) gpus.resize(std::min<std::size_t>(gpus.size(), named.value_or(host_gpus)));
    if (!is_chosen_in_env) {
      used[index] = gpus;
    } else if (!findings.is_broken(host.server.name)) {
      used[index] = check_named_gpus(experiment, trials, host, index, allowed, findings);
    }
    describe_gpus(host, used[index], options, findings);
  }
  check_gpu_health(hosts, used, options, findings);
  check_same_machine(experiment, hosts, used, findings);

  const std::string uneven = "synchronous training runs at the pace of the slowest";
  check_agreement(hosts, "gpu_model", "the GPU model", uneven, findings);
  check_agreement(hosts, "gpu_driver", "the GPU driver", "install one version everywhere",
                  findings);
  if (hosts_decide_gpu_count(experiment)) {
    check_agreement(hosts, "gpu_count", "the GPU count",
                    fmt::format("each node uses {}", host_gpus), findings);
  }
  return host_gpus;
}

}  // namespace sweep
