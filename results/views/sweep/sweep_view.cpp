#include "results/views/sweep/sweep_view.h"

#include <fmt/format.h>

#include <algorithm>

#include "results/analysis/axes.h"
#include "results/analysis/cluster_time.h"
#include "results/analysis/host_effects.h"
#include "results/analysis/lists.h"
#include "results/analysis/searches.h"
#include "results/cause_names.h"
#include "results/document/table_parts.h"
#include "results/text.h"
#include "results/views/run/failure_views.h"
#include "results/views/run/notes.h"
#include "results/views/run/origins.h"
#include "results/views/run/point_columns.h"
#include "results/views/sweep/curve_views.h"
#include "results/views/sweep/findings.h"
#include "results/views/sweep/limit_findings.h"
#include "results/views/sweep/point_profiles.h"
#include "results/views/sweep/result_tables.h"
#include "results/views/sweep/symptom_findings.h"

namespace results {
namespace {

Table telemetry_table(const Summary& summary) {
  const auto axes = axis_names(summary.whole());
  Columns<Point> columns = axis_columns(axes);
  const auto add = [&](const char* key, const std::string& title, std::string (*format)(double)) {
    columns.add_for_people(title, [=](const Point& point) {
      return point.telemetry.contains(key) ? Cell{format(point.telemetry.at(key)), true} : Cell{};
    });
  };
  const auto tenths = [](double value) { return fmt::format("{:.1f}", value); };
  const std::string& unit = summary.headline.unit;
  add("per_joule", unit.substr(0, unit.rfind('/')) + " per joule", format_value);
  add("gpu_power_w", "GPU power (W)", tenths);
  add("gpu_utilization", "GPU busy (%)", tenths);
  add("gpu_memory_mib", "GPU memory (MiB)", tenths);
  add("gpu_clock_mhz", "GPU clock (MHz)", tenths);
  add("gpu_throttled", "throttled (%)", [](double x) { return fmt::format("{:.1f}", 100 * x); });
  add("cpu_utilization", "CPU busy (%)", tenths);
  add("net_rx_mb_s", "received (MB/s)", tenths);
  add("net_tx_mb_s", "sent (MB/s)", tenths);
  add("ib_rx_mb_s", "RDMA received (MB/s)", tenths);
  add("ib_tx_mb_s", "RDMA sent (MB/s)", tenths);
  columns.add_for_people("covers", [&](const Point& point) {
    if (point.telemetry.empty()) return Cell{};
    return Cell{telemetry_covers_steps(summary, point) ? "steps" : "whole trial"};
  });
  Table table = columns.for_people_with_empty_columns(summary.points);
  table.drop_empty_rows(std::ssize(axes));
  table.drop_empty_columns();
  return std::move(table).titled(
      "Telemetry",
      "Means over the measured steps. Where their time is unknown, they cover the whole "
      "trial with its start-up. Power and traffic are summed over the hosts; an empty cell "
      "was not measured.");
}

std::vector<std::string> outlier_notes(const Summary& summary) {
  std::vector<std::string> lines;
  for (const TrialResult& trial : summary.trials) {
    if (!trial.is_outlier) continue;
    lines.push_back(
        fmt::format("{}: repeat {} is an outlier at {}; it is kept in the mean",
                    describe(trial.trial->parameters), trial.trial->repeat,
                    format_value(trial.attempt->end->metrics.at(summary.headline.name))));
  }
  return lines;
}

std::vector<std::string> shortcut_notes(const Summary& summary) {
  std::vector<std::string> lines;
  if (std::ranges::count(summary.trials, causes::pruned, &TrialResult::outcome) > 0) {
    lines.emplace_back(
        "pruned: inferred, not measured, since a smaller point ran out of GPU memory");
  }
  const auto beside = overlaps(summary);
  const std::size_t packed = std::ranges::count_if(
      summary.trials, [&](const TrialResult& trial) { return beside.contains(trial.attempt); });
  if (packed > 0) {
    lines.push_back(fmt::format("{} ran beside others, sharing the network and any storage",
                                count_of(packed, "trial")));
  }
  return lines;
}

}  // namespace

std::vector<std::string> SweepView::findings() const {
  std::vector<std::string> all;
  if (!summary().selection.empty()) all.push_back(summary().selection);
  if (summary().unselected && summary().points.empty()) return all;
  append_to(all, sweep_findings(summary().scope(), overview_.finding()));
  append_to(all, profile_findings(summary()));
  return all;
}

Notes SweepView::notes() const {
  Notes all = doubt_notes(summary());
  for (const auto more :
       {origin_notes, limit_notes, breakdown_notes, scaling_notes, correction_notes, damage_notes,
        outlier_notes, warning_notes, undetermined_searches, shortcut_notes}) {
    all.add(more(summary()));
  }
  return all;
}

Notes SweepView::closing_notes() const {
  Notes all = doubt_notes(summary(), true);
  if (auto hint = hint_at_slow_hosts(summary())) all.lines.push_back(std::move(*hint));
  all.add(limit_notes(summary()));
  all.warnings = all.lines.size();
  all.add(failure_notes(summary(), false));
  all.add(symptom_findings(summary()));
  if (summary().has_limits()) all.add(ranking_findings(summary()));
  if (auto legend = pipe_table_legend(); !legend.empty()) all.lines.push_back(std::move(legend));
  all.add(scaling_notes(summary()));
  all.add(correction_notes(summary()));
  all.add(profile_findings(summary()));
  all.add(breakdown_notes(summary()));
  return all;
}

Brief SweepView::brief() const {
  Brief result{.name = summary().start().name,
               .findings = description_lines(summary()),
               .overview = overview_.tables(),
               .caption = describe_baseline(summary()),
               .notes = notes(),
               .most_notes_on_terminal = 12,
               .appendix = {telemetry_table(summary())}};
  append_to(result.findings, findings());
  add_failures(summary(), result);
  const ResultTables tables = result_tables(summary(), usual_width);
  const Table step_parts = step_parts_table(summary());
  for (const Table* table : {&tables.results, &tables.other_metrics, &step_parts})
    if (!table->rows.empty()) result.tables.push_back(*table);
  result.curves = curve_tables(summary());
  append_to(result.appendix, profile_tables(summary()));
  return result;
}

Page SweepView::page() const {
  constexpr std::size_t page_columns = 140;
  auto [results, other_metrics] = result_tables(summary(), page_columns);
  Page result = empty_page(count_of(summary().points.size(), "point"));
  result.tiles = sweep_tiles(summary().scope());
  auto& sections = result.sections;
  append_to(sections, overview_.tables());
  append_to(sections, curve_charts(summary()));
  sections.insert(
      sections.end(),
      {trade_off_chart(summary()), headline_chart(summary()), efficiency_chart(summary()),
       std::move(results).titled("Results", describe_baseline(summary())),
       std::move(other_metrics)});
  append_to(sections, curve_tables(summary()));
  sections.insert(sections.end(),
                  {step_parts_chart(summary()), step_parts_table(summary()), notes(),
                   failure_details(summary()), rates_chart(summary()), telemetry_chart(summary()),
                   timeline_chart(summary()), telemetry_table(summary())});
  append_to(sections, profile_details(summary()));
  sections.emplace_back(provenance("sweep FILE"));
  result.method_html = "Intervals are Student's t at 95%. Outliers are flagged and kept.";
  return result;
}

ReportJson SweepView::json() const {
  ReportJson report = RunView::json();
  overview_.add_to(report);
  return report;
}

}  // namespace results
