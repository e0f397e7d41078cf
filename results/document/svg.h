#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace results {

namespace colour {
inline constexpr std::string_view ink = "#18212f";
inline constexpr std::string_view muted = "#5d6879";
inline constexpr std::string_view grid = "#e6e9ef";
inline constexpr std::string_view failure = "#c23b3b";
inline constexpr std::string_view doubt = "#b45309";
inline constexpr std::size_t series_count = 8;
std::string_view series(std::size_t index);
}  // namespace colour

// Maps the values of an axis to positions in a drawing.
struct Scale {
  double low = 0;
  double high = 1;
  double from = 0;  // where `low` lies
  double to = 1;

  double operator()(double value) const {
    return from + (value - low) / (high - low) * (to - from);
  }
  // Returns about `count` round values within the range.
  std::vector<double> ticks(int count) const;
  // Returns a scale that covers these values and 0, and that ends on one of its ticks(count).
  static Scale covering(double least, double most, int count, double from, double to);
};

// Writes a number briefly, such as "0.25", "500" or "12k".
std::string tick_label(double value);

struct TextStyle {
  std::string_view anchor = "start";
  std::string_view fill = colour::muted;
  int size = 12;
  int weight = 400;
  std::size_t most_columns = 120;
};

// A drawing that needs no style sheet. Texts and tips are escaped here; `style` is SVG attributes.
class Svg {
 public:
  Svg(double width, double height) : width_(width), height_(height) {}

  double width() const { return width_; }
  double height() const { return height_; }

  void text(double x, double y, std::string_view text, const TextStyle& style = {});
  // The text reads from the bottom up, starting at that point.
  void upward_text(double x, double y, std::string_view text, const TextStyle& style);
  void line(double x1, double y1, double x2, double y2, std::string_view stroke,
            std::string_view style = "");
  void path(const std::vector<std::pair<double, double>>& points, std::string_view stroke,
            std::string_view style);
  void box(double x, double y, double width, double height, std::string_view fill,
           std::string_view tip = "");
  void dot(double x, double y, double radius, std::string_view fill, std::string_view tip = "");
  void place(double x, double y, const Svg& drawing);

  // Draws lines across a plot from `left` to `right`, and labels them at the left.
  void value_grid(const Scale& y, int count, double left, double right);
  // Draws lines down a plot of seconds, a round time such as 15 s or 2 min apart, and labels them.
  void time_grid(const Scale& x, int count, double top, double bottom);

  std::string element(std::string_view label) const;

 private:
  double width_;
  double height_;
  std::string body_;
};

// A chart that leaves something out in order to stay readable says so in its caption.
struct Chart {
  std::string title;
  std::string caption;
  Svg drawing;
};

// A drawing has one of these widths. Two narrow charts in a row stand side by side.
inline constexpr double wide_chart = 1040;
inline constexpr double half_chart = 500;

}  // namespace results
