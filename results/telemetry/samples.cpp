#include "results/telemetry/samples.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

namespace results {
namespace {

using SampleItem = SampleSeries::Item;

// Equal values give exactly that value.
struct WeightedMean {
  double mean = 0;
  double weight = 0;

  void add(const SampleItem& item) {
    const double seconds = item.to - item.from;
    weight += seconds;
    mean += (item.mean - mean) * (seconds / weight);
  }
};

SampleItem joined_samples(const SampleItem& first, const SampleItem& second) {
  WeightedMean both;
  both.add(first);
  both.add(second);
  return {first.from, second.to, both.mean};
}

}  // namespace

void SampleSeries::add(double from, double to, std::optional<double> value) {
  constexpr double latest = 1e9;
  if (!value || !(from >= 0 && from < latest && to >= 0 && to < latest)) return;
  SampleItem item{static_cast<float>(from), static_cast<float>(to), *value};
  if (!items_.empty()) item.from = std::max(item.from, items_.back().to);
  if (item.to <= item.from) return;
  ++samples_;
  peak_ = std::max(peak_, *value);
  if (!items_.empty() && samples_in_last_ < samples_each_) {
    items_.back() = joined_samples(items_.back(), item);
    ++samples_in_last_;
    return;
  }
  thin_to(max_items - 1);
  items_.push_back(item);
  samples_in_last_ = 1;
}

void SampleSeries::thin_to(std::size_t count) {
  while (items_.size() > std::max<std::size_t>(count, 1)) {
    for (std::size_t i = 0; i < items_.size(); i += 2)
      items_[i / 2] = i + 1 < items_.size() ? joined_samples(items_[i], items_[i + 1]) : items_[i];
    items_.resize((items_.size() + 1) / 2);
    samples_each_ *= 2;
  }
}

std::optional<double> SampleSeries::mean(const std::optional<TimeSpan>& span) const {
  // A short span may hold no whole sample of the counters, which are read every two seconds.
  constexpr double longest_sample = 2.5;
  WeightedMean inside;
  WeightedMean mostly_inside;
  for (const Item& item : items_) {
    const double middle = (item.from + item.to) / 2;
    if (!span || (item.from >= span->from && item.to <= span->to)) {
      inside.add(item);
    } else if (middle >= span->from && middle <= span->to &&
               item.to - item.from <= longest_sample) {
      mostly_inside.add(item);
    }
  }
  if (inside.weight > 0) return inside.mean;
  return mostly_inside.weight > 0 ? std::optional(mostly_inside.mean) : std::nullopt;
}

std::optional<double> DeviceSamples::mean(const std::string& figure,
                                          const std::optional<TimeSpan>& span) const {
  const auto found = series.find(figure);
  if (found == series.end()) return {};
  // A GPU's first sample is taken as the trial starts, so alone it says nothing about the trial.
  if (!is_of_whole_host(figure) && found->second.samples() < 2) return {};
  return found->second.mean(span);
}

MetricValues HostSamples::values(const std::optional<TimeSpan>& span) const {
  std::map<std::string, std::vector<double>> means;
  std::set<std::string> incomplete;  // the power of some GPUs would pass for that of all
  for (const DeviceSamples& device : devices) {
    for (const auto& [figure, series] : device.series) {
      if (const auto mean = device.mean(figure, span)) {
        means[figure].push_back(*mean);
      } else if (!is_of_whole_host(figure)) {
        incomplete.insert(figure);
      }
    }
  }
  MetricValues all = counts;
  for (const auto& [figure, each] : means) {
    if (incomplete.contains(figure) || figure == "gpu_memory_mib") continue;
    double sum = 0;
    for (const double mean : each) sum += mean;
    const bool is_sum = figure == "gpu_power_w" || figure.ends_with("_mb_s");
    all[figure] = is_sum ? sum : sum / static_cast<double>(each.size());
  }
  return all;
}

std::string_view figure_title(std::string_view figure) {
  using Title = std::pair<std::string_view, std::string_view>;
  constexpr auto titles = std::to_array<Title>({{"gpu_utilization", "busy (%)"},
                                                {"gpu_memory_mib", "memory (MiB)"},
                                                {"gpu_power_w", "power (W)"},
                                                {"gpu_clock_mhz", "clock (MHz)"},
                                                {"gpu_temperature_c", "temperature (C)"},
                                                {"gpu_throttled", "throttled (share)"},
                                                {"cpu_utilization", "busy (%)"},
                                                {"net_rx_mb_s", "received (MB/s)"},
                                                {"net_tx_mb_s", "sent (MB/s)"},
                                                {"ib_rx_mb_s", "received (MB/s)"},
                                                {"ib_tx_mb_s", "sent (MB/s)"}});
  for (const auto& [name, title] : titles)
    if (name == figure) return title;
  return figure;
}

}  // namespace results
