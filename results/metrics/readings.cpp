#include "results/metrics/readings.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace results {
namespace {

template <typename Item>
void drop_every_second(std::vector<Item>& items) {
  for (std::size_t i = 0; 2 * i < items.size(); ++i) items[i] = items[2 * i];
  items.resize((items.size() + 1) / 2);
}

}  // namespace

void Tally::add(double value) {
  if (++printed_ <= skip_) return;
  const std::uint64_t index = printed_ - skip_ - 1;
  if (!std::isfinite(value) || (over_time_ == OverTime::harmonic && value <= 0))
    value = std::numeric_limits<double>::quiet_NaN();

  // A NaN stays in every state that rests on all values.
  switch (over_time_) {
    case OverTime::first:
      if (index == 0) state_ = value;
      break;
    case OverTime::last:
      state_ = value;
      break;
    case OverTime::min:
      if (index == 0 || std::isnan(value) || value < state_) state_ = value;
      break;
    case OverTime::max:
      if (index == 0 || std::isnan(value) || value > state_) state_ = value;
      break;
    case OverTime::mean:
      state_ += value;
      break;
    case OverTime::harmonic:
      state_ += 1 / value;
      break;
    case OverTime::median:
      if (std::isnan(value)) state_ = value;
      if (kept_.size() == max_kept) {
        drop_every_second(kept_);
        keep_every_ *= 2;
      }
      if (index % keep_every_ == 0) kept_.push_back(value);
      break;
  }
}

std::optional<double> Tally::value() const {
  if (printed_ <= skip_) return {};
  const auto count = static_cast<double>(printed_ - skip_);
  if (std::isnan(state_)) return state_;
  if (over_time_ == OverTime::mean) return state_ / count;
  if (over_time_ == OverTime::harmonic) return count / state_;
  if (over_time_ == OverTime::median) return median_of(kept_);
  return state_;
}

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

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

}  // namespace results
