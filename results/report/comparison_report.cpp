#include "results/report/comparison_report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ostream>

#include "results/report/tables.h"
#include "results/text.h"

namespace results {
namespace {

std::string signed_percent(double share) { return fmt::format("{:+.1f}%", 100 * share); }

Table changes_table(const Comparison& comparison) {
  const auto side = [](const std::optional<Sample>& sample, const std::string& outcome) {
    return sample ? Cell{format_value(sample->mean), true} : Cell{outcome};
  };
  Table table{
      .header = {{"point"}, {"old"}, {"new"}, {"change"}, {"interval"}, {"verdict"}, {"remarks"}}};
  for (const ComparedPoint& point : comparison.points) {
    const auto& [value, interval, verdict] = point.change;
    table.rows.push_back(
        {{describe(point.parameters)},
         side(point.before, point.outcome_before),
         side(point.after, point.outcome_after),
         {value ? signed_percent(*value) : "", true},
         {interval ? signed_percent(interval->low) + " to " + signed_percent(interval->high) : "",
          true},
         {fmt::format("{}{}", to_string(verdict), point.is_regression() ? " (regression)" : "")},
         {fmt::to_string(fmt::join(point.remarks, ", "))}});
  }
  table.drop_empty_columns();
  return table;
}

Table environment_table(const Comparison& comparison) {
  Table table{.header = {{"what differs"}, {"old"}, {"new"}}};
  for (const auto& [what, before, after] : comparison.environment) {
    table.rows.push_back({{what}, {before}, {after}});
  }
  return table;
}

std::string comparison_title(const Comparison& comparison) {
  const std::size_t regressions = comparison.regressions();
  return fmt::format("{} in {}",
                     regressions == 0 ? "No regression shown" : count_of(regressions, "regression"),
                     metric_title(comparison.metric));
}

std::vector<std::string> comparison_notes(const Comparison& comparison) {
  std::map<Verdict, std::size_t> counts;
  for (const ComparedPoint& point : comparison.points) ++counts[point.change.verdict];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [verdict, count] : counts) {
    parts.push_back(fmt::format("{} {}", count, to_string(verdict)));
  }
  std::vector notes{
      fmt::format("{}, at a threshold of {:g}%. The intervals hold together 95% of the time.",
                  fmt::join(parts, ", "), 100 * comparison.threshold)};
  if (counts.contains(Verdict::unsure)) {
    const bool lacks_repeats = std::ranges::any_of(comparison.points, [](const auto& point) {
      return point.change.verdict == Verdict::unsure && !point.change.interval;
    });
    notes.emplace_back(lacks_repeats
                           ? "Single runs cannot tell a change from noise: use --repeats 3 or more."
                           : "Unsure means that noise could hide a change: use more --repeats.");
  }
  if (counts[Verdict::missing] == comparison.points.size()) {
    notes.emplace_back("No point has a result in both runs: do they have the same axes?");
  }
  return notes;
}

}  // namespace

void write_terminal_comparison(const Comparison& comparison, std::ostream& out) {
  write_aligned(changes_table(comparison), out);
  if (!comparison.environment.empty()) {
    out << '\n';
    write_aligned(environment_table(comparison), out);
  }
  out << '\n' << printable(comparison_title(comparison)) << ".\n";
  for (const std::string& note : comparison_notes(comparison)) out << note << '\n';
}

void write_markdown_comparison(const Comparison& comparison, std::ostream& out) {
  out << "### " << escape_markdown(comparison_title(comparison)) << "\n\n";
  for (const std::string& note : comparison_notes(comparison)) out << note << '\n';
  out << '\n';
  write_markdown(changes_table(comparison), out);
  if (!comparison.environment.empty()) {
    out << '\n';
    write_markdown(environment_table(comparison), out);
  }
}

}  // namespace results
