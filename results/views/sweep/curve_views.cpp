#include "results/views/sweep/curve_views.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "results/analysis/axes.h"
#include "results/analysis/metric_curves.h"
#include "results/document/columns.h"
#include "results/parameters.h"
#include "results/text.h"
#include "results/views/run/point_columns.h"

namespace results {
namespace {

struct ShownCurves {
  std::vector<std::string> keys;
  std::vector<const Point*> points;
  std::vector<std::string> labels;  // of the points
  std::string title;
  std::string caption;
};

ShownCurves shown_curves(const Summary& summary, const MetricInfo& metric, std::size_t most) {
  ShownCurves shown{.keys = curve_keys(summary, metric),
                    .title = metric_title(metric) + " by " + metric.by};
  if (shown.keys.empty()) return shown;
  for (const Point& point : summary.points)
    if (point.curves.contains(metric.name)) shown.points.push_back(&point);
  if (shown.points.size() > most) {
    shown.caption = fmt::format("The first {} of {} points; --where and --sort choose others.",
                                most, shown.points.size());
    shown.points.resize(most);
  }
  const auto axes = varying_axis_names(summary);
  for (const Point* point : shown.points) {
    shown.labels.push_back(describe(axes.empty() ? point->parameters() : values_on(*point, axes)) +
                           (point->doubts.empty() ? "" : ", in doubt"));
  }
  return shown;
}

// A size such as 1048576 reads better as 1Mi, where all keys are such numbers.
std::vector<std::string> key_labels(const std::vector<std::string>& keys) {
  std::vector<std::string> labels;
  for (const std::string& key : keys) {
    auto number = finite_number(key);
    if (!number || (*number >= 1024 && std::fmod(*number, 1024) != 0)) return keys;
    std::string label = key;
    for (const char* prefix : {"Ki", "Mi", "Gi", "Ti"}) {
      if (*number < 1024 || std::fmod(*number, 1024) != 0) break;
      *number /= 1024;
      label = fmt::format("{:.0f}{}", *number, prefix);
    }
    labels.push_back(std::move(label));
  }
  return labels;
}

Chart curve_chart(const MetricInfo& metric, const ShownCurves& shown) {
  constexpr double bottom = 262;
  Interval means;
  for (const Point* point : shown.points) {
    for (const auto& [key, sample] : point->curves.at(metric.name))
      means = {std::min(means.low, sample.mean), std::max(means.high, sample.mean)};
  }
  const std::size_t legend_rows = (shown.points.size() + 1) / 2;
  Svg svg(wide_chart, bottom + 52 + 20.0 * static_cast<double>(legend_rows));
  const Scale x{-0.5, static_cast<double>(shown.keys.size()) - 0.5, 48, wide_chart - 6};
  const Scale y = Scale::covering(means.low, means.high, 6, bottom, 10);
  const auto x_of = [&](std::size_t i) { return x(static_cast<double>(i)); };
  svg.value_grid(y, 6, x.from, x.to);
  const auto labels = key_labels(shown.keys);
  std::size_t longest = 0;
  for (const auto& label : labels) longest = std::max(longest, display_width(printable(label)));
  const double room = 10 + 6.5 * static_cast<double>(std::min<std::size_t>(longest, 20));
  const auto every = static_cast<std::size_t>(std::ceil(room / (x_of(1) - x_of(0))));
  for (std::size_t i = 0; i < labels.size(); i += every)
    svg.text(x_of(i), bottom + 18, labels[i], {.anchor = "middle", .size = 11, .most_columns = 20});
  svg.text((x.from + x.to) / 2, bottom + 36, metric.by, {.anchor = "middle"});

  for (std::size_t series = 0; series < shown.points.size(); ++series) {
    const std::string_view stroke = colour::series(series);
    std::vector<std::pair<double, double>> line;
    for (std::size_t i = 0; i < shown.keys.size(); ++i) {
      const Sample* sample = curve_sample(*shown.points[series], metric, shown.keys[i]);
      if (sample == nullptr) continue;
      line.emplace_back(x_of(i), y(sample->mean));
      if (const auto& ends = sample->ci95)
        svg.line(x_of(i), y(std::max(ends->low, y.low)), x_of(i), y(std::min(ends->high, y.high)),
                 stroke);
      svg.dot(x_of(i), y(sample->mean), 3, stroke,
              fmt::format("{}, {}={}: {} {}", shown.labels[series], metric.by, shown.keys[i],
                          format_value(sample->mean), metric.unit));
    }
    svg.path(line, stroke, R"(stroke-width="2" pointer-events="none")");
    const double left = series < legend_rows ? x.from : wide_chart / 2;
    const double down = bottom + 56 + 20.0 * static_cast<double>(series % legend_rows);
    svg.dot(left + 6, down, 4.5, stroke);
    svg.text(left + 16, down + 4, shown.labels[series], {.fill = colour::ink, .most_columns = 70});
  }
  return {shown.title,
          fmt::format("The values of {} are evenly spaced. {}", metric.by, shown.caption), svg};
}

}  // namespace

std::vector<Table> curve_tables(const Summary& summary) {
  constexpr std::size_t most_points = 12;
  std::vector<Table> tables;
  for (const MetricInfo& metric : summary.start().metrics) {
    ShownCurves shown = shown_curves(summary, metric, most_points);
    if (shown.points.empty()) continue;
    Columns<std::string> columns;
    columns.add_for_people(metric.by, [](const std::string& key) {
      return Cell{key, finite_number(key).has_value()};
    });
    for (std::size_t i = 0; i < shown.points.size(); ++i) {
      const auto add = [&](const std::string& title, Cell (*cell_of)(const Sample&)) {
        columns.add_for_people(title,
                               [&metric, point = shown.points[i], cell_of](const std::string& key) {
                                 const Sample* sample = curve_sample(*point, metric, key);
                                 return sample != nullptr ? cell_of(*sample) : Cell{};
                               });
      };
      add(shown.labels[i], [](const Sample& sample) { return rounded_cell(sample.mean); });
      add(interval_heading, [](const Sample& sample) { return margin_cell({sample}); });
    }
    Table table = columns.for_people(shown.keys);
    table.key_columns = 1;
    table.has_many_columns = true;
    tables.push_back(std::move(table).titled(std::move(shown.title), std::move(shown.caption)));
  }
  return tables;
}

std::vector<Chart> curve_charts(const Summary& summary) {
  std::vector<Chart> charts;
  for (const MetricInfo& metric : summary.start().metrics) {
    const ShownCurves shown = shown_curves(summary, metric, colour::series_count);
    if (!shown.points.empty()) charts.push_back(curve_chart(metric, shown));
  }
  return charts;
}

}  // namespace results
