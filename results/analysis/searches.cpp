#include "results/analysis/searches.h"

#include <algorithm>
#include <utility>

#include "results/parameters.h"

namespace results {
namespace {

bool is_unfinished(Status status) {
  return status == Status::lost || status == Status::interrupted || status == Status::skipped;
}

}  // namespace

void arrange_searches(Summary& summary) {
  const std::string& axis = summary.start().searched;
  if (axis.empty()) return;
  std::map<std::string, std::size_t> search_by_key;
  std::vector<std::vector<Point>> searches;
  for (Point& point : std::exchange(summary.points, {})) {
    const auto key = point_key(without_parameter(point.parameters(), axis));
    const auto [entry, is_new] = search_by_key.try_emplace(key, searches.size());
    (is_new ? searches.emplace_back() : searches[entry->second]).push_back(std::move(point));
  }
  for (std::vector<Point>& points : searches) {
    std::ranges::sort(points, {}, [&](const Point& point) {
      const Parameter* value = find_parameter(point.parameters(), axis);
      return value != nullptr ? number_of(*value) : std::nullopt;
    });
    Point* largest = nullptr;
    bool is_settled = true;
    for (Point& point : points) {
      bool fits = point.outcome == "ok" || point.outcome == "no_metric";
      is_settled = is_settled && !point.trials.empty();
      for (const std::size_t index : point.trials) {
        const TrialResult& trial = summary.trials[index];
        const bool is_too_much = trial.attempt->end && is_too_large(*trial.attempt->end);
        fits = fits && !is_too_much;
        is_settled = is_settled && (is_too_much || !is_unfinished(trial.status));
      }
      if (fits) largest = &point;
    }
    if (largest != nullptr && is_settled) largest->is_largest = true;
    std::ranges::move(points, std::back_inserter(summary.points));
  }
}

bool is_too_large(const AttemptEnd& end) {
  return end.status != Status::ok &&
         (end.cause == "gpu_oom" || end.cause == "host_oom" || end.cause == "pruned");
}

}  // namespace results
