#include "results/views/run/origins.h"

#include <fmt/format.h>

#include <algorithm>
#include <string_view>

#include "results/analysis/differences.h"
#include "results/analysis/lists.h"
#include "results/text.h"

namespace results {
namespace {

ReportJson checkouts_json(const std::vector<Checkout>& checkouts) {
  return mapped(checkouts, [](const Checkout& checkout) {
    return ReportJson{
        {"upload", checkout.upload}, {"commit", checkout.commit}, {"clean", checkout.is_clean}};
  });
}

}  // namespace

void add_origins(const Summary& summary, ReportJson& json) {
  const RunStart& start = summary.start();
  json["description"] = start.description;
  json["git"] = checkouts_json(start.checkouts);
  for (const MergedPart& part : start.merged) {
    json["runs"].push_back({{"folder", part.folder},
                            {"name", part.name},
                            {"description", part.description},
                            {"command_line", part.command_line},
                            {"git", checkouts_json(part.checkouts)},
                            {"differences", part.differences}});
  }
}

std::vector<std::string> description_lines(const Summary& summary) {
  std::vector<std::string> lines;
  std::vector<std::string> said{""};
  const auto add = [&](const std::string& label, std::string text) {
    text.erase(text.find_last_not_of(" \n") + 1);
    std::ranges::replace(text, '\n', ' ');
    if (std::ranges::count(said, text) > 0) return;
    said.push_back(text);
    const bool has_end = std::string_view(".?!").find(text.back()) != std::string_view::npos;
    lines.push_back(fmt::format("{}: {}{}", label, text, has_end ? "" : "."));
  };
  add("Description", summary.start().description);
  for (const MergedPart& part : summary.start().merged)
    add("Description of " + part.folder, part.description);
  return lines;
}

std::vector<Row> origin_rows(const Summary& summary) {
  std::vector<Row> rows;
  const auto add = [&](const std::string& fact, const std::string& value,
                       const std::string& where) {
    if (!value.empty()) rows.push_back({{fact}, {value}, {where}});
  };
  add("git commit", describe_checkouts(summary.start().checkouts), "all");
  for (const MergedPart& part : summary.start().merged) {
    const std::string where = "those of " + part.folder;
    add("run", part.name + (part.description.empty() ? "" : ": " + part.description), where);
    add("git commit", describe_checkouts(part.checkouts), where);
    for (const auto& [what, value] : part.differences) add(what, value, where);
  }
  return rows;
}

std::vector<std::string> origin_notes(const Summary& summary) {
  std::vector<std::string> notes = summary.start().merge_notes;
  if (const auto count = summary.start().former_trials.size(); count > 0) {
    notes.push_back(fmt::format(
        "{} ran before an axis was added, and started other processes than any of its values; that "
        "axis is empty in their rows",
        count_of(count, "trial")));
  }
  if (const auto time = summary.run->reread_at()) {
    notes.push_back(fmt::format(
        "the logs were read again on {}; the journal and previous/ have the earlier numbers",
        format_time(*time)));
  }
  return notes;
}

}  // namespace results
