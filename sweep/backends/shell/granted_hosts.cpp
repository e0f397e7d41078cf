#include "sweep/backends/shell/granted_hosts.h"

#include <fmt/format.h>

#include <algorithm>

#include "sweep/backends/shell/images.h"

namespace sweep {
namespace {

std::string fact_of(const results::HostFacts& host, const std::string& key) {
  return host.facts.contains(key) ? host.facts.at(key) : "";
}

}  // namespace

void GrantedHosts::record(const std::vector<ShellHost>& hosts, results::RunWriter& writer) {
  const auto& known = writer.run().start().hosts;
  results::HostsSeen seen;
  for (const auto& each : hosts) {
    results::HostFacts host{each.server.name, each.probe.facts};
    if (!known.empty()) compare(host, known.front());
    // Reports tell by the recorded upload which code each attempt ran.
    const auto recorded = std::ranges::find(known, host.host, &results::HostFacts::host);
    const auto is_new_image = [&](const auto& fact) {
      return is_image_content_fact(fact.first) && !recorded->facts.contains(fact.first);
    };
    if (recorded == known.end() || recorded->facts.empty() ||
        fact_of(*recorded, "upload") != fact_of(host, "upload") ||
        std::ranges::any_of(host.facts, is_new_image)) {
      if (recorded != known.end()) keep_facts_of_other_images(host, *recorded);
      seen.hosts.push_back(host);
    }
  }
  if (!seen.hosts.empty()) writer.append(std::move(seen));
}

// The pre-flight compares only the nodes of one job.
void GrantedHosts::compare(const results::HostFacts& host, const results::HostFacts& first) {
  const bool has_other_type = fact_of(host, "instance_type") != fact_of(first, "instance_type");
  for (const auto& [key, value] : host.facts) {
    if (key == "gpu_model" && has_other_type) continue;  // as the user asked
    if (!first.facts.contains(key) || first.facts.at(key) == value) continue;
    if (key == "gpu_model" && warned_of_.insert(value).second) {
      observer_.warn(
          fmt::format("{} has another GPU model than {} ({}, not {}); ask for one, as with {}",
                      host.host, first.host, value, first.facts.at(key), way_to_choose_));
    } else if ((key == "upload" || is_image_content_fact(key)) && warned_of_.insert(value).second) {
      observer_.warn(fmt::format("the {} on {} is not the one that earlier trials had",
                                 key == "upload" ? "upload" : "image", host.host));
    }
  }
}

}  // namespace sweep
