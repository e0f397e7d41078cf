#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

#include "results/analysis/axes.h"
#include "results/analysis/lists.h"
#include "results/parameters.h"
#include "results/text.h"
#include "results/views/sweep/limit_findings.h"
#include "results/views/sweep/sweep_view.h"

namespace results {
namespace {

constexpr std::string_view colour_within = "#2563c9";
constexpr std::string_view colour_outside = "#98a1b0";
constexpr std::string_view colour_best = "#e0811a";
constexpr std::string_view limit_dashes = R"(stroke-dasharray="6 4" stroke-width="1.4")";

// A limit that compares one metric with a number.
struct Bound {
  std::string text;
  double value = 0;
  bool is_upper = false;
};

std::vector<Bound> bounds_on(const Summary& summary, const std::string& metric) {
  static const RE2 comparison(R"([\s(]*([-+\w.]+)\s*([<>])=?\s*([-+\w.]+)[\s)]*)");
  static const RE2 part("(.+?)(?:&&|$)");
  std::vector<Bound> bounds;
  for (const std::string& limit : summary.start().limits) {
    // With these, a comparison need not hold for the limit to hold.
    if (limit.find_first_of("|?!") != std::string::npos) continue;
    std::string text;
    for (re2::StringPiece rest(limit); RE2::Consume(&rest, part, &text);) {
      std::string left;
      std::string sign;
      std::string right;
      if (!RE2::FullMatch(text, comparison, &left, &sign, &right)) continue;
      const auto value = finite_number(left == metric ? right : left);
      if (!value || (left != metric && right != metric)) continue;
      const auto first = text.find_first_not_of(" (");
      bounds.push_back({text.substr(first, text.find_last_not_of(" )") + 1 - first), *value,
                        (sign == "<") == (left == metric)});
    }
  }
  return bounds;
}

// One metric's axis. It is logarithmic where a linear one would press most points into a corner.
class MetricAxis {
 public:
  MetricAxis(const Summary& summary, const MetricInfo& shown,
             const std::vector<const Point*>& points, double from, double to)
      : metric(shown), bounds(bounds_on(summary, shown.name)) {
    auto values = mapped(points, [&](const Point* point) { return sample(*point).mean; });
    std::ranges::sort(values);
    double low = values.front();
    double high = values.back();
    is_logarithmic_ = low > 0 && high > 30 * low && high > 5 * values[values.size() / 2];
    // A limit that is far from all points would flatten them.
    const double reach = 3 * std::max(std::abs(low), std::abs(high));
    std::erase_if(bounds, [&](const Bound& bound) {
      return std::abs(bound.value) > reach || (is_logarithmic_ && bound.value < low / 10);
    });
    for (const Bound& bound : bounds) {
      low = std::min(low, bound.value);
      high = std::max(high, bound.value);
    }
    if (is_logarithmic_) std::tie(low, high) = std::pair(std::log10(low), std::log10(high));
    const double margin = std::max(0.07 * (high - low), 0.01 * std::abs(high));
    const bool starts_at_zero = !is_logarithmic_ && low >= 0 && low < 0.4 * high;
    scale_ = {starts_at_zero ? 0 : low - margin, high + margin, from, to};
    if (!std::isnormal(scale_.high - scale_.low)) scale_ = {-1, 1, from, to};
  }

  const Sample& sample(const Point& point) const { return point.metric(metric.name)->sample; }

  // What lies beyond the axis is at its end.
  double operator()(double value) const {
    if (is_logarithmic_) value = value > 0 ? std::log10(value) : scale_.low;
    return scale_(std::clamp(value, scale_.low, scale_.high));
  }
  double operator()(const Point& point) const { return (*this)(sample(point).mean); }

  std::vector<double> ticks() const {
    if (!is_logarithmic_) return scale_.ticks(8);
    const double decades = scale_.high - scale_.low;
    const auto step = static_cast<int>(std::ceil(decades / 10));
    std::vector<double> values;
    for (auto power = static_cast<int>(std::floor(scale_.low)); power <= scale_.high;
         power += step) {
      for (const double factor : decades < 4.5 ? std::vector{1.0, 2.0, 5.0} : std::vector{1.0}) {
        const double place = power + std::log10(factor);
        if (place >= scale_.low && place <= scale_.high)
          values.push_back(factor * std::pow(10, power));
      }
    }
    return values;
  }

  std::string title() const {
    return fmt::format("{}; {} is better{}", metric_title(metric),
                       metric.lower_is_better ? "lower" : "higher",
                       is_logarithmic_ ? "; logarithmic" : "");
  }

  const MetricInfo& metric;
  std::vector<Bound> bounds;

 private:
  Scale scale_;
  bool is_logarithmic_ = false;
};

struct Patch {
  double left = 0;
  double top = 0;
  double right = 0;
  double bottom = 0;

  bool meets(const Patch& other) const {
    return left < other.right && other.left < right && top < other.bottom && other.top < bottom;
  }
};

// Where a label stands: left of a place (-1), centred on it or right of it, and so far below.
struct Spot {
  int side = 0;
  double down = 0;
};

class TradeOffChart {
 public:
  TradeOffChart(const Summary& summary, std::vector<const Point*> points)
      : summary_(summary),
        points_(std::move(points)),
        x_(summary, summary.traded[1], points_, plot.left, plot.right),
        y_(summary, summary.traded[0], points_, plot.bottom, plot.top),
        varying_(varying_axis_names(summary)) {}

  Chart draw() {
    draw_axes();
    draw_front();
    std::for_each(points_.rbegin(), points_.rend(),
                  [&](const Point* point) { draw_point(*point); });
    draw_bounds();
    std::size_t named = 0;
    for (const Point* point : points_) named += name_point(*point) ? 1 : 0;
    draw_legend();
    return {fmt::format("{} against {}", y_.metric.name, x_.metric.name), caption(named), svg_};
  }

 private:
  static constexpr Patch plot{66, 22, wide_chart - 16, 450};
  static constexpr std::size_t longest_label = 44;

  void draw_axes() {
    constexpr std::string_view ruled_out = "#c23b3b0d";
    for (const Bound& bound : x_.bounds) {
      const double at = x_(bound.value);
      svg_.box(bound.is_upper ? at : plot.left, plot.top,
               bound.is_upper ? plot.right - at : at - plot.left, plot.bottom - plot.top,
               ruled_out);
    }
    for (const Bound& bound : y_.bounds) {
      const double at = y_(bound.value);
      svg_.box(plot.left, bound.is_upper ? plot.top : at, plot.right - plot.left,
               bound.is_upper ? at - plot.top : plot.bottom - at, ruled_out);
    }
    for (const double tick : x_.ticks()) {
      svg_.line(x_(tick), plot.top, x_(tick), plot.bottom, colour::grid);
      svg_.text(x_(tick), plot.bottom + 18, tick_label(tick), {.anchor = "middle", .size = 11});
    }
    for (const double tick : y_.ticks()) {
      svg_.line(plot.left, y_(tick), plot.right, y_(tick), colour::grid);
      svg_.text(plot.left - 8, y_(tick) + 4, tick_label(tick), {.anchor = "end", .size = 11});
    }
    const TextStyle title{.anchor = "middle", .fill = colour::ink, .most_columns = 66};
    svg_.text((plot.left + plot.right) / 2, plot.bottom + 38, x_.title(), title);
    svg_.upward_text(14, (plot.top + plot.bottom) / 2, y_.title(), title);
  }

  void draw_bounds() {
    const TextStyle style{.fill = colour::failure, .weight = 600};
    for (const Bound& bound : x_.bounds) {
      const double at = x_(bound.value);
      svg_.line(at, plot.top, at, plot.bottom, colour::failure, limit_dashes);
      for (double y = plot.top - 10; y < plot.bottom;) {
        if (write_beside(at, y, bound.text, style, {{0, 0}, {1, 0}, {-1, 0}})) break;
        y += 16;
      }
    }
    for (const Bound& bound : y_.bounds) {
      const double at = y_(bound.value);
      svg_.line(plot.left, at, plot.right, at, colour::failure, limit_dashes);
      for (double x = plot.right; x > plot.left;) {
        if (write_beside(x, at, bound.text, style, {{-1, -10}, {-1, 10}})) break;
        x -= 60;
      }
    }
  }

  // With further metrics, the front is no line in this plane.
  void draw_front() {
    if (summary_.traded.size() > 2) return;
    std::vector<std::pair<double, double>> line;
    for (const Point* point : points_) {
      if (point->is_on_front) line.emplace_back(x_(*point), y_(*point));
    }
    std::ranges::sort(line);
    svg_.path(line, colour_within, R"(stroke-width="2" stroke-opacity=".4")");
  }

  void draw_dot(double x, double y, std::string_view colour, bool is_filled,
                const std::string& tip = "") {
    svg_.dot(x, y, is_filled ? 5 : 4.2, colour, tip);
    if (!is_filled) svg_.dot(x, y, 2.6, "#ffffff", tip);
  }

  void draw_point(const Point& point) {
    const double x = x_(point);
    const double y = y_(point);
    std::string_view colour = point.limits.is_within() ? colour_within : colour_outside;
    if (summary_.is_best(point)) colour = colour_best;
    constexpr std::string_view faint = R"(stroke-opacity=".5")";
    if (const auto& ends = x_.sample(point).ci95)
      svg_.line(x_(ends->low), y, x_(ends->high), y, colour, faint);
    if (const auto& ends = y_.sample(point).ci95)
      svg_.line(x, y_(ends->low), x, y_(ends->high), colour, faint);
    if (summary_.is_best(point)) svg_.dot(x, y, 9, "#e0811a40");
    draw_dot(x, y, colour, point.is_on_front, tip_of(point));
    dots_.emplace_back(x, y);
  }

  std::string tip_of(const Point& point) const {
    std::vector<std::string> parts{describe(point.parameters())};
    if (const PointMetric* headline = summary_.headline_of(point)) {
      parts.push_back(fmt::format("{} {}", metric_title(summary_.headline),
                                  format_value(headline->sample.mean)));
    }
    parts.push_back(limited_values(summary_, point));
    append_to(parts, point.limits.objections);
    if (!point.doubts.empty()) parts.push_back("in doubt: " + point.doubts.front());
    return fmt::to_string(fmt::join(parts, "; "));
  }

  // Writes at the first of the spots that has room. Returns false if none has.
  bool write_beside(double x, double y, const std::string& text, TextStyle style,
                    const std::vector<Spot>& spots) {
    style.size = 11;
    style.most_columns = longest_label;
    const auto columns = std::min(display_width(printable(text)), longest_label);
    const double width = (style.weight > 400 ? 7.2 : 6.4) * static_cast<double>(columns);
    for (const Spot& spot : spots) {
      const bool has_leader = std::abs(spot.down) > 20;
      const double anchor = x + spot.side * (has_leader ? 18 : 10);
      const double left = anchor + (spot.side - 1) * width / 2;
      const Patch patch{left, y + spot.down - 6.5, left + width, y + spot.down + 6.5};
      // Without a leader, a label that touches another dot would be taken for that one's.
      const double reach = has_leader ? 6 : 11;
      const auto is_in_the_way = [&](const auto& dot) {
        return dot != std::pair(x, y) && patch.meets({dot.first - reach, dot.second - reach,
                                                      dot.first + reach, dot.second + reach});
      };
      if (patch.left < plot.left || patch.right > wide_chart || patch.top < 0 ||
          patch.bottom > plot.bottom || std::ranges::any_of(dots_, is_in_the_way) ||
          std::ranges::any_of(labels_, [&](const Patch& other) { return patch.meets(other); }))
        continue;
      labels_.push_back(patch);
      style.anchor = std::array{"end", "middle", "start"}.at(spot.side + 1);
      svg_.text(anchor, y + spot.down + 4, text, style);
      if (has_leader)
        svg_.line(x + 2 * spot.side, y + std::copysign(5, spot.down), anchor - 2 * spot.side,
                  y + spot.down, "#aab2c0");
      return true;
    }
    return false;
  }

  // Beyond the front there are no points, so its labels go there if they can.
  std::vector<Spot> spots_for(const Point& point) const {
    const int outward = point.is_on_front ? 1 : -1;
    const int side = outward * (x_.metric.lower_is_better ? -1 : 1);
    const double up = outward * (y_.metric.lower_is_better ? 1 : -1);
    std::vector<Spot> spots;
    for (const double distance : {8, 0, -8, 26, -26, 42, -42, 58, -58}) {
      spots.insert(spots.end(), {{side, up * distance}, {-side, -up * distance}});
    }
    return spots;
  }

  bool name_point(const Point& point) {
    constexpr std::size_t few = 30;
    // Among many points, a label would be taken for a neighbour's.
    if (points_.size() > few && !point.is_on_front && !summary_.is_best(point)) return false;
    Parameters shown = varying_.empty() ? point.parameters() : values_on(point, varying_);
    // A long value must not push the others out.
    for (Parameter& each : shown) each.text = shortened(printable(each.text));
    const TextStyle style{
        .fill = point.is_on_front || summary_.is_best(point) ? colour::ink : colour::muted,
        .weight = summary_.is_best(point) ? 700 : 400};
    const auto write = [&](const std::string& text) {
      return write_beside(x_(point), y_(point), (point.doubts.empty() ? "" : "? ") + text, style,
                          spots_for(point));
    };
    const std::string whole = describe(shown);
    if (display_width(whole) <= longest_label && write(whole)) return true;
    const auto values = mapped(shown, [](const Parameter& each) { return each.text; });
    return write(fmt::to_string(fmt::join(values, ", ")));
  }

  // Keeps both ends, since paths and tags differ at theirs.
  static std::string shortened(std::string text) {
    static const RE2 middle("^(.{9}).{3,}(.{12})$");
    RE2::Replace(&text, middle, R"(\1…\2)");
    return text;
  }

  void draw_legend() {
    double x = plot.left;
    constexpr double y = plot.bottom + 64;
    const auto add = [&](std::string_view colour, bool is_filled, std::string_view text) {
      draw_dot(x + 5, y, colour, is_filled);
      svg_.text(x + 16, y + 4, text, {.fill = colour::ink});
      x += 44 + 6.6 * static_cast<double>(text.size());
    };
    if (summary_.best)
      add(colour_best, true, summary_.has_limits() ? "best within the limits" : "best");
    add(colour_within, true, "on the Pareto front");
    add(colour_within, false, "not on the front");
    if (summary_.has_limits()) add(colour_outside, true, "outside the limits");
  }

  std::string caption(std::size_t named) const {
    std::vector<std::string> parts;
    if (!x_.bounds.empty() || !y_.bounds.empty()) parts.emplace_back("Dashed: limits.");
    const auto any = [&](const auto& test) { return std::ranges::any_of(points_, test); };
    parts.emplace_back(any([&](const Point* point) { return y_.sample(*point).n() > 1; })
                           ? "Whiskers: 95% interval of the mean."
                           : "One run per point: no interval.");
    if (any([](const Point* point) { return !point->doubts.empty(); }))
      parts.emplace_back("?: in doubt.");
    if (summary_.traded.size() > 2)
      parts.push_back(fmt::format("The front is that of {} metrics.", summary_.traded.size()));
    if (points_.size() < summary_.points.size())
      parts.push_back(
          fmt::format("{} of {} points are drawn.", points_.size(), summary_.points.size()));
    if (named < points_.size()) parts.emplace_back("Hover over a point for its parameters.");
    return fmt::to_string(fmt::join(parts, " "));
  }

  const Summary& summary_;
  std::vector<const Point*> points_;  // The most important come first.
  MetricAxis x_;
  MetricAxis y_;
  std::vector<std::string> varying_;
  std::vector<std::pair<double, double>> dots_;
  std::vector<Patch> labels_;
  Svg svg_{wide_chart, plot.bottom + 76};
};

}  // namespace

std::optional<Chart> trade_off_chart(const Summary& summary) {
  constexpr std::size_t most_points = 2000;
  if (summary.traded.empty()) return std::nullopt;
  auto points = pointers_to(summary.points, [&](const Point& point) {
    return point.metric(summary.traded[0].name) != nullptr &&
           point.metric(summary.traded[1].name) != nullptr;
  });
  if (points.empty()) return std::nullopt;
  std::ranges::stable_sort(points, std::greater(), [&](const Point* point) {
    return std::tuple(summary.is_best(*point), point->is_on_front, point->limits.is_within(),
                      summary.merit_of(*point));
  });
  points.resize(std::min(points.size(), most_points));
  return TradeOffChart(summary, std::move(points)).draw();
}

}  // namespace results
