#include "results/analysis/trade_off.h"

#include <algorithm>
#include <functional>

#include "results/analysis/limits.h"

namespace results {
namespace {

std::vector<MetricInfo> traded_metrics(const Summary& summary) {
  std::vector<std::string> names = summary.start().pareto;
  if (names.empty()) {
    names = summary.limited;
    std::erase(names, summary.headline.name);
    names.insert(names.begin(), summary.headline.name);
    names.resize(std::min<std::size_t>(names.size(), 2));
  }
  const auto& metrics = summary.start().metrics;
  std::vector<MetricInfo> traded;
  for (const std::string& name : names) {
    const auto found = std::ranges::find(metrics, name, &MetricInfo::name);
    if (found == metrics.end()) return {};  // The logs were read again for other metrics.
    traded.push_back(*found);
  }
  if (traded.size() < 2) traded.clear();
  return traded;
}

}  // namespace

void judge_limits(Summary& summary) {
  const Limits limits(summary.start());
  summary.limited = limits.metrics();
  summary.traded = traded_metrics(summary);
  if (limits.empty()) return;
  for (Point& point : summary.points) {
    std::vector<const AttemptEnd*> ends;
    for (const std::size_t index : point.trials) {
      const auto& end = summary.trials[index].attempt->end;
      if (end) ends.push_back(&*end);
    }
    point.limits = limits.judge(*point.first, ends);
  }
}

void find_front(Summary& summary) {
  if (summary.traded.empty()) return;
  using Gains = std::vector<double>;  // Higher is better in each.
  std::vector<std::pair<Gains, Point*>> candidates;
  for (Point& point : summary.points) {
    Gains gains;
    for (const MetricInfo& metric : summary.traded) {
      if (const PointMetric* measured = point.metric(metric.name))
        gains.push_back(metric.lower_is_better ? -measured->sample.mean : measured->sample.mean);
    }
    if (gains.size() == summary.traded.size() && point.doubts.empty())
      candidates.emplace_back(std::move(gains), &point);
  }
  // In this order, a point can be beaten only by one before it.
  std::ranges::sort(candidates, std::greater());
  std::vector<const Gains*> front;
  for (const auto& candidate : candidates) {
    const Gains& gains = candidate.first;
    const auto beats_it = [&](const Gains* other) {
      return *other != gains && std::ranges::equal(*other, gains, std::greater_equal());
    };
    // With two metrics, the front's last point is its best in the second.
    const auto first = gains.size() == 2 && !front.empty() ? front.end() - 1 : front.begin();
    if (std::any_of(first, front.end(), beats_it)) continue;
    front.push_back(&gains);
    candidate.second->is_on_front = true;
  }
}

bool is_too_close_to_call(const Point& point) {
  return point.limits.is_close && point.succeeded > 1;
}

std::vector<std::pair<std::string, bool>> trade_off_marks(const Summary& summary,
                                                          const Point& point) {
  std::vector<std::pair<std::string, bool>> marks;
  if (summary.has_limits()) marks.emplace_back("within_limits", point.is_within_limits());
  if (!summary.traded.empty()) marks.emplace_back("pareto", point.is_on_front);
  if (!marks.empty()) marks.emplace_back("best", summary.is_best(point));
  return marks;
}

}  // namespace results
