// A rate or a time against the steps that it should stand for.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "results/metrics/compiled_rules.h"
#include "results/metrics/evidence/objections.h"
#include "results/metrics/printed.h"
#include "results/parameters.h"
#include "results/text.h"
#include "results/units.h"

namespace results {
namespace {

// Fewer steps say little of their noise, so among them only a factor of two stands out.
constexpr std::size_t enough_steps = 5;
constexpr double odd_step_factor = 1.5;
constexpr double odd_step_effect = 0.05;
constexpr double far_factor = 1.1;

std::string odd_steps_in_mean(const Metric& metric, const Printed& printed,
                              const std::vector<double>& steps) {
  if (steps.size() == 2) {
    if (std::ranges::max(steps) <= 2 * std::ranges::min(steps)) return "";
    return fmt::format("{} is the mean of just two steps of {}, {:g} and {:g}; run it for longer",
                       metric.name, printed.process->label, steps[0], steps[1]);
  }
  const Bulk bulk(steps);
  Tally usual(metric.over_time, 0);
  for (const double step : steps)
    if (!bulk.is_far_from(step, steps.size() < enough_steps ? 2 : odd_step_factor)) usual.add(step);
  const std::size_t odd = steps.size() - usual.printed();
  const double without = usual.value().value_or(bulk.median);
  if (odd == 0 || std::abs(*printed.value / without - 1) <= odd_step_effect) return "";
  return fmt::format(
      "{} of {} in {} move the mean of {} from {:g} to {:g}; turn off checkpoints and evaluation, "
      "or "
      "take `over_time: median`",
      count_of(odd, "odd step"), steps.size(), printed.process->label, metric.name, without,
      *printed.value);
}

std::string odd_last_step(const Metric& metric, const Printed& printed,
                          const std::vector<double>& steps) {
  const double last = *printed.value;
  const Bulk bulk(steps);
  if (steps.size() < 3 || !bulk.is_far_from(last, steps.size() < enough_steps ? 2 : far_factor))
    return "";
  const bool has_warmed_up = (last < bulk.median) == metric.lower_is_better &&
                             std::abs(steps[steps.size() - 2] / last - 1) < far_factor - 1;
  if (has_warmed_up) return "";
  return fmt::format(
      "the last {} in {}, {:g}, is far from the median of its steps, {:g}; take `over_time: "
      "median`, "
      "or a regex that only the summary matches",
      metric.name, printed.process->label, last, bulk.median);
}

void check_own_steps(const Claim& claim, const std::vector<Printed>& all,
                     std::vector<Objection>& objections) {
  const Metric& metric = claim.metric();
  for (const Printed& printed : all) {
    const std::vector<double> steps = printed.reading->tally.sample();
    if (steps.size() < 2 || (metric.over_time == OverTime::median && steps.size() > 2)) continue;
    std::string text = metric.over_time == OverTime::last
                           ? odd_last_step(metric, printed, steps)
                           : odd_steps_in_mean(metric, printed, steps);
    if (!text.empty()) return objections.push_back({Check::Action::doubt, std::move(text)});
  }
}

void note_warm_up(const Claim& claim, const std::vector<Printed>& all,
                  std::vector<Objection>& objections) {
  for (const Printed& printed : all) {
    const Tally::WarmUp warm_up = printed.reading->tally.warm_up();
    if (warm_up.count == 0) continue;
    return objections.push_back(
        {Check::Action::correct,
         fmt::format("{} leaves out {} of {} as warm-up; with them it would be {:g}",
                     claim.metric().name, count_of(warm_up.count, "slow first step"),
                     printed.process->label, warm_up.value_with)});
  }
}

// For a summary or a running mean whose single steps are another metric.
void check_separate_steps(const Claim& claim, const Printed& summary,
                          std::vector<Objection>& objections) {
  const Metric& metric = claim.metric();
  auto source = claim.rules.index_of(metric.estimate_from);
  if (!source && claim.index == 0 && metric.sum_of.empty())
    source = claim.rules.compiled().step_metric;
  if (!source || source == claim.index) return;
  const auto all = printed_numbers(claim.rules, *source, claim.processes);
  if (all.empty()) return;
  const std::vector<double> steps = all[0].reading->tally.sample();
  auto factor = all[0].unit.empty() ? std::nullopt : unit_factor(all[0].unit, claim.unit);
  if (!factor && !metric.estimate_from.empty()) factor = 1;
  if (steps.size() < enough_steps || !factor) return;
  if (all[0].per != summary.per) {
    const Parameter* gpus = find_parameter(claim.known, "total_gpus");
    if (all[0].per != Per::gpu || summary.per != Per::job || gpus == nullptr) return;
    const auto reported = reported_world_sizes(claim.index, claim.processes);
    *factor *= reported.size() == 1 && !metric.world_size.empty() ? *reported.begin()
                                                                  : number_of(*gpus).value_or(1);
  }
  const Bulk bulk(steps);
  if (!bulk.is_far_from(claim.value / *factor, far_factor)) return;
  const double median = bulk.median * *factor;
  const double times = std::round(claim.value / median);
  if (!metric.lower_is_better && times >= 2 && std::abs(claim.value / median / times - 1) < 0.05) {
    objections.push_back(
        {Check::Action::withhold,
         fmt::format("the printed {:g} is {:g} times what its own steps show, {:g}; see how the "
                     "program counts its workers",
                     claim.value, times, median)});
    return;
  }
  objections.push_back(
      {Check::Action::doubt,
       fmt::format("{} {:g} is far from the median of its steps, {:g}: it may count the warm-up, "
                   "evaluation or checkpoints; run it for longer, or without those",
                   metric.name, claim.value, median)});
}

// Scaling the loss skips a few steps, above all the first ones, but not one for each value.
void check_skipped_steps(const Claim& claim, const Printed& printed,
                         std::vector<Objection>& objections) {
  const std::uint64_t values = printed.reading->tally.printed();
  for (const LogScanner* stream : streams_of(*printed.process)) {
    const auto& skipped = stream->readings().signs[claim.rules.compiled().skipped_step_sign];
    if (!skipped || values < 3 || skipped->count < values) continue;
    // Those of the start are over long before the last value.
    const std::uint64_t end = printed.reading->value_end;
    if (stream == printed.stream && 10 * skipped->end < 8 * end) continue;
    return objections.push_back(
        {Check::Action::doubt,
         fmt::format("{} skipped many of its steps, and such a step does less work; check the loss "
                     "scaling: {}",
                     printed.process->label, printable(skipped->line))});
  }
}

}  // namespace

void check_steps(const Claim& claim, std::vector<Objection>& objections) {
  const Metric& metric = claim.metric();
  const bool bears_on_headline = claim.rules.compiled().evidence[claim.index].bears_on_headline;
  // A preset's further metrics would only say the same again.
  const bool is_wanted = bears_on_headline || !(metric.is_optional || metric.is_step_rate);
  const auto all = printed_numbers(claim.rules, claim.index, claim.processes);
  if (all.empty() || !is_wanted || !metric.is_speed(claim.index == 0)) return;
  note_warm_up(claim, all, objections);
  const std::size_t before = objections.size();
  check_separate_steps(claim, all[0], objections);
  if (objections.size() == before && metric.estimate_from.empty() && metric.sum_of.empty())
    check_own_steps(claim, all, objections);
  if (bears_on_headline && metric.checks.empty()) check_skipped_steps(claim, all[0], objections);
}

}  // namespace results
