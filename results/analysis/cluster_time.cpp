#include "results/analysis/cluster_time.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "results/text.h"

namespace results {
namespace {

// Returns the span from the first start of a main process to the last end of one. It is empty if
// either is unknown.
Interval span_of_main_processes(const Attempt& attempt) {
  Interval span{HUGE_VAL, -HUGE_VAL};
  const auto& outcomes = attempt.end->processes;
  for (std::size_t i = 0; i < std::min(outcomes.size(), attempt.start.processes.size()); ++i) {
    if (attempt.start.processes[i].kind != ProcessKind::main) continue;
    span = {std::min(span.low, outcomes[i].started.value_or(HUGE_VAL)),
            std::max(span.high, outcomes[i].ended.value_or(-HUGE_VAL))};
  }
  return span;
}

double seconds_measuring(const Attempt& attempt) {
  if (!attempt.end) return 0;
  const auto [first, last] = span_of_main_processes(attempt);
  return std::max(0.0, std::min(last - first, attempt.end->seconds));
}

// Hooks count here, although not in the trial's seconds. What outlived the main processes only
// because their driver was dead does not.
double end_time_of(const Attempt& attempt, const std::vector<double>& driver_starts) {
  if (!attempt.end) return attempt.start.time;
  double latest =
      std::max(attempt.start.time + attempt.end->seconds, span_of_main_processes(attempt).high);
  const auto next_driver = std::ranges::upper_bound(driver_starts, latest);
  for (const ProcessOutcome& process : attempt.end->processes) {
    const double ended = process.ended.value_or(latest);
    if (next_driver == driver_starts.end() || ended < *next_driver)
      latest = std::max(latest, ended);
  }
  return latest;
}

std::map<const Attempt*, std::vector<std::string>> overlaps_among(
    const std::vector<TimedAttempt>& attempts) {
  std::map<const Attempt*, std::vector<std::string>> found;
  const auto note = [&](const TimedAttempt& one, const TimedAttempt& other) {
    auto& ids = found[one.attempt];
    const bool is_retry = other.attempt->start.number > 1;
    if (!is_retry || std::ranges::count(ids, other.trial->id) == 0) ids.push_back(other.trial->id);
  };
  std::vector<TimedAttempt> running;
  for (const TimedAttempt& next : attempts) {
    constexpr double slack = 0.02;  // hosts count in hundredths of a second
    std::erase_if(running, [&](const auto& earlier) { return earlier.to <= next.from + slack; });
    for (const TimedAttempt& earlier : running) {
      note(earlier, next);
      note(next, earlier);
    }
    running.push_back(next);
  }
  return found;
}

}  // namespace

std::vector<TimedAttempt> timed_attempts(const Summary& summary) {
  std::map<std::string_view, const Trial*> trials;
  for (const Trial* trial : summary.run->all_trials()) trials[trial->id] = trial;
  if (summary.unselected) {
    std::set<std::string_view> shown;
    for (const auto* list : {&summary.trials, &summary.profiled})
      for (const TrialResult& trial : *list) shown.insert(trial.trial->id);
    std::erase_if(trials, [&](const auto& entry) { return !shown.contains(entry.first); });
  }
  std::vector<TimedAttempt> timed;
  for (const Attempt& attempt : summary.run->attempts()) {
    const auto trial = trials.find(attempt.start.trial_id);
    const double from = attempt.start.time;
    if (trial == trials.end() || from <= 0) continue;
    timed.push_back(
        {&attempt, trial->second, from, end_time_of(attempt, summary.run->driver_starts())});
  }
  return timed;
}

std::set<std::string> hosts_held_by(const AttemptStart& start) {
  std::set<std::string> hosts(start.hosts.begin(), start.hosts.end());
  for (const ProcessRecord& process : start.processes) hosts.insert(process.host);
  return hosts;
}

TimeSpent time_spent(const Summary& summary, double seconds_around,
                     const std::set<const Trial*>& left_out) {
  TimeSpent time;
  for (const MergedPart& part : summary.start().merged) {
    time.measuring += part.node_seconds[0];
    time.overhead += part.node_seconds[1];
    time.idle += part.node_seconds[2];
  }
  if (!summary.start().merged.empty()) return time;
  double in_trials = 0;
  double held = 0;
  double seconds_with_trials = 0;
  double seconds_without = seconds_around;
  double reached = 0;
  bool is_from_queue = false;
  const auto& drivers = summary.run->driver_starts();
  for (const auto& [attempt, trial, from, to] : timed_attempts(summary.whole())) {
    if (left_out.contains(trial)) {
      reached = std::max(reached, to);
      continue;
    }
    is_from_queue = is_from_queue || attempt->start.queued_seconds.has_value();
    time.seconds_queued += attempt->start.queued_seconds.value_or(0);
    const auto used =
        static_cast<double>(hosts_of(attempt->start).size()) * attempt->start.share.fraction();
    time.measuring += used * seconds_measuring(*attempt);
    in_trials += used * (to - from);
    held += static_cast<double>(hosts_held_by(attempt->start).size()) * (to - from);
    // Between one driver and the next, the run does not hold the cluster.
    const auto next_driver = std::ranges::upper_bound(drivers, from);
    reached = std::max(reached, next_driver == drivers.begin() ? from : *(next_driver - 1));
    seconds_without += std::max(0.0, from - reached);
    seconds_with_trials += std::max(0.0, to - std::max(from, reached));
    reached = std::max(reached, to);
  }
  const double hosts = is_from_queue ? 0 : static_cast<double>(summary.start().hosts.size());
  time.overhead = std::max(0.0, in_trials - time.measuring) + hosts * seconds_without;
  time.idle = std::max(0.0, (is_from_queue ? held : hosts * seconds_with_trials) - in_trials);
  return time;
}

TimeSpent time_spent(const Summary& summary, double began, double ended) {
  double last_recorded = summary.start().time;
  for (const TimedAttempt& timed : timed_attempts(summary)) {
    last_recorded = std::max(last_recorded, timed.to);
  }
  return time_spent(summary, summary.start().time - began + std::max(0.0, ended - last_recorded));
}

std::string describe(const TimeSpent& time, std::string_view waiting) {
  const double total = time.total();
  const auto percent = [&](double part) { return total > 0 ? 100 * part / total : 0; };
  const auto amount = total >= 3600 ? fmt::format("{:.1f} node-hours", total / 3600)
                                    : fmt::format("{:.1f} node-seconds", total);
  return fmt::format("cluster time: {}; {:.0f}% measuring, {:.0f}% overhead, {:.0f}% idle{}",
                     amount, percent(time.measuring), percent(time.overhead), percent(time.idle),
                     time.seconds_queued > 0
                         ? fmt::format("; {} {}", format_duration(time.seconds_queued), waiting)
                         : "");
}

std::map<const Attempt*, std::vector<std::string>> overlaps(const Summary& summary) {
  return overlaps_among(timed_attempts(summary.whole()));
}

std::map<const Attempt*, std::vector<std::string>> host_sharers(const Summary& summary) {
  const auto has_share = [](const Attempt& attempt) {
    const auto& start = attempt.start;
    // A cluster's own scheduler divides its machines without telling.
    if (start.queued_seconds) return attempt.end.has_value() && start.hosts.size() == 1;
    return !start.share.gpus.empty() && !start.hosts.empty();
  };
  if (std::ranges::none_of(summary.run->attempts(), has_share)) return {};
  std::map<std::string, std::vector<TimedAttempt>> by_host;
  for (TimedAttempt timed : timed_attempts(summary.whole())) {
    if (!timed.attempt->end) timed.to = HUGE_VAL;  // it may still be running
    if (has_share(*timed.attempt)) by_host[timed.attempt->start.hosts.front()].push_back(timed);
  }
  std::map<const Attempt*, std::vector<std::string>> found;
  for (const auto& [host, attempts] : by_host) found.merge(overlaps_among(attempts));
  return found;
}

}  // namespace results
