#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <utility>

#include "results/analysis/lists.h"
#include "results/analysis/scaling.h"
#include "results/text.h"
#include "results/views/sweep/sweep_view.h"

namespace results {
namespace {

Interval error_bar(const Sample& sample) {
  return sample.ci95.value_or(Interval{sample.mean, sample.mean});
}

std::string point_tip(const Summary& summary, const Point& point) {
  const PointMetric* headline = summary.headline_of(point);
  return fmt::format("{}: {}{}{}", describe(point.parameters()),
                     headline != nullptr
                         ? format_value(headline->sample.mean) + " " + summary.headline.unit
                         : point.outcome,
                     point.doubts.empty() ? "" : "; in doubt: ", fmt::join(point.doubts, "; "));
}

std::string_view doubt_mark(const Point& point) { return point.doubts.empty() ? "" : " ?"; }

std::string doubt_caption(const Summary& summary) {
  const bool any =
      std::ranges::any_of(summary.points, [](const Point& point) { return !point.doubts.empty(); });
  return any ? " ?: in doubt." : "";
}

std::string interval_caption(const Summary& summary) {
  const bool any = std::ranges::any_of(summary.points, [&](const Point& point) {
    return summary.has_result(point) && summary.headline_of(point)->sample.ci95;
  });
  return (any ? "Whiskers: 95% interval of the mean." : "One run per point: no interval.") +
         doubt_caption(summary);
}

// Two very noisy runs have an interval that would flatten the rest, so whiskers may be cut.
Scale headline_scale(const Summary& summary, const std::vector<const Point*>& points, double ideal,
                     double from, double to) {
  Interval means;
  double highest = ideal;
  for (const Point* point : points) {
    if (const PointMetric* headline = summary.headline_of(*point)) {
      means = {std::min(means.low, headline->sample.mean),
               std::max(means.high, headline->sample.mean)};
      highest = std::max(highest, error_bar(headline->sample).high);
    }
  }
  return Scale::covering(means.low * 1.1, std::clamp(highest, means.high, 1.6 * means.high), 6,
                         from, to);
}

Chart bar_chart(const Summary& summary) {
  constexpr std::size_t most_bars = 30;
  constexpr double row = 28;
  auto points = pointers_to(summary.points);
  const bool takes_best = points.size() > most_bars && !summary.uncut;
  if (takes_best)
    std::ranges::stable_sort(points, std::greater(),
                             [&](const Point* point) { return summary.merit_of(*point); });
  points.resize(std::min(points.size(), most_bars));
  std::size_t longest = 0;
  for (const Point* point : points)
    longest = std::max(longest, display_width(describe(point->parameters())));
  const double left = 16 + 7.0 * static_cast<double>(std::min<std::size_t>(longest, 64));
  const double bottom = row * static_cast<double>(points.size());
  Svg svg(wide_chart, bottom + 26);
  const Scale x = headline_scale(summary, points, 0, left, wide_chart - 90);
  for (const double tick : x.ticks(6)) {
    svg.line(x(tick), 0, x(tick), bottom, colour::grid);
    svg.text(x(tick), bottom + 18, tick_label(tick), {.anchor = "middle", .size = 11});
  }
  double y = row / 2;
  for (const Point* point : points) {
    svg.text(left - 10, y + 4, describe(point->parameters()),
             {.anchor = "end", .fill = colour::ink, .most_columns = 64});
    if (const PointMetric* headline = summary.headline_of(*point)) {
      const double mean = headline->sample.mean;
      const auto [low, high] = error_bar(headline->sample);
      const bool is_best = summary.is_best(*point) || point->is_tied;
      const std::string_view usual = point->limits.is_within() ? "#9dbbea" : "#d5d9e0";
      svg.box(x(std::min(mean, 0.0)), y - 9, std::abs(x(mean) - x(0)), 18,
              is_best ? colour::series(0) : usual, point_tip(summary, *point));
      svg.line(x(std::max(low, x.low)), y, x(std::min(high, x.high)), y, colour::ink);
      svg.text(x(std::clamp(high, 0.0, x.high)) + 8, y + 4,
               format_value(mean).append(doubt_mark(*point)),
               {.fill = point->doubts.empty() ? colour::ink : colour::doubt});
    } else {
      svg.text(x(0) + 8, y + 4, point->outcome, {.fill = colour::failure});
    }
    y += row;
  }
  std::string caption = interval_caption(summary);
  if (summary.has_limits()) caption += " Grey: outside the limits.";
  if (points.size() < summary.points.size()) {
    caption += fmt::format(" The {} {} of {} points.", takes_best ? "best" : "first", points.size(),
                           summary.points.size());
  }
  return {metric_title(summary.headline) + " by point", caption, svg};
}

// What each point would show at an efficiency of 100%, cut where that leaves the plot.
std::vector<std::pair<double, double>> ideal_line(const Summary& summary, const Curve& curve,
                                                  double ceiling) {
  std::vector<std::pair<double, double>> line;
  for (const Point* point : curve.points) {
    const PointMetric* headline = summary.headline_of(*point);
    if (headline == nullptr || !headline->efficiency) continue;
    const double share = headline->efficiency->value;
    const double value =
        headline->sample.mean * (summary.headline.lower_is_better ? share : 1 / share);
    if (value <= ceiling) {
      line.emplace_back(point->size, value);
      continue;
    }
    if (line.empty()) break;
    const auto [size, below] = line.back();
    line.emplace_back(std::lerp(size, point->size, (ceiling - below) / (value - below)), ceiling);
    break;
  }
  return line;
}

void draw_curve(Svg& svg, const Summary& summary, const Curve& curve, const Scale& x,
                const Scale& y, std::string_view stroke) {
  auto ideal = ideal_line(summary, curve, y.high);
  for (auto& [size, value] : ideal) std::tie(size, value) = std::pair(x(size), y(value));
  svg.path(ideal, stroke, R"(stroke-dasharray="5 4" stroke-opacity=".55")");

  std::vector<std::pair<double, double>> line;
  for (const Point* point : curve.points) {
    const PointMetric* headline = summary.headline_of(*point);
    if (headline == nullptr) continue;
    const double at = x(point->size);
    line.emplace_back(at, y(headline->sample.mean));
    if (const auto& interval = headline->sample.ci95) {
      svg.line(at, y(std::max(interval->low, y.low)), at, y(std::min(interval->high, y.high)),
               stroke, R"(stroke-width="1.3")");
      for (const double end : {interval->low, interval->high}) {
        if (end >= y.low && end <= y.high) svg.line(at - 4, y(end), at + 4, y(end), stroke);
      }
    }
    svg.dot(at, line.back().second, 3.8, stroke, point_tip(summary, *point));
    if (point->doubts.empty()) continue;
    svg.text(at - 7, line.back().second + 4, "?", {"end", colour::doubt, 15, 700});
  }
  svg.path(line, stroke, R"(stroke-width="2.2" pointer-events="none")");
}

// Returns each label's place, in rows that wrap.
std::vector<std::pair<double, double>> lay_out_legend(const std::vector<Curve>& curves) {
  std::vector<std::pair<double, double>> places;
  double x = 0;
  double y = 0;
  for (const Curve& curve : curves) {
    const double width = 34 + 6.8 * static_cast<double>(display_width(describe(curve.parameters)));
    if (x > 0 && x + width > half_chart) std::tie(x, y) = std::pair(0.0, y + 20);
    places.emplace_back(x, y);
    x += width;
  }
  return places;
}

// They stay in their planned order.
void keep_best_curves(const Summary& summary, std::vector<Curve>& curves, std::size_t most) {
  if (curves.size() <= most) return;
  std::ranges::stable_sort(curves, std::greater(), [&](const Curve& curve) {
    double merit = -HUGE_VAL;
    for (const Point* point : curve.points) merit = std::max(merit, summary.merit_of(*point));
    return merit;
  });
  curves.resize(most);
  std::ranges::sort(curves, {}, [](const Curve& curve) { return curve.points.front(); });
}

Chart curves_chart(const Summary& summary, std::vector<Curve> curves) {
  const std::size_t all = curves.size();
  keep_best_curves(summary, curves, colour::series_count);
  std::vector<const Point*> points;
  std::set<int> sizes;
  double ideal = 0;
  for (const Curve& curve : curves) {
    append_to(points, curve.points);
    for (const Point* point : curve.points) sizes.insert(point->size);
    for (const auto& [size, value] : ideal_line(summary, curve, HUGE_VAL)) {
      ideal = std::max(ideal, value);
    }
  }
  constexpr double bottom = 262;
  const auto legend = lay_out_legend(curves);
  Svg svg(half_chart, bottom + 70 + legend.back().second);
  const Scale x{0, 1.04 * *sizes.rbegin(), 48, half_chart - 6};
  const Scale y = headline_scale(summary, points, ideal, bottom, 10);
  svg.value_grid(y, 6, x.from, x.to);
  double free_from = 0;
  for (const int size : sizes) {
    if (x(size) < free_from) continue;
    svg.text(x(size), bottom + 18, std::to_string(size), {.anchor = "middle", .size = 11});
    free_from = x(size) + 22;
  }
  svg.text((x.from + x.to) / 2, bottom + 36, fmt::format("{}s", summary.size_unit()),
           {.anchor = "middle"});
  for (std::size_t i = 0; i < curves.size(); ++i) {
    draw_curve(svg, summary, curves[i], x, y, colour::series(i));
    if (curves[i].parameters.empty()) continue;
    const auto [left, down] = legend[i];
    svg.dot(left + 6, bottom + 56 + down, 4.5, colour::series(i));
    svg.text(left + 16, bottom + 60 + down, describe(curves[i].parameters),
             {.fill = colour::ink, .most_columns = 70});
  }
  std::string caption = (ideal > 0 ? "Dashed: ideal scaling. " : "") + interval_caption(summary);
  if (curves.size() < all) caption += fmt::format(" The best {} of {} curves.", curves.size(), all);
  return {fmt::format("{} against {}s", metric_title(summary.headline), summary.size_unit()),
          caption, svg};
}

// One hue from light to dark, which also reads in grey and to the colour-blind.
std::string efficiency_colour(double efficiency) {
  constexpr std::array<double, 3> light{240, 245, 253};
  constexpr std::array<double, 3> dark{24, 74, 160};
  const double share = std::pow(std::clamp(efficiency, 0.0, 1.0), 2);
  std::string colour = "#";
  for (std::size_t i = 0; i < light.size(); ++i) {
    colour += fmt::format("{:02x}", std::lround(std::lerp(light.at(i), dark.at(i), share)));
  }
  return colour;
}

void draw_heat_cell(Svg& svg, const Summary& summary, const Point& point, double x, double y,
                    double width, double height) {
  const PointMetric* headline = summary.headline_of(point);
  const double middle = x + width / 2;
  const auto columns = static_cast<std::size_t>(width / 6.5);
  if (headline == nullptr || !headline->efficiency) {
    svg.box(x + 2, y + 2, width - 4, height - 4, "#f3f4f7", point_tip(summary, point));
    const bool failed = headline == nullptr && point.outcome != outcome_not_run;
    svg.text(middle, y + height / 2 + 4, headline == nullptr ? point.outcome : "no baseline",
             {"middle", failed ? colour::failure : colour::muted, 11, 400, columns});
    return;
  }
  const double efficiency = headline->efficiency->value;
  const std::string_view ink = efficiency > 0.8 ? "#ffffff" : colour::ink;
  svg.box(x + 2, y + 2, width - 4, height - 4, efficiency_colour(efficiency),
          point_tip(summary, point));
  svg.text(middle, y + height / 2 - 1,
           fmt::format("{:.0f}%{}", 100 * efficiency, doubt_mark(point)), {"middle", ink, 15, 600});
  svg.text(middle, y + height / 2 + 14, format_value(headline->sample.mean), {"middle", ink, 11});
}

}  // namespace

std::optional<Chart> headline_chart(const Summary& summary) {
  if (!summary.has_result()) return std::nullopt;
  std::vector<Curve> curves = series_of(summary);
  const bool scales = std::ranges::any_of(curves, [](const Curve& curve) {
    return curve.points.front()->size != curve.points.back()->size;
  });
  // The top few points are only pieces of their curves.
  const bool is_cut = summary.points.size() < summary.scope().points.size();
  return scales && !is_cut ? curves_chart(summary, std::move(curves)) : bar_chart(summary);
}

std::optional<Chart> efficiency_chart(const Summary& summary) {
  constexpr std::size_t most_rows = 12;
  constexpr std::size_t most_columns = 14;
  const auto shape_of = [&](const Point& point) {
    return std::pair(point.size, point.first->num_nodes);
  };
  std::vector<Curve> curves = curves_of(summary);
  const std::size_t all_rows = curves.size();
  keep_best_curves(summary, curves, most_rows);
  std::map<std::pair<int, int>, double> columns;
  std::size_t longest = 0;
  for (const Curve& curve : curves) {
    for (const Point* point : curve.points) columns[shape_of(*point)];
    longest = std::max(longest, display_width(describe(curve.parameters)));
  }
  if (!shows_efficiency(summary) || columns.size() < 2) return std::nullopt;
  std::string caption =
      "100% is ideal scaling. In small: the measured mean." + doubt_caption(summary);
  if (all_rows > most_rows)
    caption += fmt::format(" The best {} of {} curves.", most_rows, all_rows);
  if (columns.size() > most_columns) caption += " The table has more.";
  while (columns.size() > most_columns) columns.erase(std::prev(columns.end()));

  const double left = 10 + 7.0 * static_cast<double>(std::min<std::size_t>(longest, 48));
  const auto count = static_cast<double>(columns.size());
  const double width = left + 64 * count <= half_chart ? half_chart : wide_chart;
  const double cell_width = (width - left) / count;
  const auto rows = static_cast<double>(curves.size());
  const double cell_height = std::clamp(270 / rows, 44.0, 96.0);
  Svg svg(width, rows * cell_height + 42);
  double x = left;
  for (auto& [shape, place] : columns) {
    place = std::exchange(x, x + cell_width);
    const double middle = place + cell_width / 2;
    svg.text(middle, rows * cell_height + 18, count_of(shape.second, "node"),
             {.anchor = "middle", .fill = colour::ink});
    if (summary.start().cpu) continue;
    svg.text(middle, rows * cell_height + 33, count_of(shape.first, "GPU"),
             {.anchor = "middle", .size = 11});
  }
  double y = 0;
  for (const Curve& curve : curves) {
    svg.text(left - 8, y + cell_height / 2 + 4, describe(curve.parameters),
             {.anchor = "end", .fill = colour::ink, .most_columns = 48});
    for (const Point* point : curve.points) {
      if (const auto column = columns.find(shape_of(*point)); column != columns.end()) {
        draw_heat_cell(svg, summary, *point, column->second, y, cell_width, cell_height);
      }
    }
    y += cell_height;
  }
  return Chart{"Scaling efficiency", caption, svg};
}

}  // namespace results
