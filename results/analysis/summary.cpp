#include "results/analysis/summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "results/analysis/searches.h"
#include "results/parameters.h"

namespace results {
namespace {

TrialResult result_of_trial(const Run& run, const Trial& trial, const Attempt& last, bool is_live) {
  TrialResult result{.trial = &trial, .attempt = &last, .attempts = run.attempt_count(trial.id)};
  if (last.end) result.status = last.end->status;
  result.outcome = to_string(result.status);
  if (!last.end && is_live) result.outcome = "running";
  if (last.end && last.end->cause && result.status != Status::ok) result.outcome = *last.end->cause;
  return result;
}

void gather_points(Summary& summary) {
  std::map<std::string, std::size_t> point_by_key;
  std::map<const Trial*, std::size_t> point_of_trial;
  for (const Trial& trial : summary.start().trials) {
    const auto [entry, is_new] =
        point_by_key.try_emplace(point_key(trial.parameters), summary.points.size());
    if (is_new) {
      const int size = summary.start().cpu ? trial.num_nodes : trial.total_gpus();
      summary.points.push_back({.first = &trial, .size = std::max(size, 1)});
    }
    ++summary.points[entry->second].planned;
    point_of_trial[&trial] = entry->second;
    if (const Attempt* last = summary.run->last_attempt(trial.id)) {
      summary.trials.push_back(result_of_trial(*summary.run, trial, *last, summary.is_live));
    }
  }
  std::ranges::sort(summary.trials, {}, &TrialResult::attempt);
  for (std::size_t i = 0; i < summary.trials.size(); ++i) {
    summary.points[point_of_trial[summary.trials[i].trial]].trials.push_back(i);
  }
}

// What was seen to fail says more than what was cut short or never tried.
std::string why_no_result(const Summary& summary, const Point& point) {
  if (point.trials.empty()) return "not_run";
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
  for (const std::size_t index : point.trials) {
    TrialResult& trial = summary.trials[index];
    if (trial.status != Status::ok) continue;
    point.is_estimated = point.is_estimated || trial.attempt->end->stopped_early;
    for (const auto& [name, value] : trial.attempt->end->metrics) {
      if (!std::isfinite(value)) continue;
      metrics[name].push_back(value);
      if (name == summary.headline.name) with_headline.push_back(&trial);
    }
    for (const auto& [name, value] : trial_telemetry(*trial.attempt, summary.headline)) {
      telemetry[name].push_back(value);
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

std::optional<Parameter> value_in_trial(const Trial& trial, const std::string& name) {
  if (const Parameter* axis = find_parameter(trial.parameters, name)) return *axis;
  if (const Parameter* derived = find_parameter(trial.derived, name)) return *derived;
  if (name == "gpus_per_node") return Parameter{name, std::to_string(trial.gpus_per_node), true};
  if (name == "total_gpus") return Parameter{name, std::to_string(trial.total_gpus()), true};
  return std::nullopt;
}

bool is_named_baseline(const Trial& trial, const Parameters& baseline) {
  return std::ranges::all_of(baseline, [&](const Parameter& wanted) {
    const auto found = value_in_trial(trial, wanted.name);
    return found && (found->text == wanted.text ||
                     point_key_by_value({*found}) == point_key_by_value({wanted}));
  });
}

// Equal for the points that share a baseline.
std::string baseline_group(const Summary& summary, const Point& point) {
  const Parameters& named = summary.start().baseline;
  const bool by_size = named.empty() || find_parameter(named, "total_gpus") != nullptr;
  Parameters others = by_size ? summary.curve_of(point) : point.parameters();
  std::erase_if(others, [&](const Parameter& p) { return find_parameter(named, p.name); });
  return point_key(others);
}

// Weak: each device's batch stays as it is. Strong: the whole job's does.
std::string kind_of_scaling(const Point& point, const Point& baseline) {
  if (point.size == baseline.size) return "";
  const auto growth = [&](const std::string& name) -> std::optional<double> {
    const auto here = value_in_trial(*point.first, name);
    const auto there = value_in_trial(*baseline.first, name);
    if (!here || !there || !number_of(*here) || !number_of(*there)) return std::nullopt;
    return *number_of(*here) / *number_of(*there);
  };
  const double devices = 1.0 * point.size / baseline.size;
  std::optional<double> work = growth("global_batch");
  if (!work) work = growth("global_batch_size");
  if (const auto per_device = growth("batch_size"); !work && per_device) {
    work = *per_device * devices;
  }
  if (work && std::abs(*work - 1) < 1e-9) return "strong";
  if (work && std::abs(*work - devices) < 1e-9) return "weak";
  return "";
}

void relate_to_baseline(const RunStart& start, Point& point, const Point& baseline) {
  point.scaling = kind_of_scaling(point, baseline);
  for (const MetricInfo& metric : start.metrics) {
    const auto here = point.metrics.find(metric.name);
    const auto there = baseline.metrics.find(metric.name);
    if (here == point.metrics.end() || there == baseline.metrics.end()) continue;
    const Sample& sample = here->second.sample;
    const Sample& base = there->second.sample;
    if (!(sample.mean > 0 && base.mean > 0)) continue;
    Ratio speedup;
    if (&point != &baseline) {
      speedup =
          metric.lower_is_better ? ratio_of_means(base, sample) : ratio_of_means(sample, base);
    }
    if (!sample.stddev || !base.stddev) speedup.interval.reset();
    here->second.speedup = speedup;
    // A rate per worker stays as it is under ideal scaling.
    here->second.efficiency =
        metric.is_per_worker ? speedup : speedup.divided_by(1.0 * point.size / baseline.size);
  }
}

// A baseline that failed stays the baseline: another would change what the figures mean.
void find_baselines(Summary& summary) {
  std::vector<Point>& points = summary.points;
  const auto order = [&](std::size_t i) {
    return std::pair(points[i].size, points[i].first->num_nodes);
  };
  std::vector<std::string> groups;
  std::map<std::string, std::size_t> baselines;
  for (std::size_t i = 0; i < points.size(); ++i) {
    groups.push_back(baseline_group(summary, points[i]));
    if (!is_named_baseline(*points[i].first, summary.start().baseline)) continue;
    std::size_t& chosen = baselines.try_emplace(groups.back(), i).first->second;
    if (order(i) < order(chosen)) chosen = i;
  }
  std::map<std::string, int> members;
  for (const std::string& group : groups) ++members[group];
  const auto smallest = std::ranges::min_element(points, {}, &Point::size);
  for (std::size_t i = 0; i < points.size(); ++i) {
    // As where `zip` ties an axis to the node count: being its own baseline would claim 100%.
    const bool is_alone = members[groups[i]] == 1 && summary.start().baseline.empty();
    if (is_alone && points[i].size > smallest->size) continue;
    const auto found = baselines.find(groups[i]);
    if (found == baselines.end()) continue;
    // Which sizes a search has tried a value at is chance, and must not move the baseline.
    const bool is_by_chance = !summary.start().searched.empty() && summary.start().baseline.empty();
    if (is_by_chance && points[found->second].size > smallest->size) continue;
    points[i].baseline = found->second;
    relate_to_baseline(summary.start(), points[i], points[found->second]);
  }
}

void find_best_point(Summary& summary) {
  const auto best = std::ranges::max_element(
      summary.points, {}, [&](const Point& point) { return summary.merit_of(point); });
  if (best != summary.points.end() && summary.headline_of(*best) != nullptr) {
    summary.best = best - summary.points.begin();
  }
}

// Hooks count here, although not in the trial's seconds. What outlived the main processes only
// because their driver was dead does not.
double end_time_of(const Attempt& attempt, const std::vector<double>& driver_starts) {
  if (!attempt.end) return attempt.start.time;
  double latest = attempt.start.time + attempt.end->seconds;
  const auto& outcomes = attempt.end->processes;
  for (std::size_t i = 0; i < std::min(outcomes.size(), attempt.start.processes.size()); ++i) {
    if (attempt.start.processes[i].kind != ProcessKind::main) continue;
    latest = std::max(latest, outcomes[i].ended.value_or(latest));
  }
  const auto next_driver = std::ranges::upper_bound(driver_starts, latest);
  for (const ProcessOutcome& process : outcomes) {
    const double ended = process.ended.value_or(latest);
    if (next_driver == driver_starts.end() || ended < *next_driver)
      latest = std::max(latest, ended);
  }
  return latest;
}

}  // namespace

const PointMetric* Summary::headline_of(const Point& point) const {
  const auto found = point.metrics.find(headline.name);
  return found == point.metrics.end() ? nullptr : &found->second;
}

double Summary::merit_of(const Point& point) const {
  const PointMetric* measured = headline_of(point);
  if (measured == nullptr) return -HUGE_VAL;
  return headline.lower_is_better ? -measured->sample.mean : measured->sample.mean;
}

Parameters Summary::curve_of(const Point& point) const {
  Parameters others = point.parameters();
  std::erase_if(others, [&](const Parameter& parameter) {
    return parameter.name == "num_nodes" || (parameter.name == "gpus_per_node" && !start().cpu);
  });
  return others;
}

Summary summarize(const Run& run, bool is_live) {
  Summary summary{.run = &run, .is_live = is_live};
  if (!run.start().metrics.empty()) summary.headline = run.start().metrics.front();
  gather_points(summary);
  for (Point& point : summary.points) measure_point(summary, point);
  arrange_searches(summary);
  find_baselines(summary);
  find_best_point(summary);
  return summary;
}

std::vector<Curve> curves_of(const Summary& summary) {
  std::vector<Curve> curves;
  std::map<std::string, std::size_t> by_key;
  for (const Point& point : summary.points) {
    Parameters parameters = summary.curve_of(point);
    const auto [entry, is_new] = by_key.try_emplace(point_key(parameters), curves.size());
    if (is_new) curves.push_back({std::move(parameters)});
    curves[entry->second].points.push_back(&point);
  }
  for (Curve& curve : curves) std::ranges::stable_sort(curve.points, {}, &Point::size);
  return curves;
}

std::vector<TimedAttempt> timed_attempts(const Summary& summary) {
  std::map<std::string_view, const Trial*> trials;
  for (const Trial& trial : summary.start().trials) trials[trial.id] = &trial;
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

MetricValues trial_telemetry(const Attempt& attempt, const MetricInfo& headline) {
  if (!attempt.end) return {};
  std::map<std::string, std::vector<double>> readings;
  std::map<std::string, std::set<std::string>> reporting;
  for (const HostTelemetry& host : attempt.end->telemetry) {
    for (const auto& [name, value] : host.values) {
      readings[name].push_back(value);
      reporting[name].insert(host.host);
    }
  }
  MetricValues whole;
  for (const auto& [name, values] : readings) {
    const double mean = sample_of(values).mean;
    if (name == "gpu_power_w" || name.starts_with("net_")) {
      const auto& hosts = reporting[name];
      const auto reports = [&](const std::string& host) { return hosts.contains(host); };
      if (std::ranges::all_of(attempt.start.hosts, reports)) {
        whole[name] = mean * static_cast<double>(values.size());
      }
    } else {
      whole[name] = name == "gpu_memory_mib" ? std::ranges::max(values) : mean;
    }
  }
  const auto rate = attempt.end->metrics.find(headline.name);
  const auto power = whole.find("gpu_power_w");
  if (headline.unit.ends_with("/s") && rate != attempt.end->metrics.end() && power != whole.end() &&
      power->second > 0) {
    whole["per_joule"] = rate->second / power->second;
  }
  return whole;
}

}  // namespace results
