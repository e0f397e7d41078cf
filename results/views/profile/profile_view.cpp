#include "results/views/profile/profile_view.h"

#include <fmt/format.h>

#include <algorithm>

#include "results/analysis/lists.h"
#include "results/document/columns.h"
#include "results/text.h"
#include "results/views/profile/stacked_bars.h"

namespace results {
namespace {

template <class Item>
void add_time_column(Columns<Item>& columns, const std::string& key, const std::string& title,
                     double Item::*seconds) {
  columns.add({key, title + " (ms)", seconds, [=](const Item& item) {
                 return Cell{format_value(1000 * item.*seconds), true};
               }});
}

ReportJson host_or_null(const std::string& host) {
  return host.empty() ? ReportJson() : ReportJson(host);
}

Columns<RankTimes> rank_time_columns() {
  Columns<RankTimes> columns;
  columns.add({"rank", "rank", &RankTimes::rank});
  columns.add({"host", "host", [](const RankTimes& rank) { return host_or_null(rank.host); }});
  add_time_column(columns, "span", "span", &RankTimes::span);
  add_time_column(columns, "compute", "compute", &RankTimes::compute);
  add_time_column(columns, "communication", "communication", &RankTimes::communication);
  add_time_column(columns, "exposed_communication", "exposed", &RankTimes::exposed_communication);
  add_time_column(columns, "idle", "idle", &RankTimes::idle);
  columns.add({"steps", "steps", [](const RankTimes& rank) {
                 return rank.steps > 0 ? ReportJson(rank.steps) : ReportJson();
               }});
  columns.add(
      {"device", "device", [](const RankTimes& rank) { return rank.is_cpu ? "cpu" : "gpu"; }});
  return columns;
}

// A kernel's name can fill a screen, and its start tells most.
std::string start_of_name(std::string name, std::size_t most_bytes) {
  if (name.starts_with("void ")) name.erase(0, 5);
  if (name.size() <= most_bytes) return name;
  return name.substr(0, start_of_character(name, most_bytes)) + "…";
}

Columns<NamedTime> named_time_columns(const std::string& what, std::size_t most_bytes = 0) {
  Columns<NamedTime> columns;
  columns.add({"name", what, &NamedTime::name,
               [=](const NamedTime& time) { return Cell{start_of_name(time.name, most_bytes)}; }});
  columns.add({"calls", "calls", &NamedTime::calls});
  add_time_column(columns, "seconds", "total", &NamedTime::seconds);
  add_time_column(columns, "longest", "longest", &NamedTime::longest);
  return columns;
}

}  // namespace

std::vector<Table> ProfileView::tables(const std::string& of, std::size_t name_bytes) const {
  Table ranks = rank_time_columns().for_people(breakdown_.ranks);
  ranks.key_columns = 1;
  std::vector<Table> all{std::move(ranks).titled(
      "Ranks" + of,
      "Over all profiled steps. Communication is exposed while no compute overlaps it.")};
  const bool is_cpu = std::ranges::all_of(breakdown_.ranks, &RankTimes::is_cpu);
  const std::string what = is_cpu ? "operator" : "kernel";
  const std::string summed = "Summed over the ranks.";
  all.push_back(named_time_columns(what, name_bytes)
                    .for_people(breakdown_.kernels)
                    .titled(fmt::format("Longest {}s{}", what, of),
                            summed + (is_cpu ? " An operator includes those that it calls." : "")));
  all.push_back(named_time_columns("collective", name_bytes)
                    .for_people(breakdown_.collectives)
                    .titled("Longest collectives" + of,
                            summed + " A collective includes the wait for other ranks."));
  std::erase_if(all, [](const Table& table) { return table.rows.empty(); });
  return all;
}

std::optional<std::string> ProfileView::straggler_sentence() const {
  if (const auto& straggler = breakdown_.straggler)
    return fmt::format("The straggler is {}. {}", name_of(*straggler), straggler->evidence);
  if (breakdown_.why_no_straggler.empty() || breakdown_.ranks.size() < 2) return std::nullopt;
  return fmt::format("The ranks cannot be compared, since {}.", breakdown_.why_no_straggler);
}

Chart ProfileView::ranks_chart(const std::string& of) const {
  constexpr std::size_t most_bars = 64;
  std::vector<StackedBar> bars;
  for (const RankTimes& rank : breakdown_.ranks) {
    const bool is_late = breakdown_.straggler && breakdown_.straggler->rank == rank.rank;
    if (bars.size() < most_bars || is_late)
      bars.push_back({name_of({rank.rank, rank.host}), parts_of(rank), is_late ? "straggler" : ""});
  }
  std::string caption = "Over all profiled steps.";
  if (bars.size() < breakdown_.ranks.size())
    caption += fmt::format(" It shows {} of {} ranks.", bars.size(), breakdown_.ranks.size());
  return {"Each rank's time" + of, caption, stacked_bars(bars)};
}

Brief ProfileView::brief() const {
  Brief result{.name = "Profile",
               .findings = {breakdown_finding(breakdown_)},
               .tables = tables("", 60),
               .notes = {breakdown_.notes}};
  if (auto sentence = straggler_sentence()) result.findings.push_back(std::move(*sentence));
  return result;
}

ReportJson ProfileView::json() const {
  ReportJson straggler;
  if (const auto& late = breakdown_.straggler)
    straggler = {
        {"rank", late->rank}, {"host", host_or_null(late->host)}, {"evidence", late->evidence}};
  ReportJson per_step;
  if (const auto step = parts_per_step(breakdown_)) {
    per_step = {{"span", step->total()},
                {"compute", step->compute},
                {"exposed_communication", step->exposed_communication},
                {"copies", step->copies},
                {"idle", step->idle}};
  }
  std::vector<std::string> notes = breakdown_.notes;
  if (auto sentence = straggler_sentence(); sentence && !breakdown_.straggler)
    notes.push_back(std::move(*sentence));
  return {{"ranks", rank_time_columns().for_json(breakdown_.ranks)},
          {"straggler", std::move(straggler)},
          {"per_step", std::move(per_step)},
          {"kernels", named_time_columns("").for_json(breakdown_.kernels)},
          {"collectives", named_time_columns("").for_json(breakdown_.collectives)},
          {"finding", breakdown_finding(breakdown_)},
          {"notes", notes}};
}

Page ProfileView::page() const {
  Page result{.name = "Profile",
              .details = {count_of(breakdown_.ranks.size(), "trace")},
              .findings = brief().findings};
  const auto step = parts_per_step(breakdown_);
  const TimeParts mean = step.value_or(mean_parts(breakdown_));
  for (const auto& [title, seconds] : {std::pair("Compute", mean.compute),
                                       {"Exposed communication", mean.exposed_communication},
                                       {"Idle", mean.idle}}) {
    result.tiles.push_back(
        {title, format_percent(seconds / mean.total()), "",
         fmt::format("{} ms per rank{}", format_value(1000 * seconds), step ? " and step" : "")});
  }
  if (const auto& late = breakdown_.straggler)
    result.tiles.push_back({"Straggler", fmt::format("rank {}", late->rank), "", late->host});
  result.sections = {ranks_chart(), Notes{breakdown_.notes}};
  append_to(result.sections, tables());
  return result;
}

}  // namespace results
