#include "results/analysis/summary.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <utility>

#include "results/analysis/axes.h"
#include "results/analysis/cluster_time.h"
#include "results/analysis/lists.h"
#include "results/analysis/metric_curves.h"
#include "results/analysis/run_doubts.h"
#include "results/analysis/scaling.h"
#include "results/analysis/searches.h"
#include "results/analysis/trade_off.h"
#include "results/analysis/trial_telemetry.h"
#include "results/analysis/work.h"
#include "results/parameters.h"

namespace results {
namespace {

TrialResult result_of_trial(const Run& run, const Trial& trial, const Attempt& last, bool is_live) {
  TrialResult result{.trial = &trial, .attempt = &last, .attempts = run.attempt_count(trial.id)};
  if (last.end) result.status = last.end->status;
  result.outcome = to_string(result.status);
  if (!last.end && is_live) result.outcome = outcome_running;
  if (last.end && last.end->cause && result.status != Status::ok) result.outcome = *last.end->cause;
  if (!last.end) return result;
  result.warnings = last.end->warnings;
  if (result.status == Status::ok) result.doubts = last.end->doubts;
  for (const std::string& doubt : result.doubts) add_once(result.warnings, doubt);
  return result;
}

void gather_points(Summary& summary) {
  std::map<std::string, std::size_t> point_by_key;
  for (const Trial& trial : summary.start().trials) {
    const auto [entry, is_new] =
        point_by_key.try_emplace(point_key(trial.parameters), summary.points.size());
    if (is_new) {
      const int size = summary.start().cpu ? trial.num_nodes : trial.total_gpus();
      summary.points.push_back({.first = &trial, .size = std::max(size, 1)});
    }
    ++summary.points[entry->second].planned;
    if (const Attempt* last = summary.run->last_attempt(trial.id)) {
      summary.trials.push_back(result_of_trial(*summary.run, trial, *last, summary.is_live));
      summary.trials.back().point = entry->second;
    }
  }
  std::ranges::sort(summary.trials, {}, &TrialResult::attempt);
  for (std::size_t i = 0; i < summary.trials.size(); ++i) {
    summary.points[summary.trials[i].point].trials.push_back(i);
  }
}

void gather_profiled_trials(Summary& summary) {
  std::map<std::string, const Trial*> by_point;
  for (const Trial& trial : summary.start().profiled_trials)
    by_point[point_key(trial.parameters)] = &trial;
  if (by_point.empty()) return;
  for (Point& point : summary.points) {
    const auto found = by_point.find(point_key(point.parameters()));
    if (found == by_point.end()) continue;
    const Attempt* last = summary.run->last_attempt(found->second->id);
    if (last == nullptr) continue;
    point.profiled = summary.profiled.size();
    summary.profiled.push_back(
        result_of_trial(*summary.run, *found->second, *last, summary.is_live));
    summary.profiled.back().point = summary.index_of(point);
  }
}

// What was seen to fail says more than what was cut short or never tried.
std::string why_no_result(const Summary& summary, const Point& point) {
  if (point.trials.empty()) return outcome_not_run;
  const auto vagueness = [&](std::size_t index) {
    const Status status = summary.trials[index].status;
    return (status == Status::skipped ? 2 : 0) + (status == Status::interrupted ? 1 : 0);
  };
  const TrialResult& trial = summary.trials[std::ranges::min(point.trials, {}, vagueness)];
  return trial.status == Status::ok ? "no_metric" : trial.outcome;
}

void measure_point(Summary& summary, Point& point) {
  std::map<std::string, std::vector<double>> metrics;
  std::map<std::string, std::vector<double>> telemetry;
  std::vector<TrialResult*> with_headline;
  const bool covers_steps = telemetry_covers_steps(summary, point);
  for (const std::size_t index : point.trials) {
    TrialResult& trial = summary.trials[index];
    point.crashed += trial.has_crashed() ? 1 : 0;
    point.shared_host += trial.shared_with.empty() ? 0 : 1;
    if (trial.status != Status::ok) continue;
    ++point.succeeded;
    point.is_estimated = point.is_estimated || trial.attempt->end->stopped_early;
    for (const auto& [name, value] : trial.attempt->end->metrics) {
      if (!std::isfinite(value)) continue;
      metrics[name].push_back(value);
      if (name == summary.headline.name) with_headline.push_back(&trial);
    }
    for (const auto& [name, value] : trial_telemetry(*trial.attempt, summary.headline)) {
      if (!covers_steps || trial.attempt->end->telemetry_span) telemetry[name].push_back(value);
    }
  }
  for (auto& [name, values] : metrics) point.metrics[name].sample = sample_of(std::move(values));
  for (auto& [name, values] : telemetry) point.telemetry[name] = sample_of(std::move(values)).mean;

  const PointMetric* headline = summary.headline_of(point);
  point.outcome = headline != nullptr ? "ok" : why_no_result(summary, point);
  if (headline == nullptr) return;
  for (const std::size_t index : find_outliers(headline->sample.values)) {
    with_headline[index]->is_outlier = true;
  }
}

const Sample& ranked_sample(const Summary& summary, const Point& point) {
  return summary.ranks_by_work && point.work ? *point.work
                                             : point.metrics.at(summary.headline.name).sample;
}

bool is_equal_but_for_rounding(double a, double b) {
  return std::abs(a - b) <= 1e-12 * std::max(std::abs(a), std::abs(b));
}

// Without repeats nothing is known of the noise, and only equal values are alike.
bool cannot_be_told_apart(const Sample& a, const Sample& b) {
  const auto difference = difference_of_means(a, b).interval(0.95);
  return is_equal_but_for_rounding(a.mean, b.mean) || (difference && difference->contains(0));
}

bool clearly_beats(const Summary& summary, const Point& a, const Point& b) {
  return summary.merit_of(a) > summary.merit_of(b) &&
         !cannot_be_told_apart(ranked_sample(summary, a), ranked_sample(summary, b));
}

// Returns the points that are likeliest to beat another clearly, which are the best once a part of
// their noise is taken off. Comparing all pairs would take quadratic time.
std::set<const Point*> surest_points(const Summary& summary, std::vector<const Point*> candidates) {
  std::erase_if(candidates,
                [&](const Point* point) { return !ranked_sample(summary, *point).ci95; });
  if (candidates.empty()) return {};
  std::set<const Point*> surest;
  for (const double share : std::array{0.125, 0.25, 0.5, 1.0, 2.0, 8.0}) {
    surest.insert(*std::ranges::max_element(candidates, {}, [&](const Point* point) {
      return summary.merit_of(*point) - share * ranked_sample(summary, *point).ci95->half_width();
    }));
  }
  return surest;
}

// Tells whether neither the nodes nor the GPUs per node ever fall from one size to the next.
bool is_one_line(const Curve& curve) {
  return std::ranges::adjacent_find(curve.points, [](const Point* a, const Point* b) {
           return b->first->num_nodes < a->first->num_nodes ||
                  b->first->gpus_per_node < a->first->gpus_per_node;
         }) == curve.points.end();
}

std::vector<Curve> split_curve(const Curve& curve, const char* axis, int Trial::*count) {
  std::map<int, std::vector<const Point*>> by_count;
  for (const Point* point : curve.points) by_count[point->first->*count].push_back(point);
  std::vector<Curve> parts;
  for (auto& [value, points] : by_count) {
    parts.push_back({curve.parameters, std::move(points)});
    parts.back().parameters.push_back({axis, std::to_string(value), true});
  }
  return parts;
}

}  // namespace

std::string metric_title(const MetricInfo& metric) {
  return metric.unit.empty() ? metric.name : metric.name + " (" + metric.unit + ")";
}

bool TrialResult::has_crashed() const {
  return status == Status::failed || status == Status::no_metric || status == Status::timeout ||
         status == Status::stalled;
}

bool Summary::has_result() const {
  return std::ranges::any_of(points, [&](const Point& point) { return has_result(point); });
}

std::vector<const TrialResult*> Summary::ok_trials_of(const Point& point) const {
  std::vector<const TrialResult*> ok;
  for (const std::size_t index : point.trials)
    if (trials[index].status == Status::ok) ok.push_back(&trials[index]);
  return ok;
}

const PointMetric* Point::metric(const std::string& name) const {
  const auto found = metrics.find(name);
  return found == metrics.end() ? nullptr : &found->second;
}

double Summary::merit_of(const Point& point) const {
  const PointMetric* measured = headline_of(point);
  if (measured == nullptr) return -HUGE_VAL;
  if (ranks_by_work && point.work) return point.work->mean;
  return headline.lower_is_better ? -measured->sample.mean : measured->sample.mean;
}

Parameters Summary::curve_of(const Point& point) const {
  Parameters others = point.parameters();
  std::erase_if(others, [&](const Parameter& each) { return size_axes.contains(each.name); });
  return others;
}

std::size_t Summary::planned() const {
  std::size_t count = 0;
  for (const Point& point : points) count += point.planned;
  return count;
}

Leaders leaders_among(const Summary& summary, std::vector<const Point*> points) {
  std::erase_if(points, [&](const Point* point) {
    return !summary.has_result(*point) || !point->doubts.empty() || !point->limits.is_within();
  });
  if (points.empty()) return {};
  const Point* best = points.front();
  for (const Point* point : points) {
    const double merit = summary.merit_of(*point);
    const double to_beat = summary.merit_of(*best);
    if (merit > to_beat && !is_equal_but_for_rounding(merit, to_beat)) best = point;
  }
  const auto surest = surest_points(summary, points);
  std::erase_if(points, [&](const Point* point) {
    const auto beats_it = [&](const Point* other) {
      return clearly_beats(summary, *other, *point);
    };
    return point != best &&
           (std::ranges::any_of(surest, beats_it) ||
            !cannot_be_told_apart(ranked_sample(summary, *point), ranked_sample(summary, *best)));
  });
  if (points.size() == 1) points.clear();
  return {best, std::move(points)};
}

void find_best_point(Summary& summary) {
  summary.best.reset();
  for (Point& point : summary.points) point.is_tied = false;
  if (axis_that_bars_ranking(summary)) return;
  const auto [best, tied] = leaders_among(summary, pointers_to(summary.points));
  if (best != nullptr) summary.best = summary.index_of(*best);
  for (const Point* point : tied) summary.points[summary.index_of(*point)].is_tied = true;
}

bool telemetry_covers_steps(const Summary& summary, const Point& point) {
  return std::ranges::any_of(point.trials, [&](std::size_t index) {
    const TrialResult& trial = summary.trials[index];
    return trial.status == Status::ok && trial.attempt->end->telemetry_span;
  });
}

Summary summarize(const Run& run, bool is_live) {
  Summary summary{.run = &run, .is_live = is_live};
  if (!run.start().metrics.empty()) summary.headline = run.start().metrics.front();
  gather_points(summary);
  auto sharers = host_sharers(summary);
  for (TrialResult& trial : summary.trials) trial.shared_with = std::move(sharers[trial.attempt]);
  for (Point& point : summary.points) measure_point(summary, point);
  judge_limits(summary);
  arrange_searches(summary);
  for (Point& point : summary.points) {
    point.place = summary.index_of(point);
    for (const std::size_t index : point.trials) summary.trials[index].point = point.place;
  }
  gather_profiled_trials(summary);
  gather_curves(summary);
  relate_axes(summary);
  relate_points(summary);
  find_doubts(summary);
  find_best_point(summary);
  find_front(summary);
  summary.text_axes = axes_kept_as_text(
      mapped(summary.points, [](const Point& point) { return &point.parameters(); }));
  return summary;
}

std::vector<Curve> curves_of(const Summary& summary) {
  const auto key_of = [&](const Point* point) { return point_key(summary.curve_of(*point)); };
  std::vector<Curve> curves;
  for (auto& points : grouped(pointers_to(summary.points), key_of)) {
    curves.push_back({summary.curve_of(*points.front()), std::move(points)});
    std::ranges::stable_sort(curves.back().points, {}, &Point::size);
  }
  return curves;
}

std::vector<Curve> series_of(const Summary& summary) {
  std::vector<Curve> series;
  for (Curve& curve : curves_of(summary)) {
    if (is_one_line(curve)) {
      series.push_back(std::move(curve));
      continue;
    }
    auto by_nodes = split_curve(curve, "num_nodes", &Trial::num_nodes);
    auto by_gpus = split_curve(curve, "gpus_per_node", &Trial::gpus_per_node);
    append_to(series, std::move(by_nodes.size() <= by_gpus.size() ? by_nodes : by_gpus));
  }
  return series;
}

}  // namespace results
