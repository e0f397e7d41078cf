#include "results/metrics/tally.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace results {
namespace {

constexpr std::size_t max_sampled = 4096;
constexpr std::size_t max_warm_up = 2048;
constexpr double warm_up_factor = 1.2;
// The smallest change that `sweep compare` takes to matter.
constexpr double warm_up_effect = 0.03;

}  // namespace

bool is_average(OverTime over_time) {
  return over_time == OverTime::mean || over_time == OverTime::harmonic ||
         over_time == OverTime::median;
}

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
    case OverTime::min:
      if (index == 0 || std::isnan(value) || value < state_) state_ = value;
      break;
    case OverTime::max:
      if (index == 0 || std::isnan(value) || value > state_) state_ = value;
      break;
    case OverTime::last:
      state_ = value;
      break;
    case OverTime::mean:
    case OverTime::harmonic:
      if (slow_ != Slow::unknown && index < max_warm_up && !std::isnan(value)) {
        first_.push_back(value);
      } else {
        state_ += term(value);
      }
      break;
    case OverTime::median:
      if (std::isnan(value)) state_ = value;
      if (slow_ != Slow::unknown && index < max_warm_up) first_.push_back(value);
      break;
    case OverTime::percentile:
      if (std::isnan(value)) state_ = value;
      break;
  }
  if (!needs_all() && slow_ == Slow::unknown) return;
  if (kept_.size() == (needs_all() ? max_kept : max_sampled)) {
    drop_every_second(kept_);
    keep_every_ *= 2;
  }
  if (index % keep_every_ == 0 && !std::isnan(value)) kept_.push_back(value);
}

std::optional<double> Tally::value() const {
  if (printed_ <= skip_) return {};
  if (std::isnan(state_)) return state_;
  if (over_time_ == OverTime::percentile) return percentile_of(kept_, percentile_);
  return is_average() ? average_without_first(warm_up().count) : state_;
}

std::vector<double> Tally::kept_without_first(std::size_t count) const {
  const auto left_out = (count + keep_every_ - 1) / keep_every_;
  return {kept_.begin() + static_cast<std::ptrdiff_t>(left_out), kept_.end()};
}

double Tally::average_without_first(std::size_t count) const {
  if (over_time_ == OverTime::median) return median_of(kept_without_first(count));
  double sum = state_;
  for (std::size_t i = count; i < first_.size(); ++i) sum += term(first_[i]);
  const auto rest = static_cast<double>(printed_ - skip_ - count);
  return over_time_ == OverTime::harmonic ? rest / sum : sum / rest;
}

Tally::WarmUp Tally::warm_up() const {
  if (first_.size() < 3 || std::isnan(state_)) return {};
  const Bulk settled({kept_.begin() + std::ssize(kept_) / 2, kept_.end()});
  const auto is_slow = [&](double value) {
    return (value < settled.median) == (slow_ == Slow::low) &&
           settled.is_far_from(value, warm_up_factor);
  };
  const std::size_t count = std::ranges::find_if_not(first_, is_slow) - first_.begin();
  if (count == 0 || count + 2 > printed_ - skip_) return {};
  const double with = average_without_first(0);
  if (std::abs(with / average_without_first(count) - 1) <= warm_up_effect) return {};
  return {count, with};
}

std::vector<double> Tally::sample() const { return kept_without_first(warm_up().count); }

}  // namespace results
