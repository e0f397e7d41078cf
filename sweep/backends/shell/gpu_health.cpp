#include "sweep/backends/shell/gpu_health.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "remote/gpu/faults.h"

namespace sweep {
namespace {

// Returns how many GPUs the host should have, if it seems to have lost some. A machine with half
// as many as others is another model, and a scheduler may grant any number.
std::optional<int> gpus_before_loss(const ShellHost& host, const std::vector<ShellHost>& hosts) {
  const auto& gpus = host.probe.gpus;
  if (host.probe.granted_gpus || gpus.empty()) return std::nullopt;
  std::map<int, int, std::greater<>> hosts_by_count;
  for (const auto& other : hosts) {
    const auto& theirs = other.probe.gpus;
    if (!theirs.empty() && theirs.front().model == gpus.front().model) {
      ++hosts_by_count[static_cast<int>(theirs.size())];
    }
  }
  const auto by_hosts = [](const auto& entry) { return entry.second; };
  const int usual = std::ranges::max_element(hosts_by_count, {}, by_hosts)->first;
  const auto own = std::ssize(gpus);
  return own < usual && 2 * own > usual ? std::optional(usual) : std::nullopt;
}

// Returns one fault for all the GPUs that have it, with their numbers in its text.
std::vector<remote::GpuFault> faults_of_used_gpus(const ShellHost& host,
                                                  const std::vector<int>& used) {
  std::map<std::string, std::pair<remote::GpuFault, std::vector<int>>> by_text;
  for (const auto& gpu : host.probe.gpus) {
    if (std::ranges::count(used, gpu.index) == 0) continue;
    for (const auto& fault : faults_of(gpu, host.probe.gpus)) {
      by_text[fault.text].first = fault;
      by_text[fault.text].second.push_back(gpu.index);
    }
  }
  std::vector<remote::GpuFault> faults;
  for (const auto& [text, found] : by_text) {
    faults.push_back(found.first);
    faults.back().text = fmt::format("GPU {}: {}", fmt::join(found.second, ","), text);
  }
  return faults;
}

}  // namespace

std::optional<int> check_gpu_counts(const std::vector<ShellHost>& hosts, bool hosts_decide,
                                    Findings& findings) {
  std::optional<int> fewest;
  const auto count_in = [&](const ShellHost& host) {
    const auto count = static_cast<int>(host.node.gpus.size());
    fewest = std::min(fewest.value_or(count), count);
  };
  std::vector<std::pair<const ShellHost*, int>> short_of_gpus;
  for (const auto& host : hosts) {
    if (host.node.gpus.empty() || findings.is_broken(host.server.name)) continue;
    const auto usual = gpus_before_loss(host, hosts);
    if (usual) short_of_gpus.emplace_back(&host, *usual);
    if (!usual || !hosts_decide || host.server.slots || host.server.gpus) count_in(host);
  }
  for (const auto& [host, usual] : short_of_gpus) {
    const auto own = host->probe.gpus.size();
    const auto text = fmt::format(
        "has {} GPUs where others of its model have {}, so it may have lost one", own, usual);
    if (fewest && std::ssize(host->node.gpus) < *fewest) {
      findings.error(host->server.name,
                     fmt::format("{}; repair it, leave it out, or pass -g {}", text, own));
    } else {
      findings.warn(host->server.name, fmt::format("{}; have it checked", text));
      count_in(*host);
    }
  }
  return fewest;
}

void check_gpu_health(std::vector<ShellHost>& hosts, const std::vector<std::vector<int>>& used,
                      const PreflightOptions& options, Findings& findings) {
  std::map<std::string, std::vector<std::string>> doubts;  // by host
  for (std::size_t index = 0; index < hosts.size(); ++index) {
    const auto& name = hosts[index].server.name;
    for (const auto& fault : faults_of_used_gpus(hosts[index], used[index])) {
      if (fault.is_load && options.busy_with_this_run.contains(name)) continue;
      if (fault.is_load && options.share) {
        findings.warn(name, fault.text);
      } else if (fault.blocks && options.busy_with_this_run.contains(name)) {
        // The trial there may have finished, and its result can be fetched only from that host.
        findings.warn(name, fault.text);
        hosts[index].why_unfit = fault.text;
      } else if (fault.blocks) {
        findings.error(name, fault.text);
      } else {
        doubts[name].push_back(fault.text);
      }
    }
  }
  // A search for bad hosts counts these among them, unless most hosts are alike, as by their
  // design.
  const auto with_gpus =
      std::ranges::count_if(used, [](const auto& gpus) { return !gpus.empty(); });
  const bool are_bad = options.tolerates_broken_hosts && 2 * std::ssize(doubts) <= with_gpus;
  for (const auto& [name, texts] : doubts) {
    for (const auto& text : texts) {
      if (are_bad) {
        findings.error(name, text);
      } else {
        findings.warn(name, text);
      }
    }
  }
}

}  // namespace sweep
