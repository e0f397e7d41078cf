#include "results/views/run/cost_columns.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <memory>

#include "results/analysis/cost.h"

namespace results {

void add_cost_columns(Columns<Point>& columns, const Summary& summary) {
  const auto costs = std::make_shared<const Costs>(costs_of(summary));
  if (costs->points.empty()) return;
  const auto figure = [&](auto member) {
    return [&summary, costs, member](const Point& point) {
      const auto& cost = costs->points[summary.index_of(point)];
      return cost ? json_or_null(std::optional<double>((*cost).*member)) : ReportJson();
    };
  };
  const auto without =
      costs->unpriced.empty() ? "" : fmt::format(" without {}", fmt::join(costs->unpriced, ", "));
  columns.add({.key = "price_per_hour", .value = figure(&PointCost::per_hour)});
  columns.add({"cost", fmt::format("cost (${})", without), figure(&PointCost::per_trial)});
  if (!costs->work_unit.empty()) {
    columns.add({"work_per_dollar", fmt::format("{}/${}", costs->work_unit, without),
                 figure(&PointCost::work_per_dollar)});
  }
  if (costs->unpriced.empty()) return;
  columns.add({.key = "cost_leaves_out",
               .value = [costs](const Point&) { return ReportJson(costs->unpriced); }});
}

}  // namespace results
