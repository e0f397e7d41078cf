#include "results/metrics/readings.h"

namespace results {

void RateRecorder::add(double time, double rate) {
  // The newest point is provisional: it gives way until it lies far enough from the one before.
  const std::size_t size = series_.size();
  if ((size > 0 && series_.back().first == time) ||
      (size > 1 && series_.back().first - series_[size - 2].first < spacing_))
    series_.pop_back();
  if (series_.size() == max_points) {
    drop_every_second(series_);
    spacing_ = (time - series_.front().first) / static_cast<double>(series_.size());
  }
  series_.emplace_back(time, rate);
}

Tally blank_tally(const Metric& metric, const LineFormat& format, Tally::Slow slow) {
  return {format.over_time.value_or(metric.over_time), format.skip.value_or(metric.skip), slow,
          format.over_time ? format.percentile : metric.percentile};
}

std::vector<FormatReading> blank_readings(const Metric& metric, bool is_headline) {
  const bool is_speed = metric.is_speed(is_headline);
  const Tally::Slow slow = metric.lower_is_better ? Tally::Slow::high : Tally::Slow::low;
  std::vector<FormatReading> readings;
  for (const LineFormat& format : metric.formats) {
    const bool has_steps = is_speed && !metric.is_running_mean_in(format);
    readings.push_back(
        {.tally = blank_tally(metric, format, has_steps ? slow : Tally::Slow::unknown),
         .is_in_section = format.after.empty()});
  }
  return readings;
}

const FormatReading* Readings::printed(std::size_t metric) const {
  for (const FormatReading& reading : formats[metric])
    if (reading.tally.printed() > 0) return &reading;
  return nullptr;
}

}  // namespace results
