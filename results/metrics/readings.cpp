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

const FormatReading* Readings::printed(std::size_t metric) const {
  for (const FormatReading& reading : formats[metric])
    if (reading.tally.printed() > 0) return &reading;
  return nullptr;
}

}  // namespace results
