#include "results/views/sweep/result_tables.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "results/analysis/axes.h"
#include "results/document/table_parts.h"
#include "results/views/run/point_columns.h"

namespace results {
namespace {

bool is_a_count(const Summary& summary, const MetricInfo& metric) {
  return metric.unit.empty() && std::ranges::all_of(summary.points, [&](const Point& point) {
           const PointMetric* found = point.metric(metric.name);
           const double mean = found == nullptr ? 0 : found->sample.mean;
           return mean == std::round(mean) && std::abs(mean) < 1e12;
         });
}

Table further_metric_columns(const Summary& summary) {
  Columns<Point> columns;
  for (const MetricInfo& metric : summary.start().metrics) {
    if (metric.name == summary.headline.name || !metric.by.empty()) continue;
    const bool is_count = is_a_count(summary, metric);
    columns.add_for_people(metric_title(metric), [&metric, is_count](const Point& point) {
      const PointMetric* found = point.metric(metric.name);
      if (found == nullptr) return Cell{};
      const double mean = found->sample.mean;
      return is_count ? Cell{fmt::format("{:.0f}", mean), true} : rounded_cell(mean);
    });
    columns.add_for_people(interval_heading, [&metric](const Point& point) {
      const PointMetric* found = point.metric(metric.name);
      return found == nullptr ? Cell{} : margin_cell(*found);
    });
  }
  return columns.for_people(summary.points);
}

Table with_columns_at(Table table, std::ptrdiff_t place, const Table& more) {
  const auto insert = [&](Row& row, const Row& cells) {
    row.insert(row.begin() + place, cells.begin(), cells.end());
  };
  insert(table.header, more.header);
  for (std::size_t i = 0; i < table.rows.size(); ++i) insert(table.rows[i], more.rows[i]);
  return table;
}

}  // namespace

ResultTables result_tables(const Summary& summary, std::size_t width) {
  const Table axes = axis_columns(axis_names(summary.whole())).for_people(summary.points);
  Table results = point_columns(summary).for_people(summary.points);
  results.marked_row = clear_winner(summary);
  results.key_columns = axes.header.size();
  results.is_sortable = true;
  for (const MetricInfo& metric : summary.start().metrics)
    if (metric.lower_is_better) results.lower_is_better.push_back(metric_title(metric));

  const Table further = further_metric_columns(summary);
  if (further.rows.empty() || further.header.empty()) return {results};
  const bool has_remarks = results.header.back().text.empty();
  Table whole =
      with_columns_at(results, std::ssize(results.header) - (has_remarks ? 1 : 0), further);
  if (text_width(whole) <= width) return {std::move(whole)};

  // An axis that has one value tells no rows apart, and the results' table shows it.
  const Table keys = axis_columns(varying_axis_names(summary)).for_people(summary.points);
  Table others = with_columns_at(further, 0, keys);
  others.drop_empty_rows(std::ssize(keys.header));
  others.key_columns = keys.header.size();
  others.has_many_columns = others.is_sortable = true;
  others.lower_is_better = results.lower_is_better;
  return {std::move(results),
          std::move(others).titled(
              "Other metrics", "Means over each point's runs. An empty cell was not measured.")};
}

}  // namespace results
