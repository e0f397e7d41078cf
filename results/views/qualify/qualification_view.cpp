#include "results/views/qualify/qualification_view.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "results/analysis/lists.h"
#include "results/analysis/run_kind.h"
#include "results/document/columns.h"
#include "results/text.h"
#include "results/views/qualify/heat_map.h"
#include "results/views/run/failure_views.h"
#include "results/views/run/notes.h"

namespace results {
namespace {

template <class Item>
Column<Item> ratio_column(std::string key, std::string title, std::optional<double> Item::*ratio) {
  const auto hundredths = [](double value) { return fmt::format("{:.2f}", value); };
  return {std::move(key), std::move(title),
          [=](const Item& item) { return json_or_null(item.*ratio); },
          [=](const Item& item) { return number_cell(item.*ratio, hundredths); }};
}

std::string joined_hosts(const Suspect& suspect, const char* separator) {
  return fmt::to_string(fmt::join(suspect.hosts, separator));
}

Columns<Suspect> suspect_columns() {
  Columns<Suspect> columns;
  columns.add({"kind", "kind", &Suspect::kind});
  columns.add({"hosts", "hosts", &Suspect::hosts,
               [](const Suspect& suspect) { return Cell{joined_hosts(suspect, " ")}; }});
  columns.add({"fault", "fault", [](const Suspect& suspect) { return to_string(suspect.fault); }});
  columns.add(ratio_column("ratio", "ratio", &Suspect::ratio));
  columns.add({"evidence", "evidence", &Suspect::evidence});
  return columns;
}

Columns<HostVerdict> host_columns(const Qualification& qualification) {
  std::set<std::string> kinds;
  for (const HostVerdict& host : qualification.hosts) {
    if (host.health != Health::unusable) kinds.insert(host.hardware);
  }
  const auto verdict = [](const HostVerdict& host) { return to_string(host.health); };
  Columns<HostVerdict> columns;
  columns.add({"host", "host", &HostVerdict::host});
  columns.add_to_json("verdict", verdict);
  columns.add_to_json("hardware", &HostVerdict::hardware);
  columns.add({"alone", metric_title(qualification.headline),
               [](const HostVerdict& host) { return json_or_null(host.alone); }});
  columns.add(ratio_column("ratio_alone", "ratio alone", &HostVerdict::ratio_alone));
  columns.add(ratio_column("ratio_in_pairs", "ratio in pairs", &HostVerdict::ratio_in_pairs));
  columns.add({.title = "verdict", .value = verdict});
  columns.add_for_people("hardware", [kinds](const HostVerdict& host) {
    return Cell{kinds.size() > 1 && kinds.contains(host.hardware) ? host.hardware : ""};
  });
  return columns;
}

Table hosts_table(const Qualification& qualification) {
  return host_columns(qualification).for_people(qualification.hosts);
}

std::vector<Problem> problems_of(const std::vector<Suspect>& suspects) {
  return mapped(suspects, [](const Suspect& suspect) {
    return Problem{fmt::format("{} {}", to_string(suspect.fault), suspect.kind()),
                   joined_hosts(suspect, " - "), suspect.evidence};
  });
}

Tile suspects_tile(std::string title, const std::vector<Suspect>& suspects, bool of_links) {
  std::vector<std::string> names;
  for (const Suspect& suspect : suspects) {
    if (suspect.is_link() == of_links) names.push_back(joined_hosts(suspect, " - "));
  }
  return {std::move(title), std::to_string(names.size()), "",
          fmt::to_string(fmt::join(names, ", "))};
}

}  // namespace

Brief VerdictsView::brief() const {
  return {.findings = {qualification_.conclusion()},
          .tables = {hosts_table(qualification_)},
          .problems = problems_of(qualification_.suspects),
          .problem_table = suspect_columns().for_people_with_empty_columns(qualification_.suspects),
          .notes = {qualification_.notes}};
}

ReportJson VerdictsView::json() const {
  return {{"suspects", suspect_columns().for_json(qualification_.suspects)},
          {"good_hosts", qualification_.good_hosts()},
          {"verdicts", host_columns(qualification_).for_json(qualification_.hosts)},
          {"conclusion", qualification_.conclusion()},
          {"notes", qualification_.notes}};
}

Notes QualificationView::notes() const {
  Notes all = doubt_notes(summary());
  all.add(correction_notes(summary()));
  all.add(damage_notes(summary()));
  all.add(qualification_.notes);
  all.add(warning_notes(summary()));
  return all;
}

Brief QualificationView::brief() const {
  Brief result = VerdictsView(qualification_).brief();
  result.name = summary().start().name;
  result.notes.add(doubt_notes(summary()).lines);
  return result;
}

Page QualificationView::page() const {
  const RunStart& start = summary().start();
  const std::vector<Suspect>& suspects = qualification_.suspects;
  Page result = empty_page(count_of(start.trials.size(), "trial"));
  result.tiles.push_back(suspects_tile("Bad nodes", suspects, false));
  if (qualification_.pairs_run > 0)
    result.tiles.push_back(suspects_tile("Bad links", suspects, true));
  result.tiles.push_back({"Hosts to use", std::to_string(qualification_.good_hosts().size()),
                          fmt::format("of {}", qualification_.hosts.size())});
  result.sections = {
      Problems{"Findings", "", problems_of(suspects)},
      notes(),
      sole_chart(),
      hosts_table(qualification_)
          .titled("Hosts", "Medians. A host's pairs with bad partners or links are left out."),
      failure_details(summary()),
      timeline_chart(summary()),
      provenance(qualifies_pairs(start) ? "sweep qualify FILE --pairs" : "sweep qualify FILE")};
  return result;
}

std::optional<Chart> QualificationView::sole_chart() const { return host_heat_map(diagnosis_); }

Table QualificationView::pipe_table() const {
  return suspect_columns().for_people_with_empty_columns(qualification_.suspects);
}

ReportJson QualificationView::json() const {
  ReportJson verdicts = VerdictsView(qualification_).json();
  verdicts.erase("notes");  // They are among the run's.
  ReportJson result = RunView::json();
  result.update(verdicts);
  return result;
}

}  // namespace results
