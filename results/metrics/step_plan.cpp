#include "results/metrics/step_plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "results/metrics/compiled_rules.h"
#include "results/metrics/tally.h"
#include "results/units.h"

namespace results {
namespace {

using Average = StepSeries::Average;

const std::string& stand_in_name(const Metric& metric) {
  return metric.estimate_from.empty() ? metric.sum_of : metric.estimate_from;
}

std::optional<Per> per_of(const Metric& metric) {
  return metric.formats.empty() ? std::nullopt : metric.formats[0].per;
}

// A loss may look settled and still end elsewhere, so `steady` keeps to rates and times.
bool measures_work(const Metric& metric) {
  return metric.is_step_rate || metric.is_running_mean || metric.over_time == OverTime::harmonic ||
         per_of(metric);
}

std::optional<Average> average_of_series(const Metric& metric, bool stands_in) {
  if (metric.formats.empty() || !metric.file.empty() || !metric.by.empty() ||
      !stand_in_name(metric).empty())
    return {};
  const OverTime over_time = metric.over_time;
  if (over_time != OverTime::last && !is_average(over_time)) return {};
  if (metric.is_running_mean || (stands_in && over_time == OverTime::last))
    return metric.lower_is_better ? Average::mean : Average::harmonic;  // as over a whole run
  if (over_time == OverTime::median) return Average::median;
  return over_time == OverTime::harmonic ? Average::harmonic : Average::mean;
}

class StepPlanner {
 public:
  StepPlanner(const LogRules& rules, const LogRules::Compiled& compiled)
      : rules_(rules),
        metrics_(rules.metrics()),
        compiled_(compiled),
        plan_{std::vector<StepPlan::Entry>(metrics_.size())} {}

  StepPlan plan() {
    if (metrics_.empty()) return plan_;
    need(0);
    for (std::size_t index = 0; index < metrics_.size(); ++index) choose_series(index);
    for (std::size_t index = 0; index < metrics_.size(); ++index) {
      const std::string obstacle = choose_stand_in(index);
      if (plan_.metrics[index].is_needed && plan_.obstacle.empty()) plan_.obstacle = obstacle;
    }
    if (plan_.obstacle.empty() && plan_.needed_series.empty())
      plan_.obstacle =
          fmt::format("{} rests on no value that is printed step after step", metrics_[0].name);
    return std::move(plan_);
  }

 private:
  void need(std::size_t index) {
    if (std::exchange(plan_.metrics[index].is_needed, true)) return;
    std::vector<std::string> inputs{metrics_[index].total_of, stand_in_name(metrics_[index])};
    if (compiled_.from[index]) inputs = compiled_.from[index]->names();
    for (const std::string& name : inputs)
      if (const auto other = rules_.index_of(name)) need(*other);
  }

  void choose_series(std::size_t index) {
    const Metric& metric = metrics_[index];
    const bool stands_in = std::ranges::any_of(
        metrics_, [&](const Metric& other) { return stand_in_name(other) == metric.name; });
    StepPlan::Entry& entry = plan_.metrics[index];
    if (entry.is_needed || stands_in || measures_work(metric))
      entry.series = average_of_series(metric, stands_in);
    if (entry.is_needed && entry.series) plan_.needed_series.push_back(index);
  }

  // Returns why the metric cannot be estimated, or nothing.
  std::string choose_stand_in(std::size_t index) {
    const Metric& metric = metrics_[index];
    StepPlan::Entry& entry = plan_.metrics[index];
    const auto source = rules_.index_of(stand_in_name(metric));
    if (!source) {
      if (!metric.file.empty())
        return fmt::format("{} is read from a file, which is fetched when a trial has ended",
                           metric.name);
      if (!metric.by.empty())
        return fmt::format("{} is a curve, of which a part of a run gives only a part",
                           metric.name);
      if (metric.over_time == OverTime::percentile)
        return fmt::format("{} is a percentile of a whole run, which a part of it does not tell",
                           metric.name);
      if (entry.series || metric.formats.empty() || metric.over_time == OverTime::first) return "";
      return fmt::format("{} is the {} of a whole run, which a part of it does not tell",
                         metric.name, metric.over_time == OverTime::min ? "lowest" : "highest");
    }
    const Metric& steps = metrics_[*source];
    if (!plan_.metrics[*source].series)
      return fmt::format("{} is estimated from {}, which is no average of its own steps",
                         metric.name, steps.name);
    if (!steps.unit.empty() && !unit_factor(steps.unit, metric.unit))
      return fmt::format("{} is in {}, but {} is in {}; give both the same unit", metric.name,
                         metric.unit, steps.name, steps.unit);
    const bool is_wider = per_of(steps) && per_of(steps) != per_of(metric);
    entry.is_total = metric.estimate_from.empty() ||
                     (is_wider && per_of(metric) == Per::job && !metric.lower_is_better);
    if (is_wider && !entry.is_total)
      return fmt::format("{} and {} cover different work; give both the same `per`", metric.name,
                         steps.name);
    entry.stand_in = source;
    return "";
  }

  const LogRules& rules_;
  const std::vector<Metric>& metrics_;
  const LogRules::Compiled& compiled_;
  StepPlan plan_;
};

}  // namespace

StepPlan plan_steps(const LogRules& rules, const LogRules::Compiled& compiled) {
  return StepPlanner(rules, compiled).plan();
}

}  // namespace results
