#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "results/metrics/metric.h"
#include "results/metrics/series/step_series.h"
#include "results/metrics/tally.h"
#include "results/record.h"

namespace results {

// Records values with their times, and thins them out evenly to stay within max_points.
class RateRecorder {
 public:
  static constexpr std::size_t max_points = 400;

  void add(double time, double rate);
  const RateSeries& series() const { return series_; }

 private:
  RateSeries series_;
  double spacing_ = 0;
};

struct SeenLine {
  std::string line;
  std::uint64_t end = 0;    // of the line, in bytes from the start of the stream
  std::uint64_t count = 0;  // of such lines, where they are counted
};

// What one stream gave for one format of a metric.
struct FormatReading {
  Tally tally;
  double latest = 0;
  std::string unit;             // of all its values; empty: the format's
  SeenLine unreadable;          // the last captured text that is no number
  std::uint64_t value_end = 0;  // of the last value's line
  RateRecorder rates;
  RateRecorder counts;                  // how many values had come by each of those times
  std::optional<StepSeries> steps;      // where `steady` watches them
  int earlier_runs = 0;                 // whose values a `new_run` line has dropped
  std::map<std::string, Tally> by_key;  // of a metric with `by`; at most one above max_curve_keys
  std::vector<std::string> keys;        // of those, in the order of their first values
  std::string heading_key;              // for values whose own line has none
  int voided = 0;                       // values that a `voided_by` line has dropped

  bool is_in_section = false;
  std::string section_unit;
  std::optional<double> origin;  // what `since` captured
  bool origin_is_used = false;
  std::optional<double> step;  // of the latest value, where `redrawn` needs it
  std::optional<double> held;  // a value that a later line may still void
};

Tally blank_tally(const Metric& metric, const LineFormat& format,
                  Tally::Slow slow = Tally::Slow::unknown);
// Returns a reading for each of the metric's formats.
std::vector<FormatReading> blank_readings(const Metric& metric, bool is_headline);

// What one process's file gave for one metric.
struct FileReading {
  std::string name;
  std::size_t fingerprint = 0;  // of its content
  std::vector<FormatReading> formats;
  std::string problem;            // completes a sentence that begins with the name
  bool lacks_only_value = false;  // the file itself is sound
  std::size_t old_size = 0;  // the bytes that it held before the trial began, which do not count
};

// What one stream gave for one clue. Both parts are bounded.
struct ClueReading {
  std::map<double, double> by_key;  // under 0 for a clue without a key
  std::set<std::string> distinct;
};

// All that a scanner keeps of one stream.
struct Readings {
  std::vector<std::vector<FormatReading>> formats;  // by metric
  std::vector<std::vector<ClueReading>> clues;      // by metric
  std::vector<std::set<double>> world_sizes;        // by metric
  std::vector<std::optional<SeenLine>> signs;
  std::uint64_t size = 0;
  std::uint64_t last_value_end = 0;
  std::optional<double> first_value_arrival;
  std::optional<double> last_value_arrival;
  std::optional<double> last_arrival;  // of any bytes

  // Returns the reading of the format in which the stream prints this metric, or null.
  const FormatReading* printed(std::size_t metric) const;
};

}  // namespace results
