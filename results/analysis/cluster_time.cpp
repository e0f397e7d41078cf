#include "results/analysis/cluster_time.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "results/text.h"

namespace results {
namespace {

double seconds_measuring(const Attempt& attempt) {
  if (!attempt.end) return 0;
  double first = HUGE_VAL;
  double last = -HUGE_VAL;
  const auto& outcomes = attempt.end->processes;
  for (std::size_t i = 0; i < std::min(outcomes.size(), attempt.start.processes.size()); ++i) {
    if (attempt.start.processes[i].kind != ProcessKind::main) continue;
    first = std::min(first, outcomes[i].started.value_or(HUGE_VAL));
    last = std::max(last, outcomes[i].ended.value_or(-HUGE_VAL));
  }
  return std::max(0.0, std::min(last - first, attempt.end->seconds));
}

double nodes_held_by(const Attempt& attempt) {
  std::set<std::string> hosts(attempt.start.hosts.begin(), attempt.start.hosts.end());
  for (const ProcessRecord& process : attempt.start.processes) hosts.insert(process.host);
  return static_cast<double>(hosts.size());
}

}  // namespace

TimeSpent time_spent(const Summary& summary, double seconds_around) {
  TimeSpent time;
  double in_trials = 0;
  double held = 0;
  double seconds_with_trials = 0;
  double seconds_without = seconds_around;
  double reached = 0;
  bool is_from_queue = false;
  const auto& drivers = summary.run->driver_starts();
  for (const auto& [attempt, trial, from, to] : timed_attempts(summary)) {
    is_from_queue = is_from_queue || attempt->start.queued_seconds.has_value();
    time.seconds_queued += attempt->start.queued_seconds.value_or(0);
    const auto used = static_cast<double>(hosts_of(attempt->start).size());
    time.measuring += used * seconds_measuring(*attempt);
    in_trials += used * (to - from);
    held += nodes_held_by(*attempt) * (to - from);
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

std::string describe(const TimeSpent& time) {
  const double total = time.total();
  const auto percent = [&](double part) { return total > 0 ? 100 * part / total : 0; };
  const auto amount = total >= 3600 ? fmt::format("{:.1f} node-hours", total / 3600)
                                    : fmt::format("{:.1f} node-seconds", total);
  return fmt::format(
      "cluster time: {}; {:.0f}% measuring, {:.0f}% overhead, {:.0f}% idle{}", amount,
      percent(time.measuring), percent(time.overhead), percent(time.idle),
      time.seconds_queued > 0 ? "; " + format_duration(time.seconds_queued) + " in the queue" : "");
}

std::map<const Attempt*, std::vector<std::string>> overlaps(const Summary& summary) {
  std::map<const Attempt*, std::vector<std::string>> found;
  const auto note = [&](const TimedAttempt& one, const TimedAttempt& other) {
    auto& ids = found[one.attempt];
    const bool is_retry = other.attempt->start.number > 1;
    if (!is_retry || std::ranges::count(ids, other.trial->id) == 0) ids.push_back(other.trial->id);
  };
  std::vector<TimedAttempt> running;
  for (const TimedAttempt& next : timed_attempts(summary)) {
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

}  // namespace results
