#include "results/metrics/series/step_series.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "results/metrics/series/statistics.h"

namespace results {
namespace {

// The next look comes when the series has grown by this part of itself.
constexpr std::uint64_t growth_between_looks = 16;

// For too few steps to find a level: those at the start that are far from the later half go.
double mean_without_odd_start(const std::vector<Stretch>& all) {
  constexpr double warm_up_factor = 1.05;
  std::vector<double> means;
  means.reserve(all.size());
  for (const Stretch& stretch : all) means.push_back(stretch.sum / stretch.weight);
  const std::size_t half = all.size() / 2;
  const Bulk late({means.begin() + static_cast<std::ptrdiff_t>(half), means.end()});
  std::size_t first = 0;
  while (first + 1 < all.size() && late.is_far_from(means[first], warm_up_factor)) ++first;
  Stretch total;
  for (const Stretch& stretch : std::span(all).subspan(first))
    total = {total.weight + stretch.weight, total.sum + stretch.sum};
  return total.sum / total.weight;
}

}  // namespace

void StepSeries::Stretches::add(Stretch more, bool starts_step, Centre centre) {
  if (!all_.empty() && (!starts_step || steps_in_last_ < steps_each_)) {
    join(all_.back(), more, centre);
    if (starts_step) ++steps_in_last_;
    return;
  }
  if (all_.size() == max_stretches) {
    for (std::size_t i = 0; i < max_stretches / 2; ++i) {
      all_[i] = all_[2 * i];
      join(all_[i], all_[2 * i + 1], centre);
    }
    all_.resize(max_stretches / 2);
    steps_each_ *= 2;
  }
  all_.push_back(more);
  steps_in_last_ = 1;
}

// For a median, one value stands for the stretch. It is drawn, as any fixed choice could fall in
// step with a pattern in the series.
void StepSeries::Stretches::join(Stretch& stretch, Stretch more, Centre centre) {
  const double weight = stretch.weight + more.weight;
  if (centre == Centre::median) {
    const bool takes_new = std::uniform_real_distribution(0.0, weight)(random_) < more.weight;
    const Stretch drawn = takes_new ? more : stretch;
    stretch = {weight, drawn.sum / drawn.weight * weight};
  } else {
    stretch = {weight, stretch.sum + more.sum};
  }
}

void StepSeries::add(const Value& value) {
  const bool is_new_step = starts_step(value.step);
  shares_steps_ = shares_steps_ || !is_new_step;
  const bool is_skipped = ++values_ <= static_cast<std::uint64_t>(kind_.skip);
  const bool is_harmonic = kind_.average == Average::harmonic;
  if (!std::isfinite(value.number) || (is_harmonic && value.number <= 0)) {
    // A running mean may be 0 or inf before it has timed a step.
    has_invalid_value_ =
        has_invalid_value_ || (!is_skipped && (!kind_.is_running_mean || steps_ > 0));
    return;
  }
  if (has_invalid_value_) return;
  const double term = is_harmonic ? 1 / value.number : value.number;
  const std::optional<Stretch> undone =
      is_new_step ? undo_running_mean(term, value.step) : std::nullopt;
  if (is_skipped || (kind_.is_running_mean && !undone)) return;

  if (undone) undone_.add(*undone, true, Centre::mean);
  if (!kind_.is_running_mean) printed_.add({1, term}, is_new_step, centre());
  rounding_ = value.number == 0 ? 0 : value.rounding / std::abs(value.number);
  if (!is_new_step || ++steps_ < next_look_) return;
  next_look_ = steps_ + std::max<std::uint64_t>(1, steps_ / growth_between_looks);
  latest_ = estimate();
  if (is_settled()) settled_ = latest_;
}

std::optional<double> StepSeries::average_so_far() const {
  if (has_invalid_value_) return NAN;
  if (const auto level = estimate()) return level->value;
  const auto& all = (kind_.is_running_mean ? undone_ : printed_).all();
  if (all.empty()) return {};
  const double mean = mean_without_odd_start(all);
  return kind_.average == Average::harmonic ? 1 / mean : mean;
}

// The lines of one step's ranks are one sample, not several.
bool StepSeries::starts_step(std::optional<double> step) {
  if (!step) return values_ % ranks_ == 0;
  if (!first_step_) first_step_ = step;
  const std::optional<double> before = std::exchange(last_step_, step);
  repeats_steps_ = repeats_steps_ || (before && *step <= *before);
  return step != before;
}

// What the steps since the line before have added. Nothing for a rank that lags behind.
std::optional<Stretch> StepSeries::undo_running_mean(double mean, std::optional<double> step) {
  double count = running_total_.weight + 1;
  if (step && kind_.is_running_mean) {
    count = *first_step_ == 0 ? *step + 1 : *step;
    const bool starts_epoch = *step <= *first_step_ || count < running_total_.weight / 2;
    if (starts_epoch) running_total_ = {};
    if (count <= running_total_.weight) return {};
  }
  const Stretch before = std::exchange(running_total_, {count, count * mean});
  return Stretch{count - before.weight, count * mean - before.sum};
}

std::optional<StepSeries::Estimate> StepSeries::estimate() const {
  // A look comes with a step's first line, when the other ranks have yet to print theirs.
  const auto whole_steps = [&](const Stretches& stretches) {
    return std::span(stretches.all()).first(stretches.all().size() - (shares_steps_ ? 1 : 0));
  };
  std::optional<Level> level = kind_.is_running_mean ? level_of(undone_.all(), Centre::mean)
                                                     : level_of(whole_steps(printed_), centre());
  if (!level) return {};
  if (kind_.is_running_mean) {
    // The two running means at the window's ends are rounded, and each counts all steps before it.
    level->error += rounding_ * (2 - level->window_share) / level->window_share;
  } else if (level->is_smooth) {
    // Nothing says that these are no running means, so the interval must hold in either case.
    const std::optional<Level> undone = level_of(undone_.all(), Centre::mean, level->warm_up + 1);
    if (!undone) return {};
    const double apart = undone->value == level->value ? 0 : undone->value / level->value - 1;
    level->error = std::max(level->error, undone->error + std::abs(apart));
  }
  if (kind_.average != Average::harmonic)
    return Estimate{level->value, level->error, level->with_warm_up};
  if (level->value <= 0) return {};
  return Estimate{1 / level->value, level->error, 1 / level->with_warm_up};
}

}  // namespace results
