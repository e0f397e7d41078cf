#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "results/parameters.h"
#include "results/store/old_layout.h"
#include "results/views/run/point_columns.h"
#include "results/views/sweep/sweep_view.h"

namespace results {
namespace {

// The column is left out if no row has anything to say in it.
void add_text_column(Table& table, std::string title,
                     const std::vector<std::vector<std::string>>& rows, const char* separator) {
  if (std::ranges::all_of(rows, [](const auto& texts) { return texts.empty(); })) return;
  table.header.push_back({std::move(title)});
  for (std::size_t i = 0; i < table.rows.size(); ++i) {
    table.rows[i].push_back({fmt::to_string(fmt::join(rows[i], separator))});
  }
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
  std::vector<std::vector<std::string>> estimated;
  std::vector<std::vector<std::string>> shared;
  std::vector<std::vector<std::string>> doubts;
  for (const Point& point : summary.points) {
    if (columns.try_emplace(point.first->num_nodes, table.header.size()).second) {
      table.header.push_back({fmt::format("# GPUs = {}", point.first->total_gpus())});
    }
  }
  for (const Point& point : summary.points) {
    const std::string& batch_size = find_parameter(point.parameters(), "batch_size")->text;
    const auto [row, is_new] = rows.try_emplace(batch_size, table.rows.size());
    if (is_new) {
      table.rows.emplace_back(table.header.size(), Cell{outcome_not_run});
      table.rows.back().front().text = "Batch size = " + batch_size;
      estimated.emplace_back();
      shared.emplace_back();
      doubts.emplace_back();
    }
    table.rows[row->second][columns[point.first->num_nodes]] =
        exact_cell(headline_or_outcome(summary, point));
    const std::string& column = table.header[columns[point.first->num_nodes]].text;
    if (point.is_estimated) estimated[row->second].push_back(column);
    if (point.shared_host > 0) shared[row->second].push_back(column);
    for (const std::string& doubt : point.doubts) {
      doubts[row->second].push_back(fmt::format("{}: {}", column, doubt));
    }
  }
  // In columns of their own, so that the cells stay numbers.
  add_text_column(table, "estimated (stopped early)", estimated, ", ");
  add_text_column(table, "shared host", shared, ", ");
  add_text_column(table, "warnings", doubts, "; ");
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
