#include "results/views/history/history_view.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "results/analysis/lists.h"
#include "results/document/columns.h"
#include "results/json.h"
#include "results/parameters.h"
#include "results/text.h"
#include "results/views/history/history_words.h"
#include "results/views/history/series_chart.h"

namespace results {
namespace {

// A change, or a last run that may become one.
struct HistoryEvent {
  const Series* series = nullptr;
  const Shift* shift = nullptr;

  const PastRun& run() const { return *series->readings[shift->reading].run; }
  bool is_confirmed() const { return shift != series->unconfirmed(); }
};

// The oldest comes first.
std::vector<HistoryEvent> events_of(const History& history) {
  std::vector<HistoryEvent> events;
  for (const Series& series : history.series) {
    for (const Shift& change : series.changes) events.push_back({&series, &change});
    if (const Shift* latest = series.unconfirmed()) events.push_back({&series, latest});
  }
  std::ranges::stable_sort(events, {}, [](const HistoryEvent& event) { return &event.run(); });
  return events;
}

std::vector<std::string> metric_titles_of(const History& history) {
  std::vector<std::string> titles;
  for (const Series& series : history.series) add_once(titles, metric_title(series.metric));
  return titles;
}

// Names a series by its point, and also by its metric where there are several.
auto series_namer(const History& history) {
  return [with_metric = metric_titles_of(history).size() > 1](const Series& series) {
    return describe(series.parameters) + (with_metric ? ", " + metric_title(series.metric) : "");
  };
}

Table levels_table(const History& history) {
  using Item = const Series&;
  Columns<Series> columns;
  columns.add_for_people(
      "point", [name = series_namer(history)](Item series) { return Cell{name(series)}; });
  columns.add({.title = "runs", .value = [](Item series) { return series.readings.size(); }});
  columns.add({.title = "level", .value = [](Item series) { return series.plateaus.back().mean; }});
  columns.add_for_people("since", [&](Item series) {
    return Cell{short_name_of(*series.readings[series.plateaus.back().begin].run, history)};
  });
  columns.add_for_people("latest", [](Item series) {
    const auto failures = series.latest_failures();
    return failures.empty() ? rounded_cell(series.readings.back().mean)
                            : Cell{failures.back().point->why_no_value()};
  });
  columns.add_for_people("remarks", [&](Item series) {
    std::vector<std::string> remarks;
    if (const PastRun* last = series.readings.back().run; last != &history.past->runs.back()) {
      remarks.push_back("last value in " + short_name_of(*last, history));
    }
    if (!series.outliers.empty()) remarks.push_back(count_of(series.outliers.size(), "outlier"));
    if (!series.failures.empty())
      remarks.push_back(fmt::format("{} failed", series.failures.size()));
    const auto doubted = std::ranges::count_if(
        series.readings, [](const Reading& reading) { return !reading.doubts.empty(); });
    if (doubted > 0) remarks.push_back(fmt::format("{} in doubt", doubted));
    return rounded_cell(remarks);
  });
  return columns.for_people(history.series)
      .titled("Points", "A level is the mean of its runs, without any that lie far off.");
}

Table changes_table(const History& history) {
  using Item = const HistoryEvent&;
  Columns<HistoryEvent> columns;
  columns.add_for_people("changed in",
                         [&](Item event) { return Cell{short_name_of(event.run(), history)}; });
  columns.add_for_people(
      "point", [name = series_namer(history)](Item event) { return Cell{name(*event.series)}; });
  columns.add({.title = "old", .value = [](Item event) { return event.shift->before; }});
  columns.add({.title = "new", .value = [](Item event) { return event.shift->after; }});
  columns.add_for_people("change", [](Item event) { return Cell{size_of(*event.shift), true}; });
  columns.add_for_people("verdict", [](Item event) {
    return Cell{event.is_confirmed() ? std::string(to_string(event.shift->verdict))
                                     : "unconfirmed"};
  });
  return columns.for_people(events_of(history))
      .titled("Changes", "Each names the first run of a new level.");
}

Table differences_table(const History& history, std::size_t most_bytes) {
  std::map<const PastRun*, std::vector<Difference>> by_run;
  for (const HistoryEvent& event : events_of(history)) {
    auto& all = by_run[&event.run()];
    for (const Difference& difference : event.shift->differences) {
      if (std::ranges::count(all, difference) == 0) all.push_back(difference);
    }
  }
  Table table{.header = {{"changed in"}, {"what differed"}, {"old"}, {"new"}}};
  for (const auto& [run, differences] : by_run) {
    const Cell name{short_name_of(*run, history)};
    if (differences.empty()) table.rows.push_back({name, {"nothing recorded"}, {}, {}});
    for (const Difference& difference : differences) {
      const auto [what, before, after] = shortened(difference, most_bytes);
      table.rows.push_back({name, {what}, {before}, {after}});
    }
  }
  table.drop_empty_columns();
  return std::move(table).titled("What differed",
                                 "Between the last run of the old level and the first of the new.");
}

std::string history_verdict(const History& history) {
  std::size_t changes = 0;
  for (const Series& series : history.series) changes += series.changes.size();
  return fmt::format(
      "{} in {} over {}", changes == 0 ? "No change shown" : count_of(changes, "change"),
      fmt::join(metric_titles_of(history), ", "), count_of(history.past->runs.size(), "run"));
}

// Returns the sentence on the events of one run that have one metric and verdict.
std::string finding_on(const std::vector<HistoryEvent>& events, const History& history) {
  const auto sizes = std::ranges::minmax(events, {}, [](const HistoryEvent& event) {
    return std::abs(event.shift->change.value_or(HUGE_VAL));
  });
  std::string size = size_of(*sizes.min.shift);
  if (size != size_of(*sizes.max.shift)) size += " to " + size_of(*sizes.max.shift);
  const HistoryEvent& first = events.front();
  const std::string points = fmt::format(
      "{} at {}", first.series->metric.name,
      events.size() == 1 ? describe(first.series->parameters) : count_of(events.size(), "point"));
  const std::string run = short_name_of(first.run(), history);
  const bool is_worse = first.shift->verdict == Verdict::worse;
  return first.is_confirmed()
             ? fmt::format("{} since {} ({}): {}, {}.", is_worse ? "Worse" : "Better", run,
                           date_of(first.run()), points, size)
             : fmt::format("{} in {}, which the next run may confirm: {}, {}.",
                           is_worse ? "Worse" : "Better", run, points, size);
}

std::vector<std::string> history_findings(const History& history) {
  constexpr std::size_t most_sentences = 4;
  const auto groups = grouped(events_of(history), [](const HistoryEvent& event) {
    return fmt::format("{} {} {} {}", event.run().folder.string(),
                       metric_title(event.series->metric), to_string(event.shift->verdict),
                       event.is_confirmed());
  });
  std::vector<std::string> findings;
  for (auto group = groups.rbegin(); group != groups.rend() && findings.size() < most_sentences;
       ++group) {
    findings.push_back(finding_on(*group, history));
  }
  const PastRun& latest = history.past->runs.back();
  const auto failing = std::ranges::count_if(history.series, [&](const Series& series) {
    return !series.failures.empty() && series.failures.back().run == &latest;
  });
  if (failing > 0) {
    findings.push_back(fmt::format("{} gave no value in {}.", count_of(failing, "point"),
                                   short_name_of(latest, history)));
  }
  if (const std::size_t count = history.past->passed_over.size(); count > 0) {
    findings.push_back(
        fmt::format("{} {} passed over.", count_of(count, "folder"), count == 1 ? "was" : "were"));
  }
  return findings;
}

Notes history_notes(const History& history) {
  Notes notes;
  const auto name = series_namer(history);
  std::size_t longest = 0;
  for (const Series& series : history.series) {
    longest = std::max(longest, series.readings.size());
    // A doubt tends to return every night, so its latest wording stands for all.
    const auto doubted =
        std::find_if(series.readings.rbegin(), series.readings.rend(),
                     [](const Reading& reading) { return !reading.doubts.empty(); });
    if (doubted == series.readings.rend()) continue;
    notes.lines.push_back(fmt::format("{} was last in doubt in {}: {}", name(series),
                                      short_name_of(*doubted->run, history),
                                      fmt::join(doubted->doubts, "; ")));
  }
  notes.warnings = notes.lines.size();
  if (longest < 10) {
    notes.lines.push_back(fmt::format(
        "{}: to judge the latest, use `sweep compare`",
        longest < fewest_runs_for_a_change
            ? fmt::format("a change takes {} runs of a point to show", fewest_runs_for_a_change)
            : "so few runs show only large changes"));
  }
  std::set<std::string> experiments;
  for (const PastRun& run : history.past->runs) experiments.insert(run.summary.start().name);
  if (experiments.size() > 1) {
    notes.lines.push_back(fmt::format(
        R"(the runs have {} names, such as "{}" and "{}": equal parameters count as one point)",
        experiments.size(), *experiments.begin(), *experiments.rbegin()));
  }
  return notes;
}

Table passed_over_table(const History& history) {
  Table table{.header = {{"folder"}, {"reason"}}, .title = "Passed over"};
  for (const auto& [folder, reason] : history.past->passed_over) {
    table.rows.push_back({{folder.string()}, {reason}});
  }
  return table;
}

std::vector<Tile> history_tiles(const History& history) {
  const auto& runs = history.past->runs;
  const auto tile_of = [&](Verdict verdict, const char* title) {
    auto events = events_of(history);
    std::erase_if(events, [&](const HistoryEvent& event) {
      return !event.is_confirmed() || event.shift->verdict != verdict;
    });
    return Tile{title, std::to_string(events.size()), "",
                events.empty() ? "" : "last in " + short_name_of(events.back().run(), history)};
  };
  const auto off = std::ranges::count_if(history.series, [&](const Series& series) {
    return (series.unconfirmed() != nullptr && series.readings.back().run == &runs.back()) ||
           (!series.failures.empty() && series.failures.back().run == &runs.back());
  });
  return {{"Runs", std::to_string(runs.size()), "", "since " + date_of(runs.front())},
          tile_of(Verdict::worse, "Changes for the worse"),
          tile_of(Verdict::better, "Changes for the better"),
          {"Points off their level or failed", std::to_string(off), "",
           "in " + short_name_of(runs.back(), history)}};
}

ReportJson json_of_series(const Series& series, const std::set<std::string>& text_axes) {
  const auto runs = mapped(series.readings, [](const Reading& reading) {
    ReportJson json{{"folder", reading.run->folder.string()},
                    {"started", reading.run->started()},
                    {"mean", reading.mean}};
    if (!reading.doubts.empty()) json["doubts"] = reading.doubts;
    return json;
  });
  const auto json_of = [&](const Shift& shift) {
    return ReportJson{{"folder", series.readings[shift.reading].run->folder.string()},
                      {"change", json_or_null(shift.change)},
                      {"verdict", to_string(shift.verdict)},
                      {"differences", mapped(shift.differences, [](const Difference& each) {
                         return describe(each);
                       })}};
  };
  const Shift* latest = series.unconfirmed();
  const auto failures = mapped(series.failures, [](const Reading& failure) {
    return ReportJson{{"folder", failure.run->folder.string()},
                      {"status", failure.point->why_no_value()}};
  });
  return {{"parameters", parameters_json(series.parameters, text_axes)},
          {"metric", series.metric.name},
          {"unit", series.metric.unit},
          {"level", series.plateaus.back().mean},
          {"runs", runs},
          {"changes", mapped(series.changes, json_of)},
          {"unconfirmed", latest != nullptr ? json_of(*latest) : ReportJson()},
          {"outliers", mapped(series.outliers, json_of)},
          {"failures", failures}};
}

}  // namespace

Brief HistoryView::brief() const {
  Brief result{
      .verdict = history_verdict(history_),
      .findings = history_findings(history_),
      .tables = {levels_table(history_), changes_table(history_), differences_table(history_, 24)},
      .notes = history_notes(history_),
      .appendix = {passed_over_table(history_)}};
  std::erase_if(result.tables, [](const Table& table) { return table.rows.empty(); });
  return result;
}

ReportJson HistoryView::json() const {
  const auto text_axes = axes_kept_as_text(
      mapped(history_.series, [](const Series& series) { return &series.parameters; }));
  return {
      {"series", mapped(history_.series,
                        [&](const Series& series) { return json_of_series(series, text_axes); })},
      {"passed_over", mapped(history_.past->passed_over, [](const PassedOver& each) {
         return ReportJson{{"folder", each.folder.string()}, {"reason", each.reason}};
       })}};
}

Page HistoryView::page() const {
  constexpr std::size_t most_charts = 60;
  const auto& runs = history_.past->runs;
  Page result{.name = "History of " + runs.back().summary.start().name,
              .details = {date_of(runs.front()) + " to " + date_of(runs.back()),
                          fmt::format("changes of {:g}% or more", 100 * history_.threshold)},
              .findings = history_findings(history_),
              .tiles = history_tiles(history_),

              .footer = "Made by sweep history. ",
              .method_html =
                  "A dot is a run's mean, and a black line a level. A dashed line marks a change, "
                  "an orange dot an outlier, a brown one a result in doubt, and a red mark on the "
                  "axis a run without a value. The value axes do not start at zero."};
  result.findings.insert(result.findings.begin(), history_verdict(history_) + ".");

  // A long list of changes would push the charts out of sight.
  const std::vector<Page::Section> changes{changes_table(history_),
                                           differences_table(history_, 160)};
  const bool changes_come_first = events_of(history_).size() <= 12;
  if (changes_come_first) result.sections = changes;

  auto charted = pointers_to(history_.series);
  Notes notes = history_notes(history_);
  if (charted.size() > most_charts) {
    std::ranges::stable_sort(charted, {}, [](const Series* series) {
      return series->changes.empty() && series->unconfirmed() == nullptr;
    });
    notes.lines.push_back(fmt::format("{} of {} points have a chart, first those that changed",
                                      most_charts, charted.size()));
    charted.resize(most_charts);
  }
  for (const Series* series : charted) {
    const bool stands_alone = series == charted.back() && charted.size() % 2 == 1;
    result.sections.emplace_back(
        series_chart(*series, history_, stands_alone ? wide_chart : half_chart));
  }
  if (!changes_come_first) append_to(result.sections, changes);
  result.sections.insert(result.sections.end(),
                         {levels_table(history_), notes, passed_over_table(history_)});
  return result;
}

}  // namespace results
