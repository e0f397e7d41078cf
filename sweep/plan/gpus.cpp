#include "sweep/plan/gpus.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "remote/gpu/variables.h"
#include "sweep/experiment/named_gpus.h"

namespace sweep {
namespace {

bool has_gpu(const std::vector<int>& gpus, int gpu) { return std::ranges::count(gpus, gpu) > 0; }

// Without a host to ask, a UUID is supposed to be the first GPU that nothing else names.
std::map<std::string, int> number_devices(const std::vector<std::string>& devices,
                                          const Node& node) {
  std::map<std::string, int> numbers;
  std::set<int> taken;
  for (const auto& device : devices) {
    if (const auto number = gpu_number(device, node)) taken.insert(numbers[device] = *number);
  }
  int next = 0;
  for (const auto& device : devices) {
    if (numbers.contains(device)) continue;
    while (!taken.insert(next).second) ++next;
    numbers[device] = next;
  }
  return numbers;
}

// Local nodes divide one machine's GPUs among them.
std::vector<std::string> share_of_node(std::vector<std::string> devices,
                                       const Experiment& experiment, std::size_t index) {
  if (index >= experiment.servers.size() || !experiment.servers[index].is_this_machine)
    return devices;
  const auto each = std::ssize(devices) / std::ssize(experiment.servers);
  const auto first = devices.begin() + static_cast<std::ptrdiff_t>(index) * each;
  return {first, first + each};
}

// The node's first GPUs, with those that other roles name in place of the last.
std::vector<int> pool_of_node(std::vector<int> gpus, const std::set<int>& named, std::size_t size) {
  gpus.resize(std::min(size, gpus.size()));
  auto spare = gpus.rbegin();
  for (const int gpu : named) {
    if (has_gpu(gpus, gpu)) continue;
    while (spare != gpus.rend() && named.contains(*spare)) ++spare;
    if (spare != gpus.rend()) *spare = gpu;
  }
  return gpus;
}

// Hands out one node's GPUs in turn, so that processes share one only where there are too few.
class NodeGpus {
 public:
  explicit NodeGpus(std::vector<GpuPool> pools) : pools_(std::move(pools)) {
    for (const auto& pool : pools_) {
      if (!pool.is_named) continue;
      for (const int gpu : pool.gpus) ++claims_[gpu];
    }
  }

  std::vector<int> take(const Role& role, std::size_t role_index) {
    auto gpus = pools_[role_index].gpus;
    const bool is_per_gpu = role.replicas == Role::Replicas::per_gpu;
    const std::size_t count = role.gpus.value_or(is_per_gpu ? 1 : max_gpus_per_node);
    if (count >= gpus.size()) return gpus;
    if (is_per_gpu) {
      const std::size_t first = processes_[role_index]++ * count % gpus.size();
      std::rotate(gpus.begin(), gpus.begin() + static_cast<std::ptrdiff_t>(first), gpus.end());
    } else {
      std::ranges::stable_sort(gpus, {}, [&](int gpu) { return claims_[gpu]; });
    }
    gpus.resize(count);
    for (const int gpu : gpus) ++claims_[gpu];
    return gpus;
  }

 private:
  std::vector<GpuPool> pools_;
  std::map<int, int> claims_;
  std::map<std::size_t, std::size_t> processes_;  // by role
};

bool sees_hosts_gpu_numbers(const remote::ProcessSpec& spec, const Experiment& experiment,
                            const Node& node) {
  return spec.image.empty() || node.containers_see_all_gpus || experiment.runtime_shows_host() ||
         spec.is_privileged();
}

}  // namespace

std::optional<int> gpu_number(const std::string& device, const Node& node) {
  if (!remote::is_gpu_uuid(device)) return std::stoi(device);
  std::optional<int> found;
  for (const auto& [number, uuid] : node.gpu_uuids) {
    if (!uuid.starts_with(device)) continue;
    if (found) return std::nullopt;
    found = number;
  }
  return found;
}

std::vector<GpuPool> gpu_pools(const Experiment& experiment, const results::Trial& trial,
                               const Node& node, std::size_t index, const std::vector<int>& share) {
  const auto& roles = experiment.roles;
  const auto size = static_cast<std::size_t>(trial.gpus_per_node);
  std::map<std::size_t, std::vector<std::string>> named;  // by role
  std::vector<std::size_t> unnamed;
  std::vector<std::string> all_devices;
  for (std::size_t role = 0; role < roles.size(); ++role) {
    if (!takes_gpus(experiment, roles[role]) || !runs_at(experiment, roles[role], node, index))
      continue;
    auto chosen = named_gpus(experiment, roles[role], trial);
    if (!chosen) {
      unnamed.push_back(role);
      continue;
    }
    all_devices.insert(all_devices.end(), chosen->devices.begin(), chosen->devices.end());
    auto& devices = named[role] = share_of_node(std::move(chosen->devices), experiment, index);
    std::erase_if(devices, [&](const std::string& device) {
      return !share.empty() && !has_gpu(share, gpu_number(device, node).value_or(-1));
    });
    devices.resize(std::min(size, devices.size()));
  }

  std::vector<GpuPool> pools(roles.size());
  const auto numbers = number_devices(all_devices, node);
  std::set<int> all_named;
  for (const auto& [role, devices] : named) {
    pools[role].is_named = true;
    for (const auto& device : devices) pools[role].gpus.push_back(numbers.at(device));
    all_named.insert(pools[role].gpus.begin(), pools[role].gpus.end());
  }
  for (const auto role : unnamed) {
    pools[role].gpus = pool_of_node(share.empty() ? node.gpus : share, all_named, size);
  }
  return pools;
}

GpuNeed gpu_need(const Experiment& experiment, const results::Trial& trial, const Node& node,
                 std::size_t index) {
  const auto count = static_cast<std::size_t>(trial.total_gpus());
  if (!names_gpus(experiment)) return {node.gpus, count};
  // Where all roles name the same GPUs, any of those will do.
  results::Trial largest = trial;
  largest.gpus_per_node = static_cast<int>(node.gpus.size());
  auto pools = gpu_pools(experiment, largest, node, index);
  std::erase_if(pools, [](const GpuPool& pool) { return pool.gpus.empty(); });
  const auto is_like_first = [&](const GpuPool& pool) { return pool.gpus == pools.front().gpus; };
  if (!pools.empty() && std::ranges::all_of(pools, is_like_first))
    return {pools.front().gpus, count};
  std::set<int> all;
  for (const auto& pool : gpu_pools(experiment, trial, node, index)) {
    all.insert(pool.gpus.begin(), pool.gpus.end());
  }
  return {{all.begin(), all.end()}, all.size()};
}

void hand_out_gpus(JobPlan& plan, const Experiment& experiment, const results::Trial& trial,
                   const std::vector<Node>& nodes, const std::vector<int>& share) {
  std::map<std::size_t, NodeGpus> by_node;
  for (auto& process : plan) {
    const auto role = std::ranges::find(experiment.roles, process.role, &Role::name);
    if (!by_node.contains(process.node)) {
      by_node.emplace(process.node,
                      gpu_pools(experiment, trial, nodes[process.node], process.node, share));
    }
    process.spec.gpus = by_node.at(process.node).take(*role, role - experiment.roles.begin());
  }
  std::map<std::size_t, int> with_gpus;  // by node
  for (const auto& process : plan) with_gpus[process.node] += process.spec.gpus->empty() ? 0 : 1;
  for (auto& process : plan) {
    process.spec.shares_memory = !process.spec.gpus->empty() && with_gpus[process.node] > 1;
  }
}

void show_only_its_gpus(remote::ProcessSpec& spec) {
  const auto list = fmt::to_string(fmt::join(*spec.gpus, ","));
  if (list.empty() || spec.env.contains(cuda_devices_variable))
    spec.env[cuda_devices_variable] = list;
  // The runtime sets this one, and the user's would win over it.
  if (!spec.image.empty()) spec.env.erase(nvidia_devices_variable);
}

void renumber_gpus_in_containers(JobPlan& plan, const Experiment& experiment,
                                 const std::vector<Node>& nodes) {
  for (auto& process : plan) {
    auto& spec = process.spec;
    const auto variable = spec.env.find(cuda_devices_variable);
    if (variable == spec.env.end() || sees_hosts_gpu_numbers(spec, experiment, nodes[process.node]))
      continue;
    std::vector<std::ptrdiff_t> numbers;
    for (const int gpu : *spec.gpus) {
      numbers.push_back(std::ranges::count_if(*spec.gpus, [&](int other) { return other < gpu; }));
    }
    variable->second = fmt::to_string(fmt::join(numbers, ","));
  }
}

}  // namespace sweep
