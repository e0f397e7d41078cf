#include "results/analysis/limits.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "results/analysis/lists.h"
#include "results/parameters.h"
#include "results/text.h"

namespace results {
namespace {

struct LimitInput {
  std::string name;
  Sample sample;
};

// Returns where the true mean may lie. One run is taken to be right within 10%. Several have their
// 95% interval, which for two is so wide that it is cut 10% beyond the values seen.
Interval plausible_means(const Sample& sample) {
  constexpr double margin = 0.1;
  const auto [least, most] = std::ranges::minmax(sample.values);
  const Interval near{least - margin * std::abs(least), most + margin * std::abs(most)};
  const Interval interval = sample.ci95.value_or(near);
  return {std::max(near.low, interval.low), std::min(near.high, interval.high)};
}

// Throws if no trial has measured it.
LimitInput limit_input(const std::string& metric, const std::vector<const AttemptEnd*>& ends) {
  std::vector<double> values;
  for (const AttemptEnd* end : ends) {
    const auto value = value_at(end->metrics, metric);
    if (end->status == Status::ok && value && std::isfinite(*value)) values.push_back(*value);
  }
  if (values.empty()) throw std::runtime_error(metric + " was not measured");
  return {metric, sample_of(std::move(values))};
}

// A metric hides a parameter of the same name.
bool holds_with(const Expression& condition, const Trial& trial,
                const std::vector<LimitInput>& inputs, const auto& value_of) {
  Parameters values;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    values.push_back({inputs[i].name, fmt::format("{}", value_of(i)), true});
  }
  for (const Parameters& more : {trial.parameters, trial.derived, size_parameters(trial)}) {
    values.insert(values.end(), more.begin(), more.end());
  }
  return condition.holds(values);
}

bool may_turn(const Expression& condition, const Trial& trial,
              const std::vector<LimitInput>& inputs, bool holds) {
  for (std::size_t corner = 0; corner < std::size_t{1} << inputs.size(); ++corner) {
    const auto end_of_range = [&](std::size_t i) {
      const Interval range = plausible_means(inputs[i].sample);
      return (corner >> i & 1) != 0 ? range.high : range.low;
    };
    try {
      if (holds_with(condition, trial, inputs, end_of_range) != holds) return true;
    } catch (const std::runtime_error&) {
      return true;
    }
  }
  return false;
}

std::string breach_in_words(const std::string& limit, const std::vector<LimitInput>& inputs) {
  std::string text = "breaks " + limit + (inputs.empty() ? "" : " with");
  for (const auto& [name, sample] : inputs) {
    text += fmt::format(" {}={}", name, format_value(sample.mean));
  }
  return text;
}

}  // namespace

std::string flaw_of_condition(std::string text) {
  static const RE2 quoted(R"('[^']*'|"[^"]*")");
  static const RE2 chained(R"([<>][^&|?:,()]*[<>])");
  RE2::GlobalReplace(&text, quoted, "''");
  if (!RE2::PartialMatch(text, chained)) return "";
  return R"(comparisons cannot be chained; join them with &&, as in "10 < x && x < 100")";
}

Limits::Limits(const RunStart& start) {
  for (const std::string& text : start.limits) {
    Limit& limit = limits_.emplace_back(Limit{printable(text)});
    try {
      limit.condition.emplace(text);
    } catch (const std::runtime_error&) {
      continue;
    }
    for (const std::string& name : limit.condition->names()) {
      if (std::ranges::count(start.metrics, name, &MetricInfo::name) > 0)
        limit.metrics.push_back(name);
    }
    if (limit.metrics.size() > most_metrics_in_limit) limit.condition.reset();
  }
}

LimitVerdict Limits::judge(const Trial& trial, const std::vector<const AttemptEnd*>& ends) const {
  if (!empty() && std::ranges::count(ends, Status::ok, &AttemptEnd::status) == 0)
    return {.objections = {"has no result"}, .is_unchecked = true};
  LimitVerdict verdict;
  bool is_broken = false;
  bool is_clearly_broken = false;
  for (const Limit& limit : limits_) {
    try {
      if (!limit.condition) throw std::runtime_error("it is no valid condition");
      const auto inputs =
          mapped(limit.metrics, [&](const std::string& name) { return limit_input(name, ends); });
      const bool holds = holds_with(*limit.condition, trial, inputs,
                                    [&](std::size_t i) { return inputs[i].sample.mean; });
      const bool is_close = may_turn(*limit.condition, trial, inputs, holds);
      verdict.is_close = verdict.is_close || is_close;
      if (holds) continue;
      verdict.objections.push_back(breach_in_words(limit.text, inputs));
      is_broken = true;
      is_clearly_broken = is_clearly_broken || !is_close;
    } catch (const std::runtime_error& error) {
      verdict.objections.push_back(
          fmt::format("cannot be checked against {}: {}", limit.text, error.what()));
    }
  }
  verdict.is_unchecked = !verdict.is_within() && !is_broken;
  verdict.is_close = verdict.is_close && !is_clearly_broken && !verdict.is_unchecked;
  return verdict;
}

std::vector<std::string> Limits::metrics() const {
  std::vector<std::string> names;
  for (const Limit& limit : limits_) {
    for (const std::string& name : limit.metrics) add_once(names, name);
  }
  return names;
}

}  // namespace results
