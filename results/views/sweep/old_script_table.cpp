#include <fmt/format.h>

#include <algorithm>

#include "results/parameters.h"
#include "results/store/old_layout.h"
#include "results/views/run/point_columns.h"
#include "results/views/sweep/sweep_view.h"

namespace results {
namespace {

void extend_cell(Cell& cell, const char* separator, const std::string& text) {
  cell.text += (cell.text.empty() ? "" : separator) + text;
}

bool is_old_grid(const Summary& summary) {
  const auto& trials = summary.start().trials;
  // Its cells have no room for a curve, and its grid none for a choice of points.
  const auto has_curves = [](const Point& point) { return !point.curves.empty(); };
  if (summary.unselected || std::ranges::any_of(summary.points, has_curves)) return false;
  return !trials.empty() && summary.start().searched.empty() && !summary.has_limits() &&
         summary.traded.empty() && std::ranges::all_of(trials, has_old_axes);
}

Table old_script_table(const Summary& summary) {
  Table table{.header = {{""}}};
  std::map<int, std::size_t> columns;
  std::map<std::string, std::size_t> rows;
  for (const Point& point : summary.points) {
    if (columns.try_emplace(point.first->num_nodes, table.header.size()).second) {
      table.header.push_back({fmt::format("# GPUs = {}", point.first->total_gpus())});
    }
  }
  // These are columns of their own, so that the cells stay numbers.
  const std::size_t remarks = table.header.size();
  table.header.insert(table.header.end(),
                      {{"estimated (stopped early)"}, {"shared host"}, {"warnings"}});
  for (const Point& point : summary.points) {
    const std::string& batch_size = find_parameter(point.parameters(), "batch_size")->text;
    const auto [entry, is_new] = rows.try_emplace(batch_size, table.rows.size());
    if (is_new) {
      table.rows.emplace_back(remarks, Cell{outcome_not_run}).resize(table.header.size());
      table.rows.back().front().text = "Batch size = " + batch_size;
    }
    Row& row = table.rows[entry->second];
    const std::size_t column = columns[point.first->num_nodes];
    const std::string& heading = table.header[column].text;
    row[column] = exact_cell(headline_or_outcome(summary, point));
    if (point.is_estimated) extend_cell(row[remarks], ", ", heading);
    if (point.shared_host > 0) extend_cell(row[remarks + 1], ", ", heading);
    for (const std::string& doubt : point.doubts)
      extend_cell(row[remarks + 2], "; ", fmt::format("{}: {}", heading, doubt));
  }
  table.drop_empty_columns();
  return table;
}

}  // namespace

Table SweepView::pipe_table() const {
  return is_old_grid(summary()) ? old_script_table(summary()) : csv_table();
}

std::string SweepView::pipe_table_legend() const {
  const MetricInfo& metric = summary().headline;
  if (!is_old_grid(summary()) || (metric.name == "throughput" && metric.unit == "images/s"))
    return "";
  return fmt::format("the table shows {}{}", metric_title(metric),
                     metric.lower_is_better ? ", where lower is better" : "");
}

}  // namespace results
