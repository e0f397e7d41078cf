#include "results/analysis/work.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "results/analysis/batch.h"
#include "results/meaning/metric_meaning.h"

namespace results {
namespace {

using AmountAt = std::function<std::optional<double>(const Point&)>;

// Turns the metric's values into speeds, and multiplies each by its point's amount of work.
Work work_from(const Summary& summary, const MetricInfo& metric, const AmountAt& amount_at,
               std::string source) {
  Work work{.source = std::move(source)};
  for (const Point& point : summary.points) {
    std::optional<Sample>& sample = work.per_second.emplace_back();
    const auto mean = positive_mean(point, metric.name);
    const auto amount = amount_at(point);
    if (!mean || !amount) continue;
    // Scaled, not inverted one by one, so that the result agrees with the mean that is shown.
    const double factor = metric.lower_is_better ? *amount / *mean / *mean : *amount;
    std::vector<double> values = point.metrics.at(metric.name).sample.values;
    for (double& value : values) value *= factor;
    sample = sample_of(std::move(values));
    if (!std::isnormal(sample->mean)) sample.reset();
  }
  return work;
}

std::optional<double> same_amount(const Point&) { return 1; }

Work work_from_rate(const Summary& summary, const MetricInfo& metric) {
  if (measures_of(metric) != Measures::gpu_rate) return work_from(summary, metric, same_amount, "");
  const bool by_nodes = is_per_node(metric);
  return work_from(
      summary, metric,
      [&](const Point& point) { return by_nodes ? point.first->num_nodes : devices_of(point); },
      fmt::format("{} times the {}s", metric.name, by_nodes ? "node" : summary.size_unit()));
}

bool is_fixed_along_curves(const Summary& summary, const BatchSource& batch) {
  return std::ranges::all_of(curves_of(summary), [&](const Curve& curve) {
    std::optional<double> first;
    return std::ranges::all_of(curve.points, [&](const Point* point) {
      if (!summary.has_result(*point)) return true;
      if (!first) first = batch.at(*point);
      return first && first == batch.at(*point);
    });
  });
}

// Returns all ways to derive the work from a time or a rate of steps, the most direct first.
std::vector<Work> ways_from_time(const Summary& summary, const MetricInfo& metric) {
  const bool is_step = measures_of(metric) == Measures::step_time;
  std::vector<Work> ways;
  for (const MetricInfo& other : summary.start().metrics) {
    if (metric.name != summary.headline.name && !is_step) break;
    if (!is_surely_rate_of_work(other)) continue;
    Work& way = ways.emplace_back(work_from_rate(summary, other));
    if (way.source.empty()) way.source = other.name;
  }
  for (const BatchSource& batch : batch_sources(summary.start())) {
    if (is_step) {
      ways.push_back(work_from(
          summary, metric, [&](const Point& point) { return batch.at(point); },
          fmt::format("{} {} {}", batch.in_words(summary),
                      metric.lower_is_better ? "over" : "times", metric.name)));
    } else if (!batch.is_per_device && is_fixed_along_curves(summary, batch)) {
      // Steps or an epoch: with one global batch, both are the same work at every size.
      ways.push_back(work_from(summary, metric, same_amount, ""));
    }
  }
  return ways;
}

std::string label_of_growth(double growth, double devices, double tolerance) {
  if (std::abs(growth - 1) < tolerance) return "strong";
  return std::abs(growth / devices - 1) < tolerance ? "weak" : "";
}

// The work of a step as the logs imply it, where they have both a rate and a step's time.
AmountAt implied_batch(const RunStart& start) {
  const auto rate = std::ranges::find_if(start.metrics, [](const MetricInfo& metric) {
    return is_surely_rate_of_work(metric) && !is_per_node(metric);
  });
  const auto step = std::ranges::find_if(start.metrics, [](const MetricInfo& metric) {
    return metric.lower_is_better && measures_of(metric) == Measures::step_time;
  });
  if (rate == start.metrics.end() || step == start.metrics.end())
    return [](const Point&) { return std::nullopt; };
  const bool is_per_gpu = measures_of(*rate) == Measures::gpu_rate;
  return [=](const Point& point) -> std::optional<double> {
    const auto work = positive_mean(point, rate->name);
    const auto time = positive_mean(point, step->name);
    if (!work || !time) return std::nullopt;
    return *work * *time * (is_per_gpu ? devices_of(point) : 1);
  };
}

std::string kind_of_scaling(const Point& point, const Point& smaller,
                            const std::vector<BatchSource>& batches, const AmountAt& implied) {
  const double devices = 1.0 * point.size / smaller.size;
  std::string by_name;
  for (const BatchSource& batch : batches) {
    const auto here = batch.at(point);
    const auto there = batch.at(smaller);
    if (!here && !there) continue;
    if (here && there) by_name = label_of_growth(*here / *there, devices, 1e-6);
    if (batch.batch.is_logged) return by_name;
    break;
  }
  const auto here = implied(point);
  const auto there = implied(smaller);
  if (!here || !there) return by_name;
  // A rate and a time are seldom averaged over the very same steps.
  return label_of_growth(*here / *there, devices, std::min(0.1, (devices - 1) / 4));
}

}  // namespace

Work work_of(const Summary& summary, const MetricInfo& metric) {
  Work best{.per_second = std::vector<std::optional<Sample>>(summary.points.size())};
  const Measures measures = measures_of(metric);
  if (measures == Measures::other) {
    best.why_unknown = metric.name + " does not tell how much work is done each second";
    return best;
  }
  if (measures != Measures::step_time && measures != Measures::unstated) {
    return work_from_rate(summary, metric);
  }
  const auto known = [](const Work& work) {
    return std::ranges::count_if(work.per_second,
                                 [](const auto& sample) { return sample.has_value(); });
  };
  for (Work& way : ways_from_time(summary, metric)) {
    if (known(way) > known(best)) best = std::move(way);
  }
  best.why_unknown =
      measures == Measures::step_time
          ? fmt::format(
                "the work of a step, which {} is about, is unknown; add a parameter or a "
                "metric named global_batch, or batch_size for a device's",
                metric.name)
          : fmt::format(
                "the work done in {} is unknown; give that metric `measures: job_time` if "
                "the work is the same at every size, or `measures: step_time`",
                metric.name);
  return best;
}

std::optional<std::string> axis_that_bars_ranking(const Summary& summary) {
  if (summary.ranks_by_work || measures_of(summary.headline) != Measures::step_time) {
    return std::nullopt;
  }
  return varied_batch_axis(summary);
}

void label_scaling(Summary& summary) {
  const bool is_same_work = measures_of(summary.headline) == Measures::job_time;
  const std::vector<BatchSource> batches = batch_sources(summary.start());
  const AmountAt implied = implied_batch(summary.start());
  for (Point& point : summary.points) {
    if (!point.smallest) continue;
    const Point& smallest = summary.smallest_of(point);
    if (point.size == smallest.size) continue;
    point.scaling = is_same_work ? "strong" : kind_of_scaling(point, smallest, batches, implied);
  }
}

}  // namespace results
