#include "results/metrics/steady/timed.h"

#include <fmt/format.h>

#include "results/metrics/compiled_rules.h"
#include "results/text.h"

namespace results {

bool rests_on_steps(const LogRules& rules, std::size_t metric,
                    const std::vector<ProcessLogs>& processes) {
  const StepPlan::Entry& entry = rules.compiled().steps.metrics[metric];
  if (entry.stand_in) return printed_values(rules, metric, processes).empty();
  const Metric& own = rules.metrics()[metric];
  return entry.series && own.over_time == OverTime::last &&
         (own.is_running_mean || own.is_speed(metric == 0));
}

std::vector<Printed> timed_values(const LogRules& rules, std::size_t metric,
                                  const std::vector<ProcessLogs>& processes) {
  std::vector<Printed> all =
      printed_values(rules, rules.compiled().steps.source_of(metric), processes);
  for (Printed& printed : all) {
    if (printed.reading->tally.over_time() == OverTime::last)
      printed.value = printed.reading->steps.value().average_so_far();
  }
  return all;
}

std::string why_no_timed_value(const LogRules& rules, std::size_t metric,
                               const std::vector<ProcessLogs>& processes) {
  const std::size_t source = rules.compiled().steps.source_of(metric);
  if (!printed_values(rules, source, processes).empty()) return "";
  const auto& formats = rules.metrics()[source].formats;
  return fmt::format("no line matches '{}'{}", formats[0].regex,
                     formats.size() > 1 ? " or its other forms" : "");
}

std::string doubt_about_timed_steps(const LogRules& rules,
                                    const std::vector<ProcessLogs>& processes,
                                    const TimedEnd& timed) {
  constexpr std::uint64_t fewest_values = 3;
  // A trend counts five times in the error, so this is a clear drift of some 5% over the trial.
  constexpr double widest_error = 0.25;
  const StepPlan& plan = rules.compiled().steps;
  if (plan.metrics[0].stand_in && !rests_on_steps(rules, 0, processes))
    return "";  // it has a summary
  if (timed.silent_for > 0) {
    return fmt::format(
        "it printed no step in the last {} of its duration, which {} leaves out; see whether it "
        "hung",
        format_duration(timed.silent_for), rules.metrics()[0].name);
  }
  for (const std::size_t metric : plan.needed_series) {
    for (const Printed& printed : printed_numbers(rules, metric, processes)) {
      const auto& steps = printed.reading->steps;
      if (steps && steps->latest() && steps->latest()->error > widest_error) {
        return fmt::format(
            "the steps of {} were still drifting or varied widely when its duration was over; "
            "raise `duration`",
            printed.process->label);
      }
      const Tally& tally = printed.reading->tally;
      if (tally.printed() >= tally.skip() + fewest_values) continue;
      return fmt::format("{} rests on just {} of {}, too few to tell the warm-up; raise `duration`",
                         rules.metrics()[0].name, count_of(tally.printed() - tally.skip(), "value"),
                         printed.process->label);
    }
  }
  return "";
}

}  // namespace results
