#include "sweep/session/step_clock.h"

#include <algorithm>

namespace sweep {

bool StepClock::observe(const results::StepProgress& progress, double now) {
  const bool has_news = progress.values != progress_.values;
  if (!has_steps()) first_arrival_ = last_arrival_ = now;
  progress_ = progress;
  if (!has_news) return false;
  longest_pause_ = std::max(longest_pause_, now - last_arrival_);
  last_arrival_ = now;
  return true;
}

bool StepClock::is_steady(double now) const {
  constexpr double time_between_polls = 1;
  return has_steps() && progress_.is_settled && last_arrival_ - first_arrival_ >= after_ &&
         now - last_arrival_ <= 2 * std::max(longest_pause_, time_between_polls);
}

}  // namespace sweep
