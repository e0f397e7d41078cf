#include "results/views/profile/stacked_bars.h"

#include <fmt/format.h>

#include <algorithm>

#include "results/text.h"

namespace results {
namespace {

struct BarSegment {
  double TimeParts::*part;
  std::string_view name;
  std::string_view fill;
  std::string_view ink;
};

std::vector<BarSegment> segments_in(const std::vector<StackedBar>& bars) {
  std::vector<BarSegment> segments{
      {&TimeParts::compute, "compute", colour::series(0), "#fff"},
      {&TimeParts::exposed_communication, "exposed communication", colour::series(1), colour::ink},
      {&TimeParts::copies, "copies", colour::series(2), "#fff"},
      {&TimeParts::idle, "idle", "#cdd3de", colour::ink}};
  if (std::ranges::all_of(bars, [](const StackedBar& bar) { return bar.parts.copies == 0; }))
    segments.erase(segments.begin() + 2);
  return segments;
}

}  // namespace

Svg stacked_bars(const std::vector<StackedBar>& bars) {
  constexpr std::size_t most_columns = 44;
  constexpr double letter = 7;
  constexpr double top = 30;
  constexpr double gap = 12;
  constexpr int tick_count = 8;
  const double row = bars.size() > 16 ? 18 : 28;
  double longest = 0;
  double bottom = top;
  std::size_t label_columns = 0;
  std::size_t remark_columns = 0;
  for (const StackedBar& bar : bars) {
    longest = std::max(longest, 1000 * bar.parts.total());
    bottom += row + (bar.starts_group ? gap : 0);
    label_columns = std::max(label_columns, display_width(printable(bar.label)));
    remark_columns = std::max(remark_columns, display_width(printable(bar.remark)));
  }
  const auto width_of = [&](std::size_t columns) {
    return letter * static_cast<double>(std::min(columns, most_columns));
  };
  const double left = 16 + width_of(label_columns);
  const Scale x{0, std::max(longest, 1e-6), left, wide_chart - 90 - width_of(remark_columns)};

  Svg svg(wide_chart, bottom + 26);
  const std::vector<BarSegment> segments = segments_in(bars);
  double legend = left;
  for (const BarSegment& segment : segments) {
    svg.box(legend, 4, 12, 12, segment.fill);
    svg.text(legend + 18, 14, segment.name);
    legend += 40 + width_of(segment.name.size());
  }
  for (const double tick : x.ticks(tick_count)) {
    svg.line(x(tick), top - 2, x(tick), bottom + 2, colour::grid);
    svg.text(x(tick), bottom + 18, fmt::format("{:g} ms", tick), {.anchor = "middle", .size = 11});
  }
  double y = top;
  for (const auto& [label, parts, remark, starts_group] : bars) {
    if (starts_group) y += gap;
    const double baseline = y + row / 2 + 4;
    svg.text(left - 10, baseline, label,
             {.anchor = "end", .fill = colour::ink, .most_columns = most_columns});
    double done = 0;
    for (const BarSegment& segment : segments) {
      const double time = 1000 * parts.*segment.part;
      if (time <= 0) continue;
      const double width = x(done + time) - x(done);
      const double percent = 100 * parts.*segment.part / parts.total();
      svg.box(
          x(done), y + 3, width, row - 6, segment.fill,
          fmt::format("{}: {} {} ms ({:.1f}%)", label, segment.name, format_value(time), percent));
      if (width > 36)
        svg.text(x(done) + width / 2, baseline, fmt::format("{:.0f}%", percent),
                 {.anchor = "middle", .fill = segment.ink, .size = 11});
      done += time;
    }
    const std::string total = format_value(done) + " ms";
    svg.text(x(done) + 8, baseline, total);
    if (!remark.empty())
      svg.text(x(done) + 16 + width_of(total.size()), baseline, remark,
               {.fill = colour::failure, .weight = 600, .most_columns = most_columns});
    y += row;
  }
  return svg;
}

}  // namespace results
