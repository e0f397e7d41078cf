#include "results/metrics/measure/measure.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "results/metrics/compiled_rules.h"
#include "results/metrics/evidence/objections.h"
#include "results/metrics/evidence/warnings.h"
#include "results/metrics/measure/measuring.h"
#include "results/metrics/printed.h"
#include "results/metrics/steady/settled.h"
#include "results/metrics/steady/timed.h"
#include "results/parameters.h"
#include "results/text.h"

namespace results {
namespace {

Parameters known_of(const Trial& trial) {
  Parameters known = trial.parameters;
  known.insert(known.end(), trial.derived.begin(), trial.derived.end());
  std::ranges::move(builtin_parameters(trial), std::back_inserter(known));
  return known;
}

MetricOutcome cross_checked(Measuring& context, std::size_t index, MetricOutcome outcome) {
  Claim claim{context.rules, context.processes, context.known, context.trial,
              index,         *outcome.value,    outcome.unit,  context.is_from_steps(index)};
  std::vector<Objection> objections;
  check_world_size(claim, objections);
  check_clues(claim, objections);
  if (!context.is_from_steps(index) && claim.metric().by.empty()) {
    check_total(claim, objections);
    check_steps(claim, objections);
  }
  for (Objection& objection : objections) {
    if (objection.action != Check::Action::withhold) continue;
    if (objection.is_about_job && context.rules.compiled().evidence[index].bears_on_headline)
      context.void_because = objection.text;
    return without_value(std::move(objection.text));
  }
  for (Objection& objection : objections) {
    if (objection.action == Check::Action::doubt) {
      context.doubt(index, std::move(objection.text));
    } else {
      context.result.notes.push_back(std::move(objection.text));
    }
  }
  outcome.value = claim.value;
  return outcome;
}

MetricOutcome checked_value(Measuring& context, std::size_t index) {
  const Metric& metric = context.rules.metrics()[index];
  MetricOutcome outcome;
  if (const auto& expression = context.rules.compiled().from[index]) {
    outcome = computed_value(context, metric, *expression);
  } else if (const auto part = context.rules.index_of(metric.total_of)) {
    outcome = job_total(context, *part, context.outcomes[*part]);
  } else if (context.is_from_steps(index)) {
    outcome = settled_value(context, index);
  } else {
    outcome = printed_value(context, index);
  }
  if (!outcome.value) return outcome;
  if (!std::isfinite(*outcome.value)) return without_value("it is too large");
  if (context.must_be_positive(index) && *outcome.value <= 0)
    return without_value(fmt::format("it came to {:g}, which is no result", *outcome.value));
  return cross_checked(context, index, std::move(outcome));
}

// Says whether a missing metric deserves a warning. Beside a missing headline it does not.
bool is_missed(const Measuring& context, std::size_t index) {
  const Metric& metric = context.rules.metrics()[index];
  return !metric.is_optional && !metric.is_step_rate && !context.is_estimate &&
         context.outcomes[0].value;
}

void add_to_result(Measuring& context, std::size_t index) {
  const Metric& metric = context.rules.metrics()[index];
  const MetricOutcome& outcome = context.outcomes[index];
  if (context.void_because && index > 0) return;
  if (outcome.value) {
    context.result.values[metric.name] = *outcome.value;
    context.result.units[metric.name] = outcome.unit;
    if (!metric.by.empty()) context.result.curves.push_back(outcome.curve);
    return;
  }
  const std::string text = fmt::format("no {}{}: {}", context.is_estimate ? "estimate of " : "",
                                       metric.name, outcome.problem);
  const auto part = context.rules.index_of(metric.total_of);
  const bool has_stand_in = context.trial == nullptr && part && context.outcomes[*part].value;
  if (index == 0 && !has_stand_in) {
    context.result.problem = text;
  } else if (index == 0 || !outcome.is_unprinted || is_missed(context, index)) {
    context.result.warn(text, false);
  }
}

// A trial without a headline enters no point, so the tables would not show what else it measured.
void name_numbers_beside_lost_file(Measuring& context) {
  const auto& metrics = context.rules.metrics();
  if (context.trial == nullptr || context.is_estimate || context.result.problem.empty()) return;
  bool lacks_file = false;
  std::vector<std::string> numbers;
  for (std::size_t index = 0; index < metrics.size(); ++index) {
    const Metric& metric = metrics[index];
    if (context.result.values.contains(metric.name)) {
      numbers.push_back(fmt::format("{}={:g}{}{}", metric.name, context.result.values[metric.name],
                                    metric.unit.empty() ? "" : " ", metric.unit));
    } else if (!metric.file.empty()) {
      lacks_file = lacks_file || context.rules.compiled().evidence[index].bears_on_headline;
    }
  }
  if (!lacks_file || numbers.empty()) return;
  context.result.warn(fmt::format("without {}, its other numbers enter no mean: {}",
                                  metrics[0].name, fmt::join(numbers, ", ")),
                      false);
}

bool is_printed_at_the_end(const Measuring& context) {
  for (std::size_t index = 0; index < context.outcomes.size(); ++index) {
    const Metric& metric = context.rules.metrics()[index];
    if (!context.rules.compiled().evidence[index].bears_on_headline || metric.formats.empty())
      continue;
    if (!metric.step.empty() || metric.is_running_mean || metric.over_time != OverTime::last)
      return false;
    // A summary may be printed twice, as a record and for people.
    for (const Printed& printed : printed_values(context.rules, index, context.processes))
      if (std::cmp_greater(printed.reading->tally.printed(), 2 * printed.process->ranks))
        return false;
  }
  return true;
}

void look_for_crash(Measuring& context) {
  const auto crash =
      find_crash(context.processes, !context.result.problem.empty() ? ResultSeen::none
                                    : context.result.is_final       ? ResultSeen::summary
                                                                    : ResultSeen::steps);
  if (!crash) return;
  // A foreign log has no status to correct.
  if (crash->is_certain && context.trial != nullptr) {
    context.result = {
        .rates = std::move(context.result.rates), .problem = "it crashed", .crash = crash};
  } else if (context.result.problem.empty() && !crash->is_after_work) {
    context.result.warn(
        fmt::format("the log of {} ends in an error, so the run may have been cut short: {}",
                    crash->label, crash->evidence),
        true);
  }
}

// A line arrives some time after its step, so the span errs inwards at both ends. It begins once
// the warm-up has been printed, or else the first step. It ends with the last arrival but one,
// since the last may have waited for a poll, a link or a resumed driver while the steps were over.
std::optional<TimeSpan> span_of_steps(const FormatReading& reading) {
  const RateSeries& counts = reading.counts.series();
  if (counts.size() < 3) return {};
  const auto uncounted = static_cast<double>(reading.tally.skip() + reading.tally.warm_up().count);
  const std::size_t last = counts.size() - 2;
  std::size_t first = last;
  // The count falls where a new run begins in the same log.
  while (first > 0 && counts[first - 1].second >= uncounted &&
         counts[first - 1].second <= counts[first].second)
    --first;
  if (first == last || counts.back().second < counts[last].second) return {};
  return TimeSpan{counts[first].first, counts[last].first};
}

// Keeps the rates of the process that printed the most, as it printed them.
void take_rates(Measuring& context) {
  const auto metric = context.rules.compiled().step_metric;
  if (!metric) return;
  for (const Printed& printed : printed_values(context.rules, *metric, context.processes)) {
    const RateSeries& series = printed.reading->rates.series();
    if (series.size() <= std::max<std::size_t>(context.result.rates.size(), 1)) continue;
    context.result.rates = series;
    context.result.steps = span_of_steps(*printed.reading);
  }
}

std::string nccl_network_of(const Measuring& context) {
  constexpr std::string_view label = "Using network ";
  std::set<std::string> names;
  for (const ProcessLogs& process : context.processes) {
    for (const LogScanner* stream : streams_of(process)) {
      const auto& seen = stream->readings().signs[context.rules.compiled().network_sign];
      const std::size_t start = seen ? seen->line.find(label) : std::string::npos;
      if (start != std::string::npos)
        names.insert(printable(seen->line.substr(start + label.size())));
    }
  }
  return fmt::to_string(fmt::join(names, ", "));
}

Measurement measure_all(Measuring context) {
  const LogRules& rules = context.rules;
  Measurement& result = context.result;
  context.outcomes.resize(rules.metrics().size());
  for (const std::size_t index : rules.compiled().order)
    context.outcomes[index] = checked_value(context, index);
  if (context.void_because && context.outcomes[0].value)
    context.outcomes[0] = without_value(*context.void_because);
  for (std::size_t index = 0; index < context.outcomes.size(); ++index)
    add_to_result(context, index);
  name_numbers_beside_lost_file(context);
  for (Warning& warning :
       warnings_from_logs(result.values, rules, context.processes, context.trial))
    result.warn(std::move(warning.text), warning.is_doubt);
  take_rates(context);
  if (!context.outcomes.empty()) {
    result.error = context.outcomes[0].error;
    result.is_final = result.problem.empty() && is_printed_at_the_end(context);
  }
  result.threads_limited = std::ranges::any_of(context.processes, [&](const ProcessLogs& process) {
    return shows_sign(process, rules.compiled().one_thread_sign);
  });
  result.nccl_network = nccl_network_of(context);
  if (!context.is_estimate && !context.is_timed) look_for_crash(context);
  return std::move(result);
}

}  // namespace

void Measurement::warn(std::string text, bool is_doubt) {
  if (text.empty()) return;
  if (is_doubt && std::ranges::count(doubts, text) == 0) doubts.push_back(text);
  if (std::ranges::count(warnings, text) == 0) warnings.push_back(std::move(text));
}

void Measuring::doubt(std::size_t metric, std::string text) {
  result.warn(std::move(text), rules.compiled().evidence[metric].bears_on_headline);
}

bool Measuring::must_be_positive(std::size_t metric) const {
  const Metric& headline = rules.metrics()[0];
  return (metric == 0 || metric == rules.index_of(headline.total_of)) && headline.is_speed(true);
}

bool Measuring::is_from_steps(std::size_t metric) const {
  return is_estimate || (is_timed && rests_on_steps(rules, metric, processes));
}

Measurement measure(const LogRules& rules, const std::vector<ProcessLogs>& processes,
                    const Trial& trial) {
  return measure_all({rules, processes, known_of(trial), &trial});
}

Measurement estimate(const LogRules& rules, const std::vector<ProcessLogs>& processes,
                     const Trial& trial) {
  if (const std::string& obstacle = obstacle_to_stopping(rules); !obstacle.empty())
    return {.problem = fmt::format("no estimate of {}: {}", rules.metrics()[0].name, obstacle)};
  Measurement result = measure_all({rules, processes, known_of(trial), &trial, true});
  const Warning warning = warning_about_estimate(rules, processes);
  result.warn(warning.text, warning.is_doubt);
  result.warn(doubt_about_sum(rules, processes), true);
  return result;
}

Measurement measure_timed(const LogRules& rules, const std::vector<ProcessLogs>& processes,
                          const Trial& trial, const TimedEnd& timed) {
  Measurement result = measure_all({rules, processes, known_of(trial), &trial, false, true});
  if (!result.problem.empty()) {
    result.problem = fmt::format("when its duration of {} was over, it had {}",
                                 format_duration(timed.duration), result.problem);
    return result;
  }
  result.warn(doubt_about_timed_steps(rules, processes, timed), true);
  if (rests_on_steps(rules, 0, processes)) result.warn(doubt_about_sum(rules, processes), true);
  return result;
}

Measurement measure_foreign(const LogRules& rules, const std::vector<ProcessLogs>& processes,
                            const Parameters& known) {
  return measure_all({rules, processes, known});
}

}  // namespace results
