#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "results/record.h"

// What a host's sampler saw over time. Times are seconds since that sampler began.
namespace results {

// One quantity over time. When there are too many samples, neighbours merge into their mean.
class SampleSeries {
 public:
  static constexpr std::size_t max_items = 256;

  struct Item {
    float from = 0;
    float to = 0;
    double mean = 0;
  };

  // Leaves out a sample that has no value or covers no time.
  void add(double from, double to, std::optional<double> value);
  // Merges neighbours until at most `count` items are left, but never fewer than one.
  void thin_to(std::size_t count);

  const std::vector<Item>& items() const { return items_; }
  std::uint64_t samples() const { return samples_; }
  double peak() const { return peak_; }
  // Returns the mean over that time, or over all. It is absent where no sample lies within it.
  std::optional<double> mean(const std::optional<TimeSpan>& span) const;

 private:
  std::vector<Item> items_;
  std::uint64_t samples_ = 0;
  std::uint64_t samples_each_ = 1;
  std::uint64_t samples_in_last_ = 0;
  double peak_ = 0;
};

// A GPU, a port, or all the CPUs.
struct DeviceSamples {
  std::string name;
  std::map<std::string, SampleSeries> series;  // by the name of the figure, such as gpu_power_w
  SampleSeries slowed;                         // 1 where a GPU was throttled by a fault
  std::string slowed_by;
  std::optional<double> speed_mb_s;   // what a port can carry in each direction
  std::optional<double> shaped_mb_s;  // what traffic shaping lets it send

  // Is absent for a figure that the device lacks.
  std::optional<double> mean(const std::string& figure, const std::optional<TimeSpan>& span) const;
};

struct HostSamples {
  std::size_t process = 0;  // its sampler, as an index into AttemptStart::processes
  std::string host;
  std::vector<DeviceSamples> devices;
  MetricValues counts;  // the figures that are no means, and always cover the whole trial

  // Returns the counts and the means over that time, or over all. docs/telemetry.md lists them.
  // What was not measured is absent.
  MetricValues values(const std::optional<TimeSpan>& span = {}) const;
};

// Returns a short title in ASCII with the unit, such as "power (W)".
std::string_view figure_title(std::string_view figure);
// Says whether a figure is of the whole host, so that a trial on a part of it cannot claim it.
inline bool is_of_whole_host(std::string_view figure) { return !figure.starts_with("gpu"); }

}  // namespace results
