#include "sweep/backends/shell/same_machine.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <string>

#include "remote/gpu/variables.h"
#include "sweep/experiment/named_gpus.h"

namespace sweep {

void check_same_machine(const Experiment& experiment, const std::vector<ShellHost>& hosts,
                        const std::vector<std::vector<int>>& used, Findings& findings) {
  if (experiment.can.chooses_nodes) return;  // it grants each node and each GPU once
  std::map<std::string, std::string> by_gpu;
  std::map<std::string, std::string> by_identity;
  for (std::size_t index = 0; index < hosts.size(); ++index) {
    const auto& probe = hosts[index].probe;
    const auto& name = hosts[index].server.name;
    if (hosts[index].server.is_this_machine || probe.boot_id.empty() || findings.is_broken(name))
      continue;
    for (const auto& gpu : probe.gpus) {
      if (std::ranges::count(used[index], gpu.index) == 0) continue;
      // Hosts that share a kernel may each have GPUs of their own, and virtual GPUs one UUID.
      const auto key = remote::is_gpu_uuid(gpu.uuid)
                           ? probe.boot_id + " " + gpu.uuid
                           : fmt::format("{} {}", probe.identity, gpu.index);
      const auto& first = by_gpu.try_emplace(key, name).first->second;
      if (first == name) continue;
      findings.error(name, fmt::format("is the same machine as {}, and both would use its GPU {}; "
                                       "list it once, or give each entry `gpus` of its own",
                                       first, gpu.index));
      break;
    }
    if (!used[index].empty() || index >= experiment.servers.size()) continue;
    const auto& first = by_identity.try_emplace(probe.identity, name).first->second;
    if (first == name) continue;
    findings.warn(name, fmt::format("is the same machine as {}, so the two nodes share its CPUs "
                                    "and no network lies between them; list it once, unless that "
                                    "is meant",
                                    first));
  }
}

}  // namespace sweep
