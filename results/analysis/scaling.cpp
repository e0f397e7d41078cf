#include "results/analysis/scaling.h"

#include <algorithm>
#include <limits>
#include <tuple>

#include "results/analysis/axes.h"
#include "results/analysis/lists.h"
#include "results/analysis/work.h"
#include "results/meaning/metric_meaning.h"
#include "results/parameters.h"

namespace results {
namespace {

// A curve is measured from its smallest size that has a result.
void find_smallest_points(Summary& summary) {
  int fewest = std::numeric_limits<int>::max();
  int fewest_with_result = fewest;
  for (const Point& point : summary.points) {
    fewest = std::min(fewest, point.size);
    if (summary.has_result(point)) fewest_with_result = std::min(fewest_with_result, point.size);
  }
  for (const Curve& curve : curves_of(summary)) {
    const Point* smallest = std::ranges::min(curve.points, {}, [&](const Point* point) {
      return std::tuple(!summary.has_result(*point), point->size, point->first->num_nodes);
    });
    // As where `exclude` leaves a setting only at one size: being its own baseline would claim
    // 100%.
    if (curve.points.size() == 1 && smallest->size > fewest) continue;
    // Which sizes a search has tried a value at is chance, and must not move the baseline.
    if (!summary.start().searched.empty() && smallest->size > fewest_with_result) continue;
    for (const Point* point : curve.points) {
      summary.points[summary.index_of(*point)].smallest = summary.index_of(*smallest);
    }
  }
}

// A named baseline that failed stays the baseline: another would change what the figures mean.
void find_named_baselines(Summary& summary) {
  const Parameters& named = summary.start().baseline;
  const std::set<std::string> settled = axes_settled_by(summary, named);
  std::vector<std::string> groups;
  std::map<std::string, std::size_t> baselines;
  for (const Point& point : summary.points) {
    Parameters others = point.parameters();
    std::erase_if(others, [&](const Parameter& p) { return settled.contains(p.name); });
    groups.push_back(point_key(others));
    if (has_values(*point.first, named))
      baselines.try_emplace(groups.back(), summary.index_of(point));
  }
  for (Point& point : summary.points)
    point.baseline = value_at(baselines, groups[summary.index_of(point)]);
}

Ratio ratio_of_samples(const Sample& a, const Sample& b) {
  if (&a == &b) return {};
  Ratio ratio = ratio_of_means(a, b);
  if (!a.stddev || !b.stddev) ratio.interval.reset();
  return ratio;
}

void find_speedups(Summary& summary, const MetricInfo& metric) {
  for (Point& point : summary.points) {
    if (!point.baseline) continue;
    const Point& baseline = summary.points[*point.baseline];
    const auto here = point.metrics.find(metric.name);
    const auto there = baseline.metrics.find(metric.name);
    if (here == point.metrics.end() || there == baseline.metrics.end()) continue;
    const Sample& sample = here->second.sample;
    const Sample& base = there->second.sample;
    if (!(sample.mean > 0 && base.mean > 0)) continue;
    here->second.speedup =
        metric.lower_is_better ? ratio_of_samples(base, sample) : ratio_of_samples(sample, base);
  }
}

void find_efficiencies(Summary& summary, const MetricInfo& metric, const Work& work) {
  for (Point& point : summary.points) {
    const auto measured = point.metrics.find(metric.name);
    if (!point.smallest || measured == point.metrics.end()) continue;
    const auto& here = work.per_second[summary.index_of(point)];
    const auto& there = work.per_second[*point.smallest];
    if (!here || !there) continue;
    const double growth = 1.0 * point.size / summary.smallest_of(point).size;
    measured->second.efficiency = ratio_of_samples(*here, *there).divided_by(growth);
  }
}

}  // namespace

void relate_points(Summary& summary) {
  find_smallest_points(summary);
  if (summary.start().baseline.empty()) {
    for (Point& point : summary.points) point.baseline = point.smallest;
  } else {
    find_named_baselines(summary);
  }
  label_scaling(summary);
  for (const MetricInfo& metric : summary.start().metrics) {
    Work work = work_of(summary, metric);
    find_speedups(summary, metric);
    find_efficiencies(summary, metric, work);
    if (metric.name != summary.headline.name) continue;
    bool is_all_known = true;
    for (Point& point : summary.points) {
      if (!summary.has_result(point)) continue;
      point.work = std::move(work.per_second[summary.index_of(point)]);
      is_all_known = is_all_known && point.work;
    }
    // A time of unknown meaning may be that of loading or compiling, which no rate beside it tells.
    summary.ranks_by_work =
        is_all_known && (work.source.empty() || measures_of(metric) != Measures::unstated);
    summary.work_source = std::move(work.source);
    if (!is_all_known) summary.why_work_is_unknown = std::move(work.why_unknown);
  }
}

bool has_speedup(const Summary& summary, const Point& point) {
  const PointMetric* headline = summary.headline_of(point);
  return headline != nullptr && headline->speedup && point.baseline != point.place;
}

bool has_efficiency(const Summary& summary, const Point& point) {
  const PointMetric* headline = summary.headline_of(point);
  return headline != nullptr && headline->efficiency && point.smallest != point.place;
}

bool shows_efficiency(const Summary& summary) {
  return std::ranges::any_of(summary.points,
                             [&](const Point& point) { return has_efficiency(summary, point); });
}

}  // namespace results
