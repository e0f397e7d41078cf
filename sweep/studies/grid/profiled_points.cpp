#include "sweep/studies/grid/profiled_points.h"

#include <algorithm>

#include "results/analysis/summary.h"
#include "sweep/driver/schedule.h"
#include "sweep/plan/profiling.h"

namespace sweep {

std::vector<results::Trial> profiled_trials_due(const Experiment& experiment,
                                                const results::Run& run,
                                                const std::unordered_set<std::string>& postponed) {
  if (!experiment.profile) return {};
  const bool wants_only_answers =
      !run.start().searched.empty() && experiment.profile->where.text.empty();
  const auto summary = results::summarize(run);
  std::vector<results::Trial> points;
  for (const auto& point : summary.points) {
    if (point.succeeded == 0 || postponed.contains(point.first->id)) continue;
    if (point.is_largest || !wants_only_answers) points.push_back(*point.first);
  }
  auto due = profiled_trials_of(experiment, points);
  std::erase_if(due, [&](const auto& trial) { return run.find_trial(trial.id) != nullptr; });
  return due;
}

std::vector<results::Trial> profiled_trials_kept(const Experiment& experiment,
                                                 const results::Run& earlier) {
  std::unordered_set<std::string> wanted;
  if (!earlier.start().profiled_trials.empty()) {
    for (const auto& trial : profiled_trials_of(experiment, earlier.start().trials))
      wanted.insert(trial.id);
  }
  std::vector<results::Trial> kept;
  for (const auto& trial : earlier.start().profiled_trials) {
    const auto* last = earlier.last_attempt(trial.id);
    if (is_finished(last) || (last != nullptr && !last->end)) kept.push_back(trial);
  }
  // Reports show a point's last one.
  std::ranges::stable_sort(kept, {}, [&](const auto& trial) { return wanted.contains(trial.id); });
  return kept;
}

std::optional<Seconds> profiled_time_limit(const Experiment& experiment, const results::Run& run,
                                           const results::Trial& trial) {
  if (!trial.profiled || (!experiment.steady && !experiment.duration) || !experiment.profile)
    return std::nullopt;
  constexpr Seconds time_to_write(300);
  const auto window = experiment.profile->after_time.value_or(Seconds(0)) +
                      experiment.profile->duration.value_or(Seconds(0));
  for (const auto& measured : run.start().trials) {
    if (measured.parameters != trial.parameters) continue;
    const auto* last = run.last_attempt(measured.id);
    if (last != nullptr && last->end && (last->end->stopped_early || last->end->timed))
      return 3 * Seconds(last->end->seconds) + window + time_to_write;
  }
  return std::nullopt;
}

}  // namespace sweep
