#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "results/analysis/cluster_time.h"
#include "results/analysis/lists.h"
#include "results/store/stored_experiment.h"
#include "results/text.h"
#include "results/views/run/run_view.h"

namespace results {
namespace {

// Returns the rates with their times counted from the attempt's start.
RateSeries rates_of(const TrialResult& trial) {
  if (!trial.attempt->end) return {};
  RateSeries rates = trial.attempt->end->rates;
  double origin = trial.attempt->start.time;
  for (const auto& [time, rate] : rates) origin = std::min(origin, time);
  for (auto& [time, rate] : rates) time -= origin;
  return rates;
}

Svg rates_panel(const Summary& summary, const Point& point, double width, double height) {
  std::vector<std::pair<int, RateSeries>> lines;
  double longest = 0.1;
  double highest = 0;
  for (const std::size_t index : point.trials) {
    lines.emplace_back(summary.trials[index].trial->repeat, rates_of(summary.trials[index]));
    for (const auto& [time, rate] : lines.back().second) {
      longest = std::max(longest, time);
      highest = std::max(highest, rate);
    }
  }
  Svg svg(width, height);
  svg.text(
      0, 14, describe(point.parameters()),
      {.fill = colour::ink, .weight = 500, .most_columns = static_cast<std::size_t>(width / 7)});
  const Scale x{0, longest, 44, width - 26};
  const Scale y = Scale::covering(0, highest, 3, height - 36, 30);
  svg.time_grid(x, 4, y.to, y.from);
  svg.value_grid(y, 3, x.from, x.to);
  for (auto& [repeat, line] : lines) {
    for (auto& [time, rate] : line) std::tie(time, rate) = std::pair(x(time), y(rate));
    const std::string_view stroke = colour::series(repeat);
    svg.path(line, stroke, R"(stroke-width="1.5" stroke-opacity=".85")");
    if (!line.empty()) svg.dot(line.back().first, line.back().second, 2, stroke);
  }
  return svg;
}

std::string_view attempt_colour(const Attempt& attempt, const Trial& trial) {
  if (!attempt.end || attempt.end->status == Status::interrupted) return "#aab2c0";
  if (attempt.end->status != Status::ok) return colour::failure;
  return trial.repeat % 2 == 0 ? colour::series(0) : "#7ea6e6";
}

// The stripes of a host's row that an attempt fills, from 0 to 1. `divided` has all the GPUs that
// trials on parts of that host had.
std::vector<Interval> stripes_of(const HostShare& share, const std::set<int>& divided) {
  if (share.gpus.empty()) return {{0, 1}};
  const auto count = static_cast<double>(std::max<std::ptrdiff_t>(share.of, std::ssize(divided)));
  std::vector<Interval> stripes;
  for (const int gpu : share.gpus) {
    const auto place = static_cast<double>(std::distance(divided.begin(), divided.find(gpu)));
    if (stripes.empty() || stripes.back().high != place / count)
      stripes.push_back({place / count, 0});
    stripes.back().high = (place + 1) / count;
  }
  return stripes;
}

}  // namespace

std::optional<Chart> rates_chart(const Summary& summary) {
  constexpr std::size_t most_panels = 120;
  const auto has_rates = [&](std::size_t i) { return !rates_of(summary.trials[i]).empty(); };
  auto points = pointers_to(summary.points, [&](const Point& point) {
    return std::ranges::any_of(point.trials, has_rates);
  });
  if (points.empty()) return std::nullopt;
  const MetricInfo steps = step_metric_of(summary.start());
  std::string caption =
      steps.lower_is_better
          ? "Each step's value as the logs print it, where lower is better; a line per repeat."
          : "Step rates as the logs print them, which may be one worker's; a line per repeat.";
  if (points.size() > most_panels) {
    caption += fmt::format(" The first {} of {} points.", most_panels, points.size());
    points.resize(most_panels);
  }
  const std::size_t across = points.size() % 4 == 0 ? 4 : 3;
  const std::size_t down = (points.size() + across - 1) / across;
  const double width = wide_chart / static_cast<double>(across);
  constexpr double height = 150;
  Svg svg(wide_chart, height * static_cast<double>(down));
  for (std::size_t i = 0; i < points.size(); ++i) {
    const std::size_t row = i / across;
    svg.place(width * static_cast<double>(i % across), height * static_cast<double>(row),
              rates_panel(summary, *points[i], width, height));
  }
  return Chart{(steps.lower_is_better ? metric_title(steps) : "Rate") + " over time", caption, svg};
}

std::optional<Chart> timeline_chart(const Summary& summary) {
  constexpr std::size_t most_bars = 10000;
  std::vector<TimedAttempt> attempts = timed_attempts(summary);
  if (attempts.empty()) return std::nullopt;
  std::string caption =
      "Blue: a result, in two shades for alternate rounds. Red: none. Grey: cut short or running.";
  std::map<std::string, double> rows;
  std::map<std::string, std::set<int>> divided;
  std::size_t bars = 0;
  std::size_t longest = 0;
  for (std::size_t i = 0; i < attempts.size(); ++i) {
    for (const std::string& host : hosts_of(attempts[i].attempt->start)) {
      rows.try_emplace(host, rows.size());
      for (const int gpu : attempts[i].attempt->start.share.gpus) divided[host].insert(gpu);
      longest = std::max(longest, display_width(host));
      ++bars;
    }
    if (bars > most_bars) {
      caption += fmt::format(" The first {} attempts; the trace report has all.", i + 1);
      attempts.resize(i + 1);
    }
  }
  const double first = std::ranges::min(attempts, {}, &TimedAttempt::from).from;
  const double last = std::ranges::max(attempts, {}, &TimedAttempt::to).to;
  const double row = (rows.size() > 24 ? 15 : 26) * (divided.empty() ? 1 : 2.5);
  if (!divided.empty()) caption += " A thin bar has only some of the GPUs.";
  const double bottom = row * static_cast<double>(rows.size());
  Svg svg(wide_chart, bottom + 24);
  const double left = 18 + 7.0 * static_cast<double>(std::min<std::size_t>(longest, 32));
  const Scale x{0, std::max(last - first, 0.1), left, wide_chart - 26};
  svg.time_grid(x, 10, 0, bottom);
  for (const auto& [host, index] : rows) {
    svg.text(left - 10, (index + 0.5) * row + 4, host,
             {.anchor = "end", .fill = colour::ink, .most_columns = 32});
  }
  for (const auto& [attempt, trial, from, to] : attempts) {
    std::string tip = fmt::format(
        "{}, repeat {}: {}", describe(trial->parameters), trial->repeat,
        attempt->end
            ? fmt::format("{} in {}", to_string(attempt->end->status), format_duration(to - from))
            : "no end recorded");
    const HostShare& share = attempt->start.share;
    if (!share.gpus.empty()) tip += fmt::format(", on GPU {}", fmt::join(share.gpus, ","));
    const double gap = share.gpus.empty() ? 0 : 1;
    for (const std::string& host : hosts_of(attempt->start)) {
      for (const auto& [top, end] : stripes_of(share, divided[host])) {
        svg.box(x(from - first), rows[host] * row + 3 + top * (row - 6),
                std::max(x(to - first) - x(from - first) - 1, 1.5),
                std::max((end - top) * (row - 6) - gap, 1.0), attempt_colour(*attempt, *trial),
                tip);
      }
    }
  }
  return Chart{"What ran where and when", caption, svg};
}

}  // namespace results
