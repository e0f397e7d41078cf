#include "results/telemetry/telemetry.h"

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <charconv>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>

#include "results/metrics/lines/line_reader.h"
#include "results/metrics/lines/number.h"
#include "results/store/old_samplers.h"
#include "results/text.h"

namespace results {
namespace {

constexpr std::size_t max_sampled_devices = 256;

using SampleFields = std::vector<std::string>;

SampleFields sample_fields(std::string_view line, const char* separator) {
  SampleFields fields;
  boost::split(fields, line, boost::is_any_of(separator), boost::token_compress_on);
  for (std::string& field : fields) boost::trim(field);
  std::erase(fields, "");
  return fields;
}

// Nothing for [N/A], [Not Supported] and whatever else is no amount.
std::optional<double> sampled_amount(std::string_view field) {
  constexpr double beyond_any_counter = 1e20;
  const std::optional<double> value = parse_printed_number(field);
  return value && *value >= 0 && *value < beyond_any_counter ? value : std::nullopt;
}

std::optional<std::uint64_t> sampled_bits(std::string_view mask) {
  std::uint64_t bits = 0;
  if (!mask.starts_with("0x") ||
      std::from_chars(mask.data() + 2, mask.data() + mask.size(), bits, 16).ec != std::errc())
    return {};
  return bits;
}

// Reads a rate such as 8Mbit, and returns it in MB/s.
std::optional<double> sampled_speed(std::string_view text) {
  for (const auto& [unit, bits] : {std::pair<std::string_view, double>("Tbit", 1e12),
                                   {"Gbit", 1e9},
                                   {"Mbit", 1e6},
                                   {"Kbit", 1e3}}) {
    if (!text.ends_with(unit)) continue;
    const auto amount = sampled_amount(text.substr(0, text.size() - unit.size()));
    if (amount > 0) return *amount * bits / 8e6;
  }
  return {};
}

std::string sampled_name(const std::string& field) { return printable(field.substr(0, 64)); }

struct GpuSamples {
  DeviceSamples device;
  double next = 0;  // the earliest time of its next sample
  std::uint64_t at_rest_samples = 0;
  double busy_samples = 0;

  const SampleSeries& utilization() const { return device.series.at("gpu_utilization"); }
  const SampleSeries& memory() const { return device.series.at("gpu_memory_mib"); }
  bool is_idle() const { return utilization().samples() >= 2 && utilization().peak() < 5; }
  // A CUDA context alone takes more memory than this.
  bool is_unused() const {
    if (!is_idle() || memory().samples() < 2 || memory().peak() >= 100) return false;
    const std::uint64_t count = utilization().samples();
    return count >= 60 || (count >= 4 && at_rest_samples == count);
  }
};

// Two counters that are read together.
struct CounterPair {
  double time = 0;
  double first = 0;
  double second = 0;
};

// Returns how far all three rose since `last`. A fall is a reset, and gives nothing.
std::optional<CounterPair> rise_to(const CounterPair& now, std::optional<CounterPair>& last) {
  const std::optional<CounterPair> before = std::exchange(last, now);
  if (!before || now.time - before->time < 1e-3 || now.first < before->first ||
      now.second < before->second)
    return {};
  return CounterPair{now.time - before->time, now.first - before->first,
                     now.second - before->second};
}

struct PortSamples {
  DeviceSamples device;
  std::optional<CounterPair> last;
};

}  // namespace

struct TelemetryReader::State {
  LineReader reader;
  std::map<std::string, GpuSamples> gpus;
  std::map<std::string, PortSamples> ports;
  // The sampler says which bits of a GPU's reasons for lower clocks mean what.
  std::uint64_t resting_bits = 0;
  std::uint64_t throttled_bits = 0;
  std::vector<std::pair<std::uint64_t, std::string>> slowdowns;
  std::optional<double> first_uptime;
  double now = 0;
  DeviceSamples cpus{.name = "CPU"};
  std::optional<CounterPair> last_ticks;

  void read(std::string_view line) {
    if (line.starts_with("GPU-")) return read_gpu(sample_fields(line, ","));
    const SampleFields fields = sample_fields(line, " ");
    if (fields.size() < 2) return;
    const std::string& kind = fields[0];
    if (kind == "time") read_time(fields);
    if (kind == "resting") resting_bits = sampled_bits(fields[1]).value_or(0);
    if (kind == "throttled") throttled_bits = sampled_bits(fields[1]).value_or(0);
    if (fields.size() >= 9 && kind == "cpu") read_cpu(fields);
    if (fields.size() >= 3 && kind == "slowdown") read_slowdown(fields);
    if (ports.size() >= max_sampled_devices && !ports.contains(fields[1])) return;
    if (fields.size() == 4 && (kind == "net" || kind == "ib")) read_port(fields);
    if (fields.size() == 3 && (kind == "speed" || kind == "shaped")) {
      DeviceSamples& port = port_named(fields[1]).device;
      (kind == "speed" ? port.speed_mb_s : port.shaped_mb_s) = sampled_speed(fields[2]);
    }
  }

  void read_time(const SampleFields& fields) {
    const std::optional<double> uptime = sampled_amount(fields[1]);
    if (!uptime) return;
    if (!first_uptime) first_uptime = uptime;
    now = std::max(now, *uptime - *first_uptime);
  }

  void read_slowdown(const SampleFields& fields) {
    const auto bits = sampled_bits(fields[1]);
    if (!bits || slowdowns.size() >= 64) return;
    slowdowns.emplace_back(
        *bits, sampled_name(boost::join(SampleFields(fields.begin() + 2, fields.end()), " ")));
  }

  // The sampler of version 0.3 prints six fields, and a resumed run may still meet it.
  void read_gpu(const SampleFields& fields) {
    if (fields.size() != 6 && fields.size() != 8) return;
    const std::string uuid = sampled_name(fields[0]);
    if (gpus.size() >= max_sampled_devices && !gpus.contains(uuid)) return;
    GpuSamples& gpu = gpus[uuid];
    gpu.device.name = fields.size() == 8 ? "GPU " + sampled_name(fields[6]) : uuid;
    // These lines have no time. They come once a second, between lines that do.
    const double from = std::max(now, gpu.next);
    gpu.next = from + 1;
    const auto add = [&](const char* figure, std::optional<double> value) {
      gpu.device.series[figure].add(from, gpu.next, value);
    };
    add("gpu_utilization", sampled_amount(fields[1]));
    add("gpu_memory_mib", sampled_amount(fields[2]));
    add("gpu_power_w", sampled_amount(fields[3]));
    add("gpu_clock_mhz", sampled_amount(fields[4]));
    if (fields.size() == 8) add("gpu_temperature_c", sampled_amount(fields[7]));
    gpu.busy_samples += sampled_amount(fields[1]) >= 20 ? 1 : 0;

    const auto reasons = sampled_bits(fields[5]);
    if (!reasons) return add("gpu_throttled", std::nullopt);
    add("gpu_throttled", (*reasons & throttled_bits) != 0 ? 1 : 0);
    gpu.at_rest_samples += (*reasons & resting_bits) != 0 ? 1 : 0;
    const auto fault = std::ranges::find_if(
        slowdowns, [&](const auto& slowdown) { return (*reasons & slowdown.first) != 0; });
    gpu.device.slowed.add(from, gpu.next, fault != slowdowns.end() ? 1 : 0);
    if (fault != slowdowns.end()) gpu.device.slowed_by = fault->second;
  }

  // user nice system idle iowait irq softirq steal; the guest times that follow are part of user.
  void read_cpu(const SampleFields& fields) {
    double busy = 0;
    double idle = 0;
    for (std::size_t index = 1; index <= 8; ++index) {
      const std::optional<double> ticks = sampled_amount(fields[index]);
      if (!ticks) return;
      (index == 4 || index == 5 ? idle : busy) += *ticks;
    }
    // The time spent waiting for I/O may fall, which is no reset.
    if (last_ticks) idle = std::max(idle, last_ticks->second);
    const auto rise = rise_to({now, busy, idle}, last_ticks);
    if (!rise || rise->first + rise->second <= 0) return;
    cpus.series["cpu_utilization"].add(now - rise->time, now,
                                       100 * rise->first / (rise->first + rise->second));
  }

  PortSamples& port_named(const std::string& field) {
    const std::string name = sampled_name(field);
    PortSamples& port = ports[name];
    port.device.name = name;
    return port;
  }

  void read_port(const SampleFields& fields) {
    const bool is_rdma = fields[0] == "ib";
    const auto received = sampled_amount(fields[2]);
    const auto sent = sampled_amount(fields[3]);
    // An adapter without extended counters stops counting at 32 bits.
    constexpr double stuck = 4294967295;
    if (!received || !sent || (is_rdma && (received == stuck || sent == stuck))) return;
    PortSamples& port = port_named(fields[1]);
    const auto rise = rise_to({now, *received, *sent}, port.last);
    if (!rise) return;
    const double bytes_each = is_rdma ? 4 : 1;  // InfiniBand counts in words of four bytes
    for (const auto& [figure, count] :
         {std::pair("_rx_mb_s", rise->first), {"_tx_mb_s", rise->second}}) {
      port.device.series[fields[0] + figure].add(now - rise->time, now,
                                                 bytes_each * count / 1e6 / rise->time);
    }
  }
};

TelemetryReader::TelemetryReader() : state_(std::make_unique<State>()) {
  feed(lines_that_old_samplers_lack);
}
TelemetryReader::~TelemetryReader() = default;

void TelemetryReader::feed(std::string_view bytes) {
  state_->reader.feed(bytes, [&](std::string_view lines) {
    while (!lines.empty()) state_->read(take_line(lines));
  });
}

HostSamples TelemetryReader::samples() const {
  HostSamples host;
  MetricValues& counts = host.counts;
  bool knows_all_memory = true;
  for (const auto& [uuid, gpu] : state_->gpus) {
    host.devices.push_back(gpu.device);
    knows_all_memory = knows_all_memory && gpu.memory().samples() >= 2;
    counts["gpu_memory_mib"] = std::max(counts["gpu_memory_mib"], gpu.memory().peak());
    if (gpu.is_idle()) ++counts["gpus_idle"];
    if (gpu.is_unused()) ++counts["gpus_unused"];
    if (gpu.utilization().samples() >= 2 && gpu.busy_samples > 0)
      counts["gpu_busy_seconds"] = std::max(counts["gpu_busy_seconds"], gpu.busy_samples);
  }
  if (!knows_all_memory) counts.erase("gpu_memory_mib");
  std::ranges::sort(host.devices, {}, &DeviceSamples::name);
  if (!state_->cpus.series.empty()) host.devices.push_back(state_->cpus);
  for (const auto& [name, port] : state_->ports)
    if (!port.device.series.empty()) host.devices.push_back(port.device);
  return host;
}

}  // namespace results
