#include "results/telemetry/symptoms.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

namespace results {
namespace {

constexpr double fewest_seconds_watched = 3;
constexpr double least_share_slowed = 0.2;
constexpr double least_share_capped = 0.5;
// Sound GPUs under full load sit at their power cap, with clocks some way below the highest.
constexpr double capped_against_others = 0.85;
constexpr double capped_against_peak = 0.6;
constexpr double idle_percent = 5;
constexpr double starved_percent = 50;
constexpr double busy_percent = 80;
constexpr double saturated_share = 0.8;
// A port that carries more than this was wrong about its speed.
constexpr double credible_share = 1.1;

struct WatchedDevice {
  const WatchedHost* host = nullptr;
  const DeviceSamples* device = nullptr;

  std::optional<double> mean(const std::string& figure) const {
    return device->mean(figure, host->steps);
  }
  const char* period() const { return host->steps ? "the steps" : "the trial"; }
  bool is_watched_long_enough() const {
    if (host->steps) return host->steps->to - host->steps->from >= fewest_seconds_watched;
    return std::ranges::any_of(device->series, [](const auto& entry) {
      const auto& items = entry.second.items();
      return !items.empty() && items.back().to - items.front().from >= fewest_seconds_watched;
    });
  }
};

struct SeenSymptom {
  double severity = 0;
  std::string evidence;
};

// The means of one figure on all of a trial's GPUs.
class GpuPeers {
 public:
  GpuPeers(const std::vector<WatchedDevice>& devices, const std::string& figure) {
    for (const WatchedDevice& device : devices)
      if (const auto mean = device.mean(figure)) means_.push_back(*mean);
    std::ranges::sort(means_);
  }

  // Returns the median of all but the one that has `own`.
  std::optional<double> beside(double own) const {
    if (means_.size() < 2) return {};
    const std::size_t place = std::ranges::lower_bound(means_, own) - means_.begin();
    const auto other = [&](std::size_t i) { return means_[i < place ? i : i + 1]; };
    const std::size_t count = means_.size() - 1;
    return (other((count - 1) / 2) + other(count / 2)) / 2;
  }

 private:
  std::vector<double> means_;
};

std::optional<SeenSymptom> throttling_of(const WatchedDevice& gpu, const GpuPeers& clocks) {
  const auto throttled = gpu.mean("gpu_throttled");
  if (!throttled) return {};
  const double slowed = gpu.device->slowed.mean(gpu.host->steps).value_or(0);
  const bool is_faulty = slowed >= least_share_slowed;
  const auto clock = gpu.mean("gpu_clock_mhz");
  const auto others = clock ? clocks.beside(*clock) : std::nullopt;
  const double peak = clock ? gpu.device->series.at("gpu_clock_mhz").peak() : 0;
  const bool lags_others = others && *clock < capped_against_others * *others;
  // A clock rests during the start-up, which lowers the mean of a whole trial.
  const bool lags_peak = clock && gpu.host->steps && *clock < capped_against_peak * peak;
  if (!is_faulty && (*throttled < least_share_capped || (!lags_others && !lags_peak))) return {};

  std::string evidence = fmt::format("{} held it back in {:.0f}% of {}",
                                     is_faulty ? gpu.device->slowed_by : "its power cap",
                                     100 * (is_faulty ? slowed : *throttled), gpu.period());
  if (clock) evidence += fmt::format(", at {:.0f} MHz", *clock);
  if (lags_others) {
    evidence += fmt::format(" against {:.0f} MHz on the other GPUs", *others);
  } else if (lags_peak) {
    evidence += fmt::format(" against {:.0f} MHz at its best", peak);
  }
  if (const auto heat = gpu.mean("gpu_temperature_c"); heat && is_faulty)
    evidence += fmt::format(", and at {:.0f} °C", *heat);
  if (const auto power = gpu.mean("gpu_power_w"); power && !is_faulty)
    evidence += fmt::format(", and at {:.0f} W", *power);
  return SeenSymptom{slowed + (others > 0 ? 1 - *clock / *others : 0), evidence};
}

// A GPU that never works is unused, which puts the result in doubt elsewhere.
std::optional<SeenSymptom> starvation_of(const WatchedDevice& gpu, const GpuPeers& utilizations,
                                         bool has_whole_hosts) {
  const auto busy = gpu.mean("gpu_utilization");
  if (!busy || *busy >= starved_percent ||
      gpu.device->series.at("gpu_utilization").peak() < idle_percent)
    return {};
  const auto others = utilizations.beside(*busy);
  // Without the steps' time, only busy neighbours show that it was not the start-up.
  if (!gpu.host->steps && !(others >= busy_percent)) return {};
  std::string evidence = fmt::format("it was busy for {:.0f}% of {}", *busy, gpu.period());
  if (others >= starved_percent)
    evidence += fmt::format(", against {:.0f}% on the other GPUs", *others);
  for (const DeviceSamples& device : gpu.host->samples->devices) {
    if (const auto cpu = device.mean("cpu_utilization", gpu.host->steps); cpu && has_whole_hosts)
      evidence += fmt::format(", while the host's CPUs were {:.0f}% busy", *cpu);
  }
  return SeenSymptom{-*busy, evidence};
}

std::optional<SeenSymptom> saturation_of(const WatchedDevice& port) {
  const DeviceSamples& device = *port.device;
  std::optional<SeenSymptom> worst;
  for (const auto& [figure, series] : device.series) {
    const bool is_sent = figure.ends_with("_tx_mb_s");
    const bool is_shaped = is_sent && device.shaped_mb_s &&
                           (!device.speed_mb_s || device.shaped_mb_s < device.speed_mb_s);
    const auto limit = is_shaped ? device.shaped_mb_s : device.speed_mb_s;
    const auto rate = port.mean(figure);
    if (!limit || !rate) continue;
    const double share = *rate / *limit;
    if (share < saturated_share || share > credible_share || (worst && worst->severity > share))
      continue;
    const double mbit = 8 * *limit;
    worst = {share,
             fmt::format("it {} {:.1f} MB/s during {}, which is {:.0f}% of {} {:g} {}bit/s{}",
                         is_sent ? "sent" : "received", *rate, port.period(), 100 * share,
                         is_shaped ? "the" : "its", mbit < 1000 ? mbit : mbit / 1000,
                         mbit < 1000 ? "M" : "G", is_shaped ? " that tc allows it" : "")};
  }
  return worst;
}

void add_worst(const char* kind, const std::vector<WatchedDevice>& devices,
               const std::function<std::optional<SeenSymptom>(const WatchedDevice&)>& sign_of,
               std::vector<Symptom>& symptoms) {
  constexpr std::size_t most = 4;
  std::multimap<double, Symptom, std::greater<>> found;
  for (const WatchedDevice& each : devices) {
    if (const auto sign = sign_of(each)) {
      found.emplace(sign->severity,
                    Symptom{kind, each.host->samples->host, each.device->name, sign->evidence});
    }
  }
  std::size_t named = 0;
  for (auto& [severity, symptom] : found) {
    symptom.others = static_cast<int>(found.size() - ++named);
    symptoms.push_back(std::move(symptom));
    if (named == most) break;
  }
}

}  // namespace

std::vector<Symptom> find_symptoms(const std::vector<WatchedHost>& hosts, bool has_whole_hosts) {
  std::vector<WatchedDevice> devices;
  for (const WatchedHost& host : hosts) {
    for (const DeviceSamples& device : host.samples->devices) {
      if (const WatchedDevice watched{&host, &device}; watched.is_watched_long_enough())
        devices.push_back(watched);
    }
  }
  const GpuPeers clocks(devices, "gpu_clock_mhz");
  const GpuPeers utilizations(devices, "gpu_utilization");
  std::vector<Symptom> symptoms;
  add_worst(
      "throttled", devices, [&](auto& gpu) { return throttling_of(gpu, clocks); }, symptoms);
  add_worst(
      "starved", devices,
      [&](auto& gpu) { return starvation_of(gpu, utilizations, has_whole_hosts); }, symptoms);
  if (has_whole_hosts) add_worst("saturated", devices, saturation_of, symptoms);
  return symptoms;
}

}  // namespace results
