#include "results/telemetry/sample_file.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

#include "results/store/disk.h"

namespace results {
namespace {

std::filesystem::path sample_file(const RunFolder& folder, const AttemptStart& attempt) {
  return folder.attempt_folder(attempt) / "samples.jsonl";
}

// Most hosts have ports that carry nothing.
bool is_worth_storing(const std::string& figure, const SampleSeries& series) {
  return !series.items().empty() && (series.peak() > 0 || !figure.ends_with("_mb_s"));
}

std::string json_text(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::optional<StoredSeries> series_in_line(const std::string& line, const Attempt& attempt) {
  try {
    const auto json = nlohmann::json::parse(line);
    const auto process = json.at("process").get<std::size_t>();
    if (process >= std::min(attempt.start.processes.size(), attempt.end->processes.size()) ||
        !attempt.end->processes[process].started)
      return {};
    StoredSeries stored{attempt.start.processes[process].host, json.at("device").get<std::string>(),
                        json.at("figure").get<std::string>(),
                        *attempt.end->processes[process].started};
    for (const auto& item : json.at("samples"))
      stored.series.add(item.at(0).get<double>(), item.at(1).get<double>(),
                        item.at(2).get<double>());
    return stored;
  } catch (const nlohmann::json::exception&) {
    return {};
  }
}

}  // namespace

void store_samples(const RunFolder& folder, const AttemptStart& attempt,
                   const std::vector<HostSamples>& hosts) {
  constexpr std::size_t items_in_all = 100'000;
  constexpr std::size_t fewest_items = 16;
  std::size_t count = 0;
  for (const HostSamples& host : hosts)
    for (const DeviceSamples& device : host.devices)
      for (const auto& [figure, series] : device.series)
        count += is_worth_storing(figure, series) ? 1 : 0;
  if (count == 0) return;

  // It needs no sync: no result rests on it, and a reader passes over damage.
  const OpenFile file(sample_file(folder, attempt), O_WRONLY | O_CREAT | O_TRUNC);
  for (const HostSamples& host : hosts) {
    std::string lines;
    for (const DeviceSamples& device : host.devices) {
      for (const auto& [figure, series] : device.series) {
        if (!is_worth_storing(figure, series)) continue;
        SampleSeries thinned = series;
        thinned.thin_to(std::max(items_in_all / count, fewest_items));
        lines += fmt::format(R"({{"host":{},"process":{},"device":{},"figure":"{}","samples":[)",
                             json_text(host.host), host.process, json_text(device.name), figure);
        for (const auto& [from, to, mean] : thinned.items())
          lines += fmt::format("[{:.2f},{:.2f},{:.6g}],", from, to, mean);
        lines.back() = ']';
        lines += "}\n";
      }
    }
    file.write(lines);
  }
}

std::vector<StoredSeries> stored_samples(const RunFolder& folder, const Attempt& attempt) {
  if (!has_stored_samples(folder, attempt)) return {};
  const std::vector<std::string> hosts = hosts_of(attempt.start);
  const std::set<std::string> used(hosts.begin(), hosts.end());
  std::vector<StoredSeries> all;
  std::ifstream file(sample_file(folder, attempt.start));
  for (std::string line; std::getline(file, line);) {
    auto stored = series_in_line(line, attempt);
    if (!stored || stored->series.items().empty() || !used.contains(stored->host)) continue;
    if (attempt.start.share.gpus.empty() || !is_of_whole_host(stored->figure))
      all.push_back(std::move(*stored));
  }
  return all;
}

bool has_stored_samples(const RunFolder& folder, const Attempt& attempt) {
  std::error_code ignored;
  return attempt.end && !folder.root().empty() &&
         is_regular_file(sample_file(folder, attempt.start), ignored);
}

}  // namespace results
