#include "results/analysis/trial_telemetry.h"

#include <algorithm>
#include <set>

#include "results/analysis/lists.h"
#include "results/analysis/statistics.h"
#include "results/meaning/metric_meaning.h"

namespace results {
namespace {

// A host outside the trial's nodes may have no GPU, and then is not missed in a sum.
bool is_sum_complete(const Attempt& attempt, const std::vector<HostTelemetry>& samples,
                     const std::string& name) {
  const std::set<std::string> nodes(attempt.start.hosts.begin(), attempt.start.hosts.end());
  std::set<std::string> missing;
  for (const std::string& host : hosts_of(attempt.start)) {
    if (nodes.contains(host)) missing.insert(host);
  }
  for (const auto& [host, values] : samples) {
    if (values.contains(name)) {
      missing.erase(host);
    } else if (values.contains("gpu_utilization")) {
      missing.insert(host);
    }
  }
  return missing.empty();
}

}  // namespace

std::vector<HostTelemetry> telemetry_by_host(const Attempt& attempt) {
  if (!attempt.end) return {};
  const std::vector<std::string> hosts = hosts_of(attempt.start);
  const std::set<std::string> used(hosts.begin(), hosts.end());
  std::vector<HostTelemetry> samples = attempt.end->telemetry;
  std::erase_if(samples, [&](const HostTelemetry& host) { return !used.contains(host.host); });
  if (attempt.start.share.gpus.empty()) return samples;
  // The CPUs and the network are the whole host's.
  for (HostTelemetry& host : samples) {
    std::erase_if(host.values, [](const auto& entry) { return !entry.first.starts_with("gpu"); });
  }
  return samples;
}

MetricValues trial_telemetry(const Attempt& attempt, const MetricInfo& headline) {
  const std::vector<HostTelemetry> samples = telemetry_by_host(attempt);
  if (samples.empty()) return {};
  std::map<std::string, std::vector<double>> readings;
  for (const HostTelemetry& host : samples) {
    for (const auto& [name, value] : host.values) readings[name].push_back(value);
  }
  // These serve the check for idle GPUs, host by host.
  for (const char* name : {"gpus_idle", "gpus_unused", "gpu_busy_seconds"}) readings.erase(name);
  MetricValues whole;
  for (const auto& [name, values] : readings) {
    const double mean = sample_of(values).mean;
    if (name != "gpu_power_w" && !name.ends_with("_mb_s")) {
      whole[name] = name == "gpu_memory_mib" ? std::ranges::max(values) : mean;
    } else if (is_sum_complete(attempt, samples, name)) {
      whole[name] = mean * static_cast<double>(values.size());
    }
  }
  const auto rate = value_at(attempt.end->metrics, headline.name);
  const auto power = value_at(whole, "gpu_power_w");
  if (headline.unit.ends_with("/s") && rate && power > 0 &&
      measures_of(headline) != Measures::gpu_rate) {
    whole["per_joule"] = *rate / *power;
  }
  return whole;
}

}  // namespace results
