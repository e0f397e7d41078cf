#include "results/document/svg.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "results/document/markup.h"
#include "results/text.h"

namespace results {
namespace {

double round_step(double span, int count) {
  const double rough = span / count;
  const double power = std::pow(10, std::floor(std::log10(rough)));
  for (const double factor : {1.0, 2.0, 2.5, 5.0}) {
    if (factor * power >= rough * (1 - 1e-9)) return factor * power;
  }
  return 10 * power;
}

std::string tip_element(std::string_view tip) {
  return tip.empty() ? "" : "<title>" + escape_markup(tip) + "</title>";
}

}  // namespace

std::string_view colour::series(std::size_t index) {
  constexpr std::array<std::string_view, series_count> colours{
      "#2563c9", "#e0811a", "#14917a", "#8a55c7", "#d1569b", "#4aa8d8", "#8c7a1e", "#55627a"};
  return colours.at(index % colours.size());
}

std::vector<double> Scale::ticks(int count) const {
  const double step = round_step(high - low, count);
  std::vector<double> values;
  for (int i = 0; i <= count; ++i) {
    const double value = (std::ceil(low / step - 1e-9) + i) * step;
    if (value <= high + step * 1e-9) values.push_back(value);
  }
  return values;
}

Scale Scale::covering(double least, double most, int count, double from, double to) {
  least = std::min(least, 0.0);
  most = std::max(most, 0.0);
  if (!std::isnormal(most - least)) return {0, 1, from, to};
  const double step = round_step(most - least, count);
  return {std::floor(least / step) * step, std::ceil(most / step) * step, from, to};
}

std::string tick_label(double value) {
  if (value == 0) return "0";
  for (const auto& [size, suffix] : {std::pair(1e9, "G"), {1e6, "M"}, {1e3, "k"}}) {
    if (std::abs(value) >= size) return fmt::format("{:.4g}{}", value / size, suffix);
  }
  return fmt::format("{:.4g}", value);
}

void Svg::text(double x, double y, std::string_view text, const TextStyle& style) {
  body_ += fmt::format(
      R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}" fill="{}" font-size="{}" font-weight="{}">)"
      "{}</text>\n",
      x, y, style.anchor, style.fill, style.size, style.weight,
      escape_markup(text, style.most_columns));
}

void Svg::upward_text(double x, double y, std::string_view text, const TextStyle& style) {
  body_ += fmt::format("<g transform=\"rotate(-90 {:.1f} {:.1f})\">", x, y);
  this->text(x, y, text, style);
  body_ += "</g>\n";
}

void Svg::line(double x1, double y1, double x2, double y2, std::string_view stroke,
               std::string_view style) {
  path({{x1, y1}, {x2, y2}}, stroke, style);
}

void Svg::path(const std::vector<std::pair<double, double>>& points, std::string_view stroke,
               std::string_view style) {
  body_ += R"(<polyline fill="none" stroke-linejoin="round" points=")";
  for (const auto& [x, y] : points) body_ += fmt::format("{:.1f},{:.1f} ", x, y);
  body_ += fmt::format("\" stroke=\"{}\" {}/>\n", stroke, style);
}

void Svg::box(double x, double y, double width, double height, std::string_view fill,
              std::string_view tip) {
  body_ += fmt::format(
      R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" rx="3" fill="{}">{}</rect>)"
      "\n",
      x, y, width, height, fill, tip_element(tip));
}

void Svg::dot(double x, double y, double radius, std::string_view fill, std::string_view tip) {
  body_ += fmt::format("<circle cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"{}\" fill=\"{}\">{}</circle>\n", x,
                       y, radius, fill, tip_element(tip));
}

void Svg::place(double x, double y, const Svg& drawing) {
  body_ += fmt::format("<g transform=\"translate({:.1f} {:.1f})\">\n{}</g>\n", x, y, drawing.body_);
}

void Svg::value_grid(const Scale& y, int count, double left, double right) {
  for (const double tick : y.ticks(count)) {
    line(left, y(tick), right, y(tick), tick == 0 ? "#aab2c0" : colour::grid);
    text(left - 8, y(tick) + 4, tick_label(tick), {.anchor = "end", .size = 11});
  }
}

void Svg::time_grid(const Scale& x, int count, double top, double bottom) {
  constexpr auto round_steps =
      std::to_array<double>({0.1, 0.2, 0.5, 1,   2,    5,    10,   15,    30,    60,
                             120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400});
  double step = x.high / count;
  if (step <= round_steps.back()) step = *std::ranges::lower_bound(round_steps, step);
  for (int i = 0; i <= count && i * step <= x.high; ++i) {
    const double time = i * step;
    line(x(time), top, x(time), bottom, colour::grid);
    text(x(time), bottom + 16, time < 10 ? tick_label(time) + "s" : format_duration(time),
         {.anchor = "middle", .size = 11});
  }
}

std::string Svg::element(std::string_view label) const {
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {0:.0f} {1:.0f}" width="{0:.0f}" )"
      R"(height="{1:.0f}" role="img" aria-label="{2}" )"
      R"(font-family="Inter, system-ui, Helvetica, Arial, sans-serif">)"
      "\n{3}</svg>\n",
      width_, height_, escape_markup(label), body_);
}

}  // namespace results
