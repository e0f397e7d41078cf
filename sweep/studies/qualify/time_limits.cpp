#include "sweep/studies/qualify/time_limits.h"

#include <algorithm>

#include "results/analysis/searches.h"
#include "results/metrics/series/statistics.h"

namespace sweep {
namespace {

constexpr double seconds_of_grace = 30;
constexpr double times_same_hardware = 5;
constexpr double times_other_hardware = 20;
// Alone, a test of the network may have next to nothing to do.
constexpr double seconds_for_unknown_pairs = 300;

// Returns the attempt's time with that of its hooks, since the limit applies to them as well.
double whole_duration(const results::Attempt& attempt) {
  double seconds = attempt.end->seconds;
  for (const auto& process : attempt.end->processes) {
    if (process.ended) seconds = std::max(seconds, *process.ended - attempt.start.time);
  }
  return seconds;
}

}  // namespace

TimeLimits::TimeLimits(const results::Run& run) : survey_(results::survey_of(run)) {
  for (const auto& one : survey_.runs) {
    if (one.has_failed()) continue;
    by_hardware_[survey_.hardware_of(one.team)].seconds.push_back(whole_duration(*one.attempt));
    by_size_[one.team.size()].seconds.push_back(whole_duration(*one.attempt));
  }
  for (const auto& trial : run.start().trials) {
    if (!results::is_pending(run, trial)) continue;
    const auto team = survey_.team_of(trial);
    ++by_hardware_[survey_.hardware_of(team)].pending;
    ++by_size_[team.size()].pending;
  }
  const auto settle = [](Durations& durations) {
    if (durations.seconds.size() >= durations.pending)
      durations.usual = results::median_of(durations.seconds);
  };
  for (auto& entry : by_hardware_) settle(entry.second);
  for (auto& entry : by_size_) settle(entry.second);
}

std::optional<Seconds> TimeLimits::limit_for(const results::Trial& trial) const {
  const auto team = survey_.team_of(trial);
  const auto usual_in = [](const auto& groups, const auto& key) {
    return groups.contains(key) ? groups.at(key).usual : std::nullopt;
  };
  if (const auto like = usual_in(by_hardware_, survey_.hardware_of(team)))
    return Seconds(seconds_of_grace + times_same_hardware * *like);
  if (const auto any = usual_in(by_size_, team.size()))
    return Seconds(seconds_of_grace + times_other_hardware * *any);
  if (const auto alone = usual_in(by_size_, 1))
    return Seconds(seconds_for_unknown_pairs + times_other_hardware * *alone);
  return std::nullopt;
}

}  // namespace sweep
