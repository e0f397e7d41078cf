#include "results/analysis/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <stdexcept>
#include <tuple>
#include <variant>

#include "results/analysis/lists.h"
#include "results/analysis/remarks.h"
#include "results/analysis/searches.h"
#include "results/parameters.h"
#include "results/text.h"
#include "results/units.h"

namespace results {
namespace {

// Positive means are compared by their ratio, and others by their difference.
std::optional<Interval> measured_interval(const Sample& before, const Sample& after,
                                          double confidence) {
  if (before.mean > 0 && after.mean > 0) {
    const auto ratio = ratio_of_means(after, before, confidence).interval;
    if (!ratio || !std::isfinite(ratio->high)) return std::nullopt;
    return Interval{ratio->low - 1, ratio->high - 1};
  }
  const auto difference = difference_of_means(after, before).interval(confidence);
  if (!difference) return std::nullopt;
  const double size = before.mean == 0 ? 1 : std::abs(before.mean);
  return Interval{difference->low / size, difference->high / size};
}

// The interval between two single trials that each deviate by the share `noise`.
Interval assumed_interval(double before, double after, double confidence, double noise) {
  constexpr double known_exactly = 1e6;  // in degrees of freedom
  const double margin = Estimate{0, noise, known_exactly}.interval(confidence)->high;
  if (before > 0 && after > 0) {
    const double factor = std::exp(margin * std::numbers::sqrt2);
    return {after / before / factor - 1, after / before * factor - 1};
  }
  const double size = before == 0 ? 1 : std::abs(before);
  const double half = margin * std::hypot(before, after);
  return {(after - before - half) / size, (after - before + half) / size};
}

// It is in shares of the old mean, or in the metric's unit if that mean is 0.
Interval interval_of_change(const Sample& before, const Sample& after, double confidence,
                            double noise) {
  if (!before.stddev && !after.stddev) {
    return assumed_interval(before.mean, after.mean, confidence, noise);
  }
  // Student's t for two repeats is so wide that a tenfold drop could pass. So repeats never count
  // for less than single trials with twice their deviation.
  double generous = usual_noise;
  for (const Sample* side : {&before, &after}) {
    if (side->stddev > 0) generous = std::max(generous, 2 * *side->stddev / std::abs(side->mean));
  }
  const Interval widest =
      assumed_interval(before.mean, after.mean, confidence, std::min(generous, 100.0));
  const auto measured = measured_interval(before, after, confidence);
  return measured && measured->half_width() <= widest.half_width() ? *measured : widest;
}

bool has_value_of(const Summary& summary, const std::string& metric) {
  return std::ranges::any_of(summary.points,
                             [&](const Point& point) { return point.metric(metric) != nullptr; });
}

// Returns the old run's metric as both runs have it, or else why they do not.
std::variant<MetricInfo, std::string> common_metric(const std::string& name, const Summary& before,
                                                    const Summary& after) {
  const auto& old_metrics = before.start().metrics;
  const auto& new_metrics = after.start().metrics;
  const auto was = std::ranges::find(old_metrics, name, &MetricInfo::name);
  const auto is = std::ranges::find(new_metrics, name, &MetricInfo::name);
  if (was == old_metrics.end() || !has_value_of(before, name))
    return "the old run has no value of it";
  if (is == new_metrics.end()) return "the new run does not measure it";
  if (was->unit != is->unit) {
    return fmt::format(R"(its unit was "{}" and is "{}" now)", was->unit, is->unit);
  }
  MetricInfo metric = *was;
  // The old run may date from when a time needed `better: lower`, and lack it.
  metric.lower_is_better |= is_unit_of_time(metric.unit) && is->lower_is_better;
  return metric;
}

// A point in the old run and in the new. It is null in a run that lacks it.
struct PointPair {
  const Point* before = nullptr;
  const Point* after = nullptr;
  bool is_outgrown = false;
  bool is_left_out = false;  // One run did not plan it.
  bool was_skipped = false;  // The new run's user ended all its trials.
};

std::vector<PointPair> pair_points(const Summary& before, const Summary& after,
                                   const PointMatcher& matcher) {
  std::vector<PointPair> pairs;
  std::map<std::string, std::size_t> by_key;
  const auto pair_of = [&](const Point& point) -> PointPair& {
    const auto [entry, is_new] = by_key.try_emplace(matcher.key_of(point), pairs.size());
    return is_new ? pairs.emplace_back() : pairs[entry->second];
  };
  for (const Point& point : before.points) pair_of(point).before = &point;
  for (const Point& point : after.points) pair_of(point).after = &point;

  // A search that gets further probes other values on its way.
  const std::string& axis = after.start().searched;
  const auto search_of = [&](const Point& point) {
    return point_key_by_value(without_parameter(matcher.parameters_of(point), axis));
  };
  const auto searched_value = [&](const Point& point) {
    const Parameter* parameter = find_parameter(point.parameters(), axis);
    return parameter != nullptr ? number_of(*parameter) : std::nullopt;
  };
  std::map<std::string, std::optional<double>> answers;
  for (const Point& point : after.points) {
    if (axis.empty()) break;
    auto& answer = answers[search_of(point)];
    if (point.is_largest) answer = searched_value(point);
  }
  const auto was_skipped = [&](std::size_t trial) {
    const auto& end = after.trials[trial].attempt->end;
    return end && was_skipped_by_user(*end);
  };
  for (PointPair& pair : pairs) {
    if (pair.after != nullptr) {
      pair.is_left_out = pair.before == nullptr;
      pair.was_skipped =
          !pair.after->trials.empty() && std::ranges::all_of(pair.after->trials, was_skipped);
      continue;
    }
    // A search plans all values of its axis, although it tries only some.
    const auto search = answers.find(search_of(*pair.before));
    pair.is_left_out = search == answers.end();
    if (pair.is_left_out) continue;
    const auto value = searched_value(*pair.before);
    const auto answer = search->second;
    // Which of the values beyond the limits get probed is a matter of chance.
    pair.is_outgrown = value && answer && (value < answer || !pair.before->limits.is_within());
  }
  return pairs;
}

// What holds for a point whatever the metric is said once, with the headline.
void add_remarks(ComparedPoint& compared, const PointPair& pair, const Summary& before,
                 const Summary& after) {
  const auto crashed = [](const Point* point) {
    return 1.0 * point->crashed / (point->crashed + point->succeeded);
  };
  const auto add = [&](const char* side, const Summary& summary, const Point& point) {
    std::vector<std::string> remarks = remarks_on(summary, point);
    std::erase(remarks, "pareto");  // It would stand twice in most rows.
    for (const auto& texts : {remarks, point.doubts}) {
      for (const auto& text : texts) compared.remarks.push_back(fmt::format("{}: {}", side, text));
    }
  };
  if (compared.before) add("old", before, *pair.before);
  compared.crashes_more =
      compared.before && compared.after && crashed(pair.after) > crashed(pair.before);
  if (compared.crashes_more) compared.remarks.emplace_back("more of its repeats fail now");
  if (compared.is_outgrown && pair.before->limits.is_within())
    compared.remarks.emplace_back("new: the search found a larger value");
  compared.left_limits = compared.before && compared.after && before.has_limits() &&
                         pair.before->limits.is_within() && !pair.after->limits.is_within();
  if (compared.after) add("new", after, *pair.after);
}

ComparedMetric gather_metric(const MetricInfo& metric, const std::vector<PointPair>& pairs) {
  const auto side_of = [&](const Point* point) -> std::pair<std::optional<Sample>, std::string> {
    if (point == nullptr) return {std::nullopt, "absent"};
    if (const auto* found = point->metric(metric.name)) return {found->sample, point->status()};
    return {std::nullopt, point->why_no_value()};
  };
  ComparedMetric compared{.metric = metric};
  for (const PointPair& pair : pairs) {
    ComparedPoint& point = compared.points.emplace_back();
    point.parameters = (pair.before != nullptr ? pair.before : pair.after)->parameters();
    std::tie(point.before, point.outcome_before) = side_of(pair.before);
    std::tie(point.after, point.outcome_after) = side_of(pair.after);
    point.is_outgrown = pair.is_outgrown;
    point.is_not_measured = pair.is_left_out || pair.was_skipped;
  }
  return compared;
}

// Where nothing is in common, all points stay, since they show why.
void leave_out_unplanned(std::vector<PointPair>& pairs, Comparison& comparison) {
  for (const PointPair& pair : pairs) {
    if (!pair.is_left_out) {
      comparison.has_common_point = true;
    } else if (pair.before != nullptr) {
      comparison.only_before.push_back(pair.before->parameters());
    } else {
      comparison.only_after.push_back(pair.after->parameters());
    }
  }
  if (comparison.has_common_point)
    std::erase_if(pairs, [](const PointPair& pair) { return pair.is_left_out; });
}

// Maps are matched by their names, which may stand for other fields now.
std::vector<Difference> differing_fields(const std::vector<PointPair>& pairs) {
  Circumstances was;
  Circumstances is;
  for (const PointPair& pair : pairs) {
    if (pair.before == nullptr || pair.after == nullptr) continue;
    for (const Parameter& value : pair.before->parameters()) {
      const Parameter* now = find_parameter(pair.after->parameters(), value.name);
      if (now == nullptr || now->text != value.text || now->fields == value.fields) continue;
      for (const Parameter& field : value.fields)
        was[field.name + " of " + value.text] = field.text;
      for (const Parameter& field : now->fields) is[field.name + " of " + value.text] = field.text;
    }
  }
  return differences_between(was, is);
}

bool is_in_both_runs(const ComparedPoint& point) { return point.before && point.after; }

// A metric outside the gate is judged as it would be inside, so that adding it keeps its verdicts.
void judge_metrics(Comparison& comparison) {
  std::vector<ComparedMetric*> all{&comparison};
  for (ComparedMetric& other : comparison.other_metrics) all.push_back(&other);
  const auto count_in = [](const ComparedMetric* compared) -> std::size_t {
    return std::ranges::count_if(compared->points, is_in_both_runs);
  };
  std::size_t gated = 0;
  for (const ComparedMetric* compared : all) gated += compared->is_gated ? count_in(compared) : 0;
  for (ComparedMetric* compared : all) {
    const std::size_t count = gated + (compared->is_gated ? 0 : count_in(compared));
    for (ComparedPoint& point : compared->points) {
      point.change =
          is_in_both_runs(point)
              ? judge_change(*point.before, *point.after, compared->metric.lower_is_better,
                             comparison.threshold, count, comparison.noise)
              : Change{.verdict = Verdict::missing};
      if (point.crashes_more) point.change.verdict = Verdict::worse;
    }
  }
}

}  // namespace

std::string_view to_string(Verdict verdict) {
  constexpr std::array<std::string_view, 5> names{"better", "worse", "same", "unsure", "missing"};
  return names.at(static_cast<std::size_t>(verdict));
}

Change judge_change(const Sample& before, const Sample& after, bool lower_is_better,
                    double threshold, std::size_t points_compared, double noise) {
  // Bonferroni: the chance of any false alarm among the points stays below 5%.
  const double confidence = 1 - 0.05 / static_cast<double>(points_compared);
  const double difference = after.mean - before.mean;
  const Interval interval = interval_of_change(before, after, confidence, noise);
  Change change;
  if (before.mean != 0 && std::isfinite(interval.half_width())) change.interval = interval;
  if (difference == 0) {
    change.value = 0;
  } else if (before.mean != 0) {
    change.value = difference / std::abs(before.mean);
  }

  // Two one-sided tests at 5% each, the usual proof of equivalence.
  const Interval plausible = interval_of_change(before, after, 0.90, noise);
  const bool is_large = !change.value || std::abs(*change.value) > threshold;
  if (is_large && !interval.contains(0)) {
    change.verdict = (difference < 0) == lower_is_better ? Verdict::better : Verdict::worse;
  } else if (before.values == after.values ||
             (before.mean != 0 && plausible.low >= -threshold && plausible.high <= threshold)) {
    change.verdict = Verdict::same;
  }
  return change;
}

bool ComparedPoint::is_regression() const {
  return change.verdict == Verdict::worse || (before && !after && !is_outgrown && !is_not_measured);
}

std::size_t ComparedMetric::regressions() const {
  return std::ranges::count_if(points, &ComparedPoint::is_regression);
}

bool Comparison::passes() const {
  const auto is_vouched_for = [](const ComparedPoint& point) {
    return point.after || point.is_outgrown;
  };
  return has_common_point && std::ranges::any_of(points, is_vouched_for) && regressions() == 0 &&
         std::ranges::none_of(other_metrics, [](const auto& other) {
           return other.is_gated && other.regressions() > 0;
         });
}

Comparison compare_runs(const Summary& before, const Summary& after, double threshold, double noise,
                        const std::vector<std::string>& gated) {
  auto names = mapped(before.start().metrics, [](const auto& metric) { return metric.name; });
  for (const std::string& name : gated) add_once(names, name);
  const std::vector<Difference> fixed = fixed_axes_that_differ(before, after);
  const PointMatcher matcher({&before, &after},
                             mapped(fixed, [](const auto& axis) { return axis.what; }));
  std::vector<PointPair> pairs = pair_points(before, after, matcher);
  Comparison comparison;
  leave_out_unplanned(pairs, comparison);
  comparison.threshold = threshold;
  comparison.noise = noise;
  for (const std::string& name : names) {
    const bool is_headline = name == before.headline.name;
    const bool is_gated = is_headline || std::ranges::count(gated, name) > 0;
    const auto metric = common_metric(name, before, after);
    if (const auto* why_not = std::get_if<std::string>(&metric)) {
      const std::string text = fmt::format("\"{}\" is not compared, since {}", name, *why_not);
      if (is_gated) {
        throw std::runtime_error(
            printable(fmt::format("the {} {}; compare runs with the same metrics{}",
                                  is_headline ? "old run's headline" : "gated metric", text,
                                  is_headline ? "" : ", or take it out of --gate")));
      }
      if (has_value_of(before, name)) comparison.left_out.push_back(text);
      continue;
    }
    ComparedMetric& compared = is_headline ? comparison : comparison.other_metrics.emplace_back();
    compared = gather_metric(std::get<MetricInfo>(metric), pairs);
    compared.is_gated = is_gated;
  }
  for (std::size_t i = 0; i < comparison.points.size(); ++i) {
    add_remarks(comparison.points[i], pairs[i], before, after);
  }
  judge_metrics(comparison);
  comparison.environment = fixed;
  append_to(comparison.environment, differing_fields(pairs));
  append_to(comparison.environment,
            differences_between(environment_of(before.start()), environment_of(after.start())));
  return comparison;
}

}  // namespace results
