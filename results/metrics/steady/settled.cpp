#include "results/metrics/steady/settled.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "results/metrics/compiled_rules.h"
#include "results/text.h"

namespace results {
namespace {

std::string describe_unsettled(const std::string& name, const Printed& printed) {
  const StepSeries& series = printed.reading->steps.value();
  const std::string& process = printed.process->label;
  if (series.has_invalid_value())
    return fmt::format("{} printed nan, inf or 0 for {}", process, name);
  if (!series.latest())
    return fmt::format(
        "{} printed too few values of {} ({}); it takes those of {} steps or more{}", process, name,
        printed.reading->tally.printed(), fewest_stretches,
        printed.process->ranks > 1 ? ", and the metric's `step` to tell steps from ranks" : "");
  return fmt::format("{} did not settle in {}: its noise or drift comes to {:.3g}%, not {:g}%",
                     name, process, 100 * series.latest()->error, 100 * series.within());
}

}  // namespace

const std::string& obstacle_to_stopping(const LogRules& rules) {
  return rules.compiled().steps.obstacle;
}

StepProgress step_progress(const LogRules& rules, const ProcessLogs& process) {
  const std::vector<ProcessLogs> alone{process};
  StepProgress progress{.is_settled = true};
  for (const std::size_t metric : rules.compiled().steps.needed_series) {
    for (const Printed& printed : printed_values(rules, metric, alone)) {
      progress.values += printed.reading->tally.printed();
      progress.is_settled = progress.is_settled && printed.reading->steps.value().is_settled();
    }
  }
  // A trial that has just printed its own result is better left to finish.
  if (const auto stand_in = rules.compiled().steps.metrics.at(0).stand_in) {
    for (const LogScanner* stream : streams_of(process)) {
      const FormatReading* summary = stream->readings().printed(0);
      const FormatReading* steps = stream->readings().printed(*stand_in);
      if (summary != nullptr && steps != nullptr && summary->value_end > steps->value_end)
        progress.is_settled = false;
    }
  }
  return progress;
}

std::string why_unsettled(const LogRules& rules, std::size_t metric,
                          const std::vector<ProcessLogs>& processes) {
  const Metric& source = rules.metrics()[metric];
  const StepPlan::Entry& entry = rules.compiled().steps.metrics[metric];
  if (!entry.series) return fmt::format("only a whole run gives {}", source.name);
  const std::vector<Printed> all = printed_values(rules, metric, processes);
  if (all.empty()) return fmt::format("no line gives {}", source.name);

  // One that has yet to print would count in a whole run.
  const auto peers = std::ranges::count(processes, all[0].process->role, &ProcessLogs::role);
  if ((all[0].per == Per::process || source.across == Across::sum) && std::ssize(all) < peers)
    return fmt::format("only {} of {} processes printed {}", all.size(), peers, source.name);

  for (const Printed& printed : all) {
    const StepSeries& series = printed.reading->steps.value();
    // The trial was stopped for the needed ones. Another may have been calm only for a while.
    if (entry.is_needed ? !series.settled() : !series.is_settled())
      return describe_unsettled(source.name, printed);
  }
  return "";
}

std::string why_no_total(const std::vector<Printed>& all, const std::vector<ProcessLogs>& processes,
                         const Trial& trial) {
  if (all[0].per == Per::job) return "";
  if (all[0].per == Per::gpu) {
    const int ranks = ranks_beside(*all[0].process, processes);
    if (all[0].process->ranks == 1 || ranks == trial.total_gpus()) return "";
    return fmt::format("the command starts {} ranks for {} GPUs, so a rate per GPU gives no total",
                       ranks, trial.total_gpus());
  }
  for (const Printed& printed : all) {
    if (printed.process->ranks > 1 || printed.reading->steps.value().repeats_steps())
      return fmt::format("the log of {} holds several ranks or runs, whose steps look alike",
                         printed.process->label);
  }
  return "";
}

std::vector<Printed> settled_values(const LogRules& rules, std::size_t metric,
                                    const std::vector<ProcessLogs>& processes) {
  std::vector<Printed> all = printed_values(rules, metric, processes);
  for (Printed& printed : all) {
    const StepSeries::Estimate& estimate = printed.reading->steps.value().settled().value();
    printed.value = estimate.value;
    printed.error = estimate.error;
  }
  return all;
}

std::string doubt_about_sum(const LogRules& rules, const std::vector<ProcessLogs>& processes) {
  const Metric& headline = rules.metrics()[0];
  const auto part = rules.index_of(headline.sum_of);
  if (!part || rules.compiled().steps.metrics[0].stand_in != part ||
      std::ranges::any_of(processes, &ProcessLogs::is_told_of_peers)) {
    return "";
  }
  const auto shares = printed_values(rules, *part, processes).size();
  if (shares < 2) return "";
  return fmt::format(
      "{} adds up {} processes whose commands name no peers; if they are separate jobs, a whole "
      "run reports only the fastest, so run it without `steady` and `duration`",
      headline.name, shares);
}

Warning warning_about_estimate(const LogRules& rules, const std::vector<ProcessLogs>& processes) {
  for (const std::size_t metric : rules.compiled().steps.needed_series) {
    const Metric& source = rules.metrics()[metric];
    for (const Printed& printed : printed_values(rules, metric, processes)) {
      const StepSeries& series = printed.reading->steps.value();
      if (!series.settled()) continue;
      const double value = series.settled()->value;
      const auto is_far = [&](double other) {
        return std::abs(other - value) > 2 * series.within() * std::abs(value);
      };
      const std::string settled = fmt::format("{} settled at {} in {}", source.name,
                                              format_value(value), printed.process->label);
      if (series.latest() && is_far(series.latest()->value))
        return {fmt::format("{}, but then moved to {}; raise steady's `after`", settled,
                            format_value(series.latest()->value)),
                true};
      // The last of a run's step rates holds nothing of its warm-up.
      const bool counts_warm_up = source.over_time != OverTime::last || source.is_running_mean ||
                                  rules.compiled().steps.metrics[0].stand_in == metric;
      if (counts_warm_up && printed.reading->tally.warm_up().count == 0 &&
          is_far(series.settled()->with_warm_up))
        return {fmt::format("{}; with the warm-up, which a whole run counts, it was {} so far",
                            settled, format_value(series.settled()->with_warm_up))};
    }
  }
  return {};
}

}  // namespace results
