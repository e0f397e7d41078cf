#include "results/views/history/series_chart.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "results/analysis/lists.h"
#include "results/text.h"
#include "results/views/history/history_words.h"

namespace results {
namespace {

class SeriesDrawing {
 public:
  SeriesDrawing(const Series& series, const History& history, double width)
      : series_(series),
        runs_(history.past->runs),
        svg_(width, bottom + 24),
        x_{-0.5, static_cast<double>(runs_.size()) - 0.5, left, width - 10},
        y_(value_scale(series)) {}

  Svg draw() {
    draw_axes();
    draw_changes();
    draw_readings();
    draw_levels();
    for (const Reading& failure : series_.failures) {
      svg_.box(x_of(failure) - 1.5, bottom - 9, 3, 9, colour::failure,
               tip_of(failure, failure.point->why_no_value()));
    }
    return std::move(svg_);
  }

 private:
  static constexpr double left = 56;
  static constexpr double top = 22;
  static constexpr double bottom = 196;

  // One very bad night must not flatten the rest, and noise must not fill the picture.
  static Scale value_scale(const Series& series) {
    auto values = mapped(series.readings, [](const Reading& reading) { return reading.mean; });
    const std::vector<double> all = values;
    for (const Shift& outlier : series.outliers) values[outlier.reading] = outlier.before;
    double least = std::ranges::min(values);
    double most = std::ranges::max(values);
    const double size = std::max(std::abs(least), std::abs(most));
    const double room = std::max(most - least, size > 0 ? 0.1 * size : 1);
    least = std::max(std::ranges::min(all), least - room);
    most = std::min(std::ranges::max(all), most + room);
    const double margin = std::max(0.12 * (most - least), (room - (most - least)) / 2);
    return {least - margin, most + margin, bottom, top};
  }

  double x_of(const Reading& reading) const {
    return x_(static_cast<double>(reading.run - runs_.data()));
  }
  double half_step() const { return (x_(1) - x_(0)) / 2; }
  static std::string_view colour_of(const Shift& shift) {
    return shift.verdict == Verdict::worse ? colour::failure : colour::series(2);
  }
  static std::string tip_of(const Reading& reading, const std::string& what) {
    return fmt::format("{}, {}: {}", reading.run->folder.string(), date_of(*reading.run), what);
  }

  void draw_axes() {
    svg_.value_grid(y_, 5, left, x_.to);
    svg_.line(left, bottom, x_.to, bottom, "#aab2c0");
    const bool is_one_day = date_of(runs_.front()) == date_of(runs_.back());
    const double runs_per_label = std::ceil(96 / (2 * half_step()));
    for (std::size_t i = 0; i < runs_.size(); i += static_cast<std::size_t>(runs_per_label)) {
      const double x = x_(static_cast<double>(i));
      if (x + 32 > svg_.width()) break;
      const std::string time = format_time(runs_[i].started());
      svg_.line(x, bottom, x, bottom + 4, "#aab2c0");
      svg_.text(x, bottom + 17, is_one_day ? time.substr(time.find(' ') + 1) : date_of(runs_[i]),
                {.anchor = "middle", .size = 11});
    }
  }

  void draw_changes() {
    double free_from = 0;
    for (const Shift& change : series_.changes) {
      const double x = x_of(series_.readings[change.reading]) - half_step();
      svg_.line(x, top - 4, x, bottom, colour_of(change), R"(stroke-dasharray="4 3")");
      const double label = std::min(x, svg_.width() - 26);
      if (label < free_from) continue;
      svg_.text(label, top - 9, size_of(change),
                {.anchor = "middle", .fill = colour_of(change), .weight = 600});
      free_from = label + 50;
    }
  }

  void draw_readings() {
    const double radius = half_step() < 2 ? 1.6 : 2.6;
    auto outlier = series_.outliers.begin();
    for (std::size_t i = 0; i < series_.readings.size(); ++i) {
      const Reading& reading = series_.readings[i];
      const double x = x_of(reading);
      const double y = y_(std::clamp(reading.mean, y_.low, y_.high));
      std::string what = format_value(reading.mean);
      for (const std::string& doubt : reading.doubts) what += "; in doubt: " + doubt;
      if (outlier == series_.outliers.end() || outlier->reading != i) {
        svg_.dot(x, y, radius, reading.doubts.empty() ? "#7fa5e3" : colour::doubt,
                 tip_of(reading, what));
        continue;
      }
      svg_.dot(x, y, 4, colour::series(1), tip_of(reading, what + ", " + size_of(*outlier)));
      ++outlier;
      if (reading.mean >= y_.low && reading.mean <= y_.high) continue;
      const bool is_at_end = x + 70 > svg_.width();
      svg_.text(x + (is_at_end ? -7 : 7), y + (reading.mean < y_.low ? -4 : 12),
                (reading.mean < y_.low ? "↓ " : "↑ ") + format_value(reading.mean),
                {.anchor = is_at_end ? "end" : "start", .fill = colour::doubt, .size = 11});
    }
  }

  void draw_levels() {
    for (const Plateau& level : series_.plateaus) {
      svg_.line(x_of(series_.readings[level.begin]) - half_step(), y_(level.mean),
                x_of(series_.readings[level.end - 1]) + half_step(), y_(level.mean), colour::ink,
                R"(stroke-width="1.6" pointer-events="none")");
    }
  }

  const Series& series_;
  const std::vector<PastRun>& runs_;
  Svg svg_;
  Scale x_;
  Scale y_;
};

std::string series_caption(const Series& series, const History& history) {
  std::string text;
  if (series.changes.empty()) {
    text = "No change shown in " + count_of(series.readings.size(), "run");
  } else {
    const Shift& last = series.changes.back();
    text = fmt::format("{} since {}", last.verdict == Verdict::worse ? "Worse" : "Better",
                       short_name_of(*series.readings[last.reading].run, history));
  }
  if (const Shift* latest = series.unconfirmed()) text += "; last run " + size_of(*latest);
  if (!series.failures.empty())
    text += fmt::format("; {} without a value", count_of(series.failures.size(), "run"));
  return text + ".";
}

}  // namespace

Chart series_chart(const Series& series, const History& history, double width) {
  return {metric_title(series.metric) + " at " + describe(series.parameters),
          series_caption(series, history), SeriesDrawing(series, history, width).draw()};
}

}  // namespace results
