#include "results/qualify/reports.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>
#include <ostream>
#include <set>

#include "results/analysis/findings.h"
#include "results/report/tables.h"
#include "results/text.h"

namespace results {
namespace {

Cell ratio_to_median_cell(const std::optional<double>& ratio) {
  return ratio ? Cell{fmt::format("{:.2f}", *ratio), true} : Cell{};
}

nlohmann::ordered_json number_or_null(const std::optional<double>& number) {
  return number ? nlohmann::ordered_json(*number) : nlohmann::ordered_json();
}

}  // namespace

Qualification qualification_with_doubts(const Summary& summary) {
  Qualification qualification = qualification_of(*summary.run);
  for (std::string& doubt : doubts_in_words(summary))
    qualification.notes.push_back(std::move(doubt));
  return qualification;
}

Table suspects_table(const Qualification& qualification) {
  Table table{.header = {{"kind"}, {"hosts"}, {"fault"}, {"ratio"}, {"evidence"}}};
  for (const Suspect& suspect : qualification.suspects) {
    table.rows.push_back({{std::string(suspect.kind())},
                          {fmt::format("{}", fmt::join(suspect.hosts, " "))},
                          {std::string(suspect.fault)},
                          ratio_to_median_cell(suspect.ratio),
                          {suspect.evidence}});
  }
  return table;
}

Table hosts_table(const Qualification& qualification) {
  const auto& hosts = qualification.hosts;
  std::set<std::string> kinds;
  for (const HostVerdict& host : hosts) {
    if (host.verdict != "unusable") kinds.insert(host.hardware);
  }
  Table table{.header = {{"host"},
                         {metric_title(qualification.headline)},
                         {"ratio alone"},
                         {"ratio in pairs"},
                         {"verdict"},
                         {"hardware"}}};
  for (const HostVerdict& host : hosts) {
    table.rows.push_back(
        {{host.host},
         host.alone ? Cell{format_value(*host.alone), true} : Cell{},
         ratio_to_median_cell(host.ratio_alone),
         ratio_to_median_cell(host.ratio_in_pairs),
         {host.verdict},
         {kinds.size() > 1 && kinds.contains(host.hardware) ? host.hardware : ""}});
  }
  table.drop_empty_columns();
  return table;
}

void write_qualification_text(const Qualification& qualification, std::ostream& out) {
  write_aligned(hosts_table(qualification), out);
  out << '\n';
  for (const Suspect& suspect : qualification.suspects) {
    out << printable(fmt::format("{} {} {}", suspect.fault, suspect.kind(),
                                 fmt::join(suspect.hosts, " - ")))
        << "\n    " << printable(suspect.evidence) << '\n';
  }
  if (!qualification.suspects.empty()) out << '\n';
  out << qualification.conclusion() << '\n';
  for (const std::string& note : qualification.notes) out << "note: " << printable(note) << '\n';
}

void write_qualification_markdown(const Qualification& qualification, std::string_view name,
                                  std::ostream& out) {
  out << "## " << escape_markdown(name) << "\n\n" << qualification.conclusion() << '\n';
  for (const Table& table : {suspects_table(qualification), hosts_table(qualification)}) {
    if (table.rows.empty()) continue;
    out << '\n';
    write_markdown(table, out);
  }
  if (!qualification.notes.empty()) out << "\n### Notes\n\n";
  for (const std::string& note : qualification.notes) out << "- " << escape_markdown(note) << '\n';
}

nlohmann::ordered_json qualification_json(const Qualification& qualification) {
  auto suspects = nlohmann::ordered_json::array();
  for (const Suspect& suspect : qualification.suspects) {
    suspects.push_back({{"kind", suspect.kind()},
                        {"hosts", suspect.hosts},
                        {"fault", suspect.fault},
                        {"ratio", number_or_null(suspect.ratio)},
                        {"evidence", suspect.evidence}});
  }
  auto verdicts = nlohmann::ordered_json::array();
  for (const HostVerdict& host : qualification.hosts) {
    verdicts.push_back({{"host", host.host},
                        {"verdict", host.verdict},
                        {"hardware", host.hardware},
                        {"alone", number_or_null(host.alone)},
                        {"ratio_alone", number_or_null(host.ratio_alone)},
                        {"ratio_in_pairs", number_or_null(host.ratio_in_pairs)}});
  }
  return {{"suspects", std::move(suspects)},
          {"good_hosts", qualification.good_hosts()},
          {"verdicts", std::move(verdicts)},
          {"conclusion", qualification.conclusion()},
          {"notes", qualification.notes}};
}

}  // namespace results
