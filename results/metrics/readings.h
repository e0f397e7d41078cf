#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "results/metrics/metric.h"
#include "results/metrics/steady/step_series.h"
#include "results/record.h"

namespace results {

// Reduces a run of values to one, in bounded memory.
class Tally {
 public:
  // Of more values, the median is that of an evenly spaced sample.
  static constexpr std::size_t max_kept = std::size_t{1} << 18;

  Tally(OverTime over_time, int skip) : over_time_(over_time), skip_(skip) {}

  void add(double value);
  std::uint64_t printed() const { return printed_; }
  // Absent where all were skipped; NaN where they give no number.
  std::optional<double> value() const;
  bool is_estimate() const { return keep_every_ > 1; }

 private:
  OverTime over_time_;
  std::uint64_t skip_;
  std::uint64_t printed_ = 0;
  double state_ = 0;
  std::vector<double> kept_;
  std::uint64_t keep_every_ = 1;
};

// Dated values, thinned out evenly as they grow.
class RateRecorder {
 public:
  static constexpr std::size_t max_points = 400;

  void add(double time, double rate);
  const RateSeries& series() const { return series_; }

 private:
  RateSeries series_;
  double spacing_ = 0;
};

struct Sighting {
  std::string line;
  std::uint64_t end = 0;  // of the line, in bytes from the start of the stream
};

// What one stream gave for one format of a metric.
struct FormatReading {
  Tally tally;
  double latest = 0;
  std::string unit;
  Sighting unreadable;          // the last captured text that is no number
  std::uint64_t value_end = 0;  // of the last value's line
  RateRecorder rates;
  std::optional<StepSeries> steps;  // where `steady` watches them

  bool is_in_section = false;
  std::string section_unit;
  std::optional<double> origin;  // what `since` captured
  bool origin_is_used = false;
};

// All that is kept of one stream.
struct Readings {
  std::vector<std::vector<FormatReading>> formats;  // by metric
  std::vector<std::optional<Sighting>> signs;
  std::uint64_t size = 0;
  std::uint64_t last_value_end = 0;

  // The format in which the stream prints this metric, or null.
  const FormatReading* printed(std::size_t metric) const;
};

double median_of(std::vector<double> values);

}  // namespace results
