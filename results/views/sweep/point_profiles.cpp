#include "results/views/sweep/point_profiles.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "results/analysis/axes.h"
#include "results/analysis/lists.h"
#include "results/analysis/step_shares.h"
#include "results/text.h"
#include "results/views/profile/profile_view.h"
#include "results/views/profile/stacked_bars.h"
#include "results/views/run/point_columns.h"

namespace results {
namespace {

constexpr const char* step_parts_title = "Where a step's time goes";
constexpr const char* step_parts_caption =
    "Means over the ranks of each point's profiled trial, which the profiler slows somewhat.";

std::optional<double> efficiency_of_point(const Summary& summary, const Point& point) {
  const PointMetric* headline = summary.headline_of(point);
  if (headline == nullptr || !headline->efficiency) return std::nullopt;
  return headline->efficiency->value;
}

// A baseline comes after the points that are measured against it, even if they beat it.
std::vector<const Point*> profiled_worst_first(const Summary& summary) {
  auto points = pointers_to(
      summary.points, [&](const Point& point) { return breakdown_of(summary, point) != nullptr; });
  std::ranges::stable_sort(points, {}, [&](const Point* point) {
    return std::tuple(point->smallest == point->place,
                      efficiency_of_point(summary, *point).value_or(1), -point->size,
                      !breakdown_of(summary, *point)->straggler);
  });
  return points;
}

std::optional<TimeParts> step_of_point(const Summary& summary, const Point& point) {
  const Breakdown* breakdown = breakdown_of(summary, point);
  return breakdown != nullptr ? parts_per_step(*breakdown) : std::nullopt;
}

std::string straggler_of_point(const Summary& summary, const Point& point) {
  const auto& straggler = breakdown_of(summary, point)->straggler;
  return straggler ? name_of(*straggler) : "";
}

}  // namespace

std::vector<std::string> profile_findings(const Summary& summary) {
  const auto points = profiled_worst_first(summary);
  if (points.empty()) return {};
  return {lost_time_finding(summary, *points.front())};
}

std::vector<std::string> breakdown_notes(const Summary& summary) {
  std::vector<std::string> lines;
  for (const TrialResult& trial : summary.profiled) {
    const auto& end = trial.attempt->end;
    if (!end || !end->breakdown) continue;
    std::vector<std::string> own = end->breakdown->notes;
    if (auto sentence = ProfileView(*end->breakdown).straggler_sentence())
      own.insert(own.begin(), std::move(*sentence));
    if (!parts_per_step(*end->breakdown))
      own.emplace_back("the traces mark no steps, so there are no times per step");
    for (const std::string& line : own)
      lines.push_back(fmt::format("profile of {}: {}", describe(trial.trial->parameters), line));
  }
  return lines;
}

Table step_parts_table(const Summary& summary) {
  std::vector<Point> points;
  for (const Point& point : summary.points) {
    if (step_of_point(summary, point)) points.push_back(point);
  }
  if (points.empty()) return {};
  const auto axes = axis_names(summary.whole());
  Columns<Point> columns = axis_columns(axes);
  const auto add = [&](const std::string& title, auto part) {
    columns.add_for_people(title + " (ms)", [&summary, part](const Point& point) {
      return Cell{format_value(1000 * std::invoke(part, *step_of_point(summary, point))), true};
    });
  };
  add("profiled step", &TimeParts::total);
  add("compute", &TimeParts::compute);
  add("exposed communication", &TimeParts::exposed_communication);
  if (std::ranges::any_of(
          points, [&](const Point& point) { return step_of_point(summary, point)->copies > 0; }))
    add("copies", &TimeParts::copies);
  add("idle", &TimeParts::idle);
  columns.add_for_people(
      "straggler", [&](const Point& point) { return Cell{straggler_of_point(summary, point)}; });
  Table table = columns.for_people(points);
  table.key_columns = axes.size();
  return std::move(table).titled("Time per step", step_parts_caption);
}

std::optional<Chart> step_parts_chart(const Summary& summary) {
  if (summary.profiled.empty()) return std::nullopt;
  constexpr std::size_t most_bars = 64;
  std::vector<StackedBar> bars;
  for (const Curve& curve : curves_of(summary)) {
    bool starts_group = !bars.empty();
    for (const Point* point : curve.points) {
      const auto step = step_of_point(summary, *point);
      if (!step) continue;
      std::string label = count_of(point->size, summary.size_unit());
      if (point->smallest == point->place) {
        label += " (baseline)";
      } else if (const auto efficiency = efficiency_of_point(summary, *point)) {
        label += fmt::format(" ({:.0f}% efficient)", 100 * *efficiency);
      }
      if (!curve.parameters.empty()) label += ", " + describe(curve.parameters);
      const std::string late = straggler_of_point(summary, *point);
      bars.push_back({label, *step, late.empty() ? "" : "waits for " + late,
                      std::exchange(starts_group, false)});
    }
  }
  if (bars.empty()) return std::nullopt;
  std::string caption = step_parts_caption;
  if (bars.size() > most_bars) {
    caption += fmt::format(" It shows the first {} of {} points.", most_bars, bars.size());
    bars.resize(most_bars);
  }
  return Chart{step_parts_title, caption, stacked_bars(bars)};
}

std::vector<Page::Section> profile_details(const Summary& summary) {
  constexpr std::size_t most_points = 4;
  std::vector<const Point*> points = profiled_worst_first(summary);
  points.resize(std::min(points.size(), most_points));
  std::vector<Page::Section> sections;
  for (const Point* point : points) {
    const Breakdown& breakdown = *breakdown_of(summary, *point);
    const ProfileView view(breakdown);
    const std::string of = " at " + describe(point->parameters());
    if (breakdown.ranks.size() > 1) sections.emplace_back(view.ranks_chart(of));
    append_to(sections, view.tables(of));
  }
  return sections;
}

std::vector<Table> profile_tables(const Summary& summary) {
  std::vector<Table> tables;
  for (Page::Section& section : profile_details(summary)) {
    if (auto* table = std::get_if<Table>(&section)) tables.push_back(std::move(*table));
  }
  return tables;
}

}  // namespace results
