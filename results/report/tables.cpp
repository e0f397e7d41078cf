#include "results/report/tables.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "results/analysis/findings.h"
#include "results/parameters.h"
#include "results/store/old_layout.h"
#include "results/text.h"

namespace results {
namespace {

Cell number_cell(std::string text) { return {std::move(text), true}; }

// Enough digits for any measurement, and too few to show a double's rounding.
Cell exact_cell(std::optional<double> value) {
  return value ? number_cell(fmt::format("{:.12g}", *value)) : Cell{};
}

// A table whose rows begin with each point's parameters.
Table table_of_points(const Summary& summary, Parameters Trial::*which = &Trial::parameters) {
  Table table;
  for (const Point& point : summary.points) {
    for (const Parameter& parameter : point.first->*which) {
      if (std::ranges::count(table.header, parameter.name, &Cell::text) == 0) {
        table.header.push_back({parameter.name});
      }
    }
  }
  for (const Point& point : summary.points) {
    Row& row = table.rows.emplace_back();
    for (const Cell& axis : table.header) {
      const Parameter* value = find_parameter(point.first->*which, axis.text);
      row.push_back(value != nullptr ? Cell{value->text, value->is_number} : Cell{});
    }
  }
  return table;
}

void add_column(Table& table, const Summary& summary, std::string title, const auto& cell_of) {
  table.header.push_back({std::move(title)});
  for (std::size_t i = 0; i < summary.points.size(); ++i) {
    table.rows[i].push_back(cell_of(summary.points[i]));
  }
}

// A column whose cells are empty where the point lacks the metric.
void add_metric_column(Table& table, const Summary& summary, const MetricInfo& metric,
                       std::string title, Cell (*cell_of)(const PointMetric&)) {
  add_column(table, summary, std::move(title), [&](const Point& point) {
    const auto found = point.metrics.find(metric.name);
    return found == point.metrics.end() ? Cell{} : cell_of(found->second);
  });
}

// Drops the rows that hold nothing after their parameters, and the columns that hold nothing.
Table without_blanks(Table table, std::ptrdiff_t axes) {
  std::erase_if(table.rows, [&](const Row& row) {
    return std::all_of(row.begin() + axes, row.end(), [](const Cell& c) { return c.text.empty(); });
  });
  table.drop_empty_columns();
  return table;
}

double half_width(const Interval& interval) { return (interval.high - interval.low) / 2; }

Cell interval_cell(const PointMetric& measured) {
  const Sample& sample = measured.sample;
  if (!sample.ci95) return {};
  return number_cell(
      "±" + (sample.mean == 0 ? format_value(half_width(*sample.ci95))
                              : format_percent(half_width(*sample.ci95) / std::abs(sample.mean))));
}

void add_scaling_columns(Table& table, const Summary& summary) {
  const auto add = [&](const char* title, Cell (*cell_of)(const PointMetric&)) {
    add_metric_column(table, summary, summary.headline, title, cell_of);
  };
  add("speed-up", [](const PointMetric& m) {
    return m.speedup ? number_cell(fmt::format("{:.2f}×", m.speedup->value)) : Cell{};
  });
  add("95% CI", [](const PointMetric& m) {
    if (!m.speedup || !m.speedup->interval) return Cell{};
    return number_cell(
        fmt::format("{:.2f}–{:.2f}", m.speedup->interval->low, m.speedup->interval->high));
  });
  if (!shows_efficiency(summary)) return;
  add("efficiency", [](const PointMetric& m) {
    return m.efficiency ? number_cell(format_percent(m.efficiency->value)) : Cell{};
  });
}

// The ratio, then the ends of its 95% interval.
void add_ratio_columns(Table& table, const Summary& summary, const std::string& name,
                       std::optional<Ratio> PointMetric::*which) {
  const auto ratio_of = [&](const Point& point) {
    const PointMetric* headline = summary.headline_of(point);
    return headline != nullptr ? headline->*which : std::nullopt;
  };
  add_column(table, summary, name, [&](const Point& point) {
    const auto ratio = ratio_of(point);
    return ratio ? exact_cell(ratio->value) : Cell{};
  });
  for (const auto end : {&Interval::low, &Interval::high}) {
    const char* const suffix = end == &Interval::low ? "_ci95_low" : "_ci95_high";
    add_column(table, summary, name + suffix, [&](const Point& point) {
      const auto ratio = ratio_of(point);
      return ratio && ratio->interval ? exact_cell(*ratio->interval.*end) : Cell{};
    });
  }
}

Cell headline_or_outcome(const Summary& summary, const Point& point) {
  const PointMetric* headline = summary.headline_of(point);
  return headline != nullptr ? exact_cell(headline->sample.mean) : Cell{point.outcome};
}

// For programs: it is there only where a point has something to say in it.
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
  return !trials.empty() && summary.start().searched.empty() &&
         std::ranges::all_of(trials, has_old_axes);
}

Table old_script_table(const Summary& summary) {
  Table table{.header = {{""}}};
  std::map<int, std::size_t> columns;
  std::map<std::string, std::size_t> rows;
  std::vector<std::vector<std::string>> estimated;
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
      table.rows.emplace_back(table.header.size(), Cell{"not_run"});
      table.rows.back().front().text = "Batch size = " + batch_size;
      estimated.emplace_back();
      doubts.emplace_back();
    }
    table.rows[row->second][columns[point.first->num_nodes]] = headline_or_outcome(summary, point);
    const std::string& column = table.header[columns[point.first->num_nodes]].text;
    if (point.is_estimated) estimated[row->second].push_back(column);
    for (const std::string& doubt : point.doubts) {
      doubts[row->second].push_back(fmt::format("{}: {}", column, doubt));
    }
  }
  // In columns of their own, so that the cells stay numbers.
  add_text_column(table, "estimated (stopped early)", estimated, ", ");
  add_text_column(table, "warnings", doubts, "; ");
  return table;
}

}  // namespace

Table headline_table(const Summary& summary) {
  Table table = table_of_points(summary);
  const MetricInfo& metric = summary.headline;
  if (!summary.start().cpu) {
    add_column(table, summary, "GPUs",
               [](const Point& point) { return number_cell(std::to_string(point.size)); });
  }
  add_column(table, summary, metric_title(metric), [&](const Point& point) {
    const PointMetric* headline = summary.headline_of(point);
    return headline != nullptr ? number_cell(format_value(headline->sample.mean))
                               : Cell{point.outcome};
  });
  add_metric_column(table, summary, metric, "95% CI", interval_cell);
  if (summary.points.size() < summary.start().trials.size()) {
    add_metric_column(table, summary, metric, "runs", [](const PointMetric& measured) {
      return number_cell(std::to_string(measured.sample.n()));
    });
  }
  if (!describe_baseline(summary).empty()) add_scaling_columns(table, summary);
  if (summary.points.size() > 1 && summary.best && !summary.points[*summary.best].is_tied) {
    table.marked_row = summary.best;
  }
  add_column(table, summary, "", [&](const Point& point) {
    std::vector<std::string> remarks = remarks_on(summary, point);
    if (table.marked_row == summary.index_of(point)) remarks.insert(remarks.begin(), "best");
    if (point.is_tied) remarks.insert(remarks.begin(), "tied");
    return Cell{fmt::format("{}", fmt::join(remarks, ", "))};
  });
  table.drop_empty_columns();
  return table;
}

Table other_metrics_table(const Summary& summary) {
  Table table = table_of_points(summary);
  const auto axes = std::ssize(table.header);
  for (const MetricInfo& metric : summary.start().metrics) {
    if (metric.name == summary.headline.name) continue;
    add_metric_column(table, summary, metric, metric_title(metric), [](const PointMetric& m) {
      return number_cell(format_value(m.sample.mean));
    });
  }
  return without_blanks(std::move(table), axes);
}

Table telemetry_table(const Summary& summary) {
  struct Column {
    std::string key;
    std::string title;
    double scale = 1;
  };
  const std::string& unit = summary.headline.unit;
  const std::vector<Column> columns{{"per_joule", unit.substr(0, unit.rfind('/')) + " per joule"},
                                    {"gpu_power_w", "GPU power (W)"},
                                    {"gpu_utilization", "GPU busy (%)"},
                                    {"gpu_memory_mib", "GPU memory (MiB)"},
                                    {"gpu_clock_mhz", "GPU clock (MHz)"},
                                    {"gpu_throttled", "throttled (%)", 100},
                                    {"cpu_utilization", "CPU busy (%)"},
                                    {"net_rx_mb_s", "received (MB/s)"},
                                    {"net_tx_mb_s", "sent (MB/s)"}};
  Table table = table_of_points(summary);
  const auto axes = std::ssize(table.header);
  for (const Column& column : columns) {
    add_column(table, summary, column.title, [&](const Point& point) {
      const auto found = point.telemetry.find(column.key);
      if (found == point.telemetry.end()) return Cell{};
      const double value = found->second * column.scale;
      return number_cell(column.key == "per_joule" ? format_value(value)
                                                   : fmt::format("{:.1f}", value));
    });
  }
  return without_blanks(std::move(table), axes);
}

Table data_table(const Summary& summary) {
  Table table = table_of_points(summary);
  const Table derived = table_of_points(summary, &Trial::derived);
  table.header.insert(table.header.end(), derived.header.begin(), derived.header.end());
  for (std::size_t i = 0; i < table.rows.size(); ++i) {
    table.rows[i].insert(table.rows[i].end(), derived.rows[i].begin(), derived.rows[i].end());
  }
  add_column(table, summary, "total_gpus",
             [](const Point& point) { return exact_cell(point.first->total_gpus()); });
  for (const MetricInfo& metric : summary.start().metrics) {
    const auto add = [&](const char* suffix, Cell (*cell_of)(const PointMetric&)) {
      add_metric_column(table, summary, metric, metric.name + suffix, cell_of);
    };
    if (metric.name == summary.headline.name) {
      add_column(table, summary, metric.name,
                 [&](const Point& point) { return headline_or_outcome(summary, point); });
    } else {
      add("", [](const PointMetric& m) { return exact_cell(m.sample.mean); });
    }
    add("_n", [](const PointMetric& m) { return exact_cell(m.sample.n()); });
    add("_stddev", [](const PointMetric& m) { return exact_cell(m.sample.stddev); });
    add("_ci95_low", [](const PointMetric& m) {
      return m.sample.ci95 ? exact_cell(m.sample.ci95->low) : Cell{};
    });
    add("_ci95_high", [](const PointMetric& m) {
      return m.sample.ci95 ? exact_cell(m.sample.ci95->high) : Cell{};
    });
  }
  add_ratio_columns(table, summary, "speedup", &PointMetric::speedup);
  add_ratio_columns(table, summary, "efficiency", &PointMetric::efficiency);
  add_column(table, summary, "scaling", [](const Point& point) { return Cell{point.scaling}; });

  std::set<std::string> sampled;
  for (const Point& point : summary.points) {
    for (const auto& [name, value] : point.telemetry) sampled.insert(name);
  }
  for (const std::string& name : sampled) {
    add_column(table, summary, name, [&](const Point& point) {
      return point.telemetry.contains(name) ? exact_cell(point.telemetry.at(name)) : Cell{};
    });
  }
  add_column(table, summary, "status", [](const Point& point) { return Cell{point.status()}; });
  add_column(table, summary, "remarks", [&](const Point& point) {
    std::vector<std::string> remarks = remarks_on(summary, point);
    if (point.is_tied) remarks.emplace_back("tied");
    return Cell{fmt::format("{}", fmt::join(remarks, ", "))};
  });
  std::vector<std::vector<std::string>> warnings;
  warnings.reserve(summary.points.size());
  for (const Point& point : summary.points) warnings.push_back(warnings_on(summary, point));
  add_text_column(table, "warnings", warnings, "; ");
  // A spreadsheet reads 2.10 as 2.1, in quotes too.
  if (!summary.text_axes.empty()) {
    add_column(table, summary, "point",
               [](const Point& point) { return Cell{describe(point.parameters())}; });
  }
  return table;
}

Table pipe_table(const Summary& summary) {
  return is_old_grid(summary) ? old_script_table(summary) : data_table(summary);
}

std::string describe_pipe_table(const Summary& summary) {
  const MetricInfo& metric = summary.headline;
  if (!is_old_grid(summary) || (metric.name == "throughput" && metric.unit == "images/s"))
    return "";
  return fmt::format("the table shows {}{}", metric_title(metric),
                     metric.lower_is_better ? ", where lower is better" : "");
}

std::string metric_title(const MetricInfo& metric) {
  return metric.unit.empty() ? metric.name : fmt::format("{} ({})", metric.name, metric.unit);
}

}  // namespace results
