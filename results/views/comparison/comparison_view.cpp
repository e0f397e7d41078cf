#include "results/views/comparison/comparison_view.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "results/analysis/lists.h"
#include "results/document/columns.h"
#include "results/json.h"
#include "results/parameters.h"
#include "results/text.h"

namespace results {
namespace {

std::string signed_range(Interval ends) {
  return format_change(ends.low) + " to " + format_change(ends.high);
}

Column<ComparedPoint> side_column(const char* name, std::optional<Sample> ComparedPoint::*sample,
                                  std::string ComparedPoint::*outcome) {
  const auto mean = [=](const ComparedPoint& point) {
    return point.*sample ? ReportJson((point.*sample)->mean) : ReportJson();
  };
  return {name, name, mean, [=](const ComparedPoint& point) {
            return point.*sample ? rounded_cell(mean(point)) : Cell{point.*outcome};
          }};
}

Columns<ComparedPoint> change_columns(const ComparedMetric& compared,
                                      const std::string& heading = "point") {
  using Item = const ComparedPoint&;
  const auto grid = mapped(compared.points, [](Item point) { return &point.parameters; });
  Columns<ComparedPoint> columns;
  columns.add({"parameters", heading,
               [text_axes = axes_kept_as_text(grid)](Item point) {
                 return parameters_json(point.parameters, text_axes);
               },
               [](Item point) { return Cell{describe(point.parameters)}; }});
  columns.add(side_column("old", &ComparedPoint::before, &ComparedPoint::outcome_before));
  columns.add(side_column("new", &ComparedPoint::after, &ComparedPoint::outcome_after));
  columns.add({"change", "change", [](Item point) { return json_or_null(point.change.value); },
               [](Item point) { return number_cell(point.change.value, format_change); }});
  columns.add({"interval", "interval",
               [](Item point) { return json_or_null(point.change.interval); },
               [](Item point) { return number_cell(point.change.interval, signed_range); }});
  columns.add({"verdict", "verdict", [](Item point) { return to_string(point.change.verdict); },
               [is_gated = compared.is_gated](Item point) {
                 return Cell{std::string(to_string(point.change.verdict)) +
                             (is_gated && point.is_regression() ? " (regression)" : "")};
               }});
  columns.add_to_json("regression", &ComparedPoint::is_regression);
  columns.add_to_json("old_status", &ComparedPoint::outcome_before);
  columns.add_to_json("new_status", &ComparedPoint::outcome_after);
  columns.add({"remarks", "remarks", &ComparedPoint::remarks});
  return columns;
}

Columns<Difference> difference_columns() {
  Columns<Difference> columns;
  columns.add({"what", "what differs", &Difference::what});
  columns.add({"old", "old", &Difference::before});
  columns.add({"new", "new", &Difference::after});
  return columns;
}

// The headline comes first.
std::vector<const ComparedMetric*> metrics_in(const Comparison& comparison) {
  std::vector<const ComparedMetric*> all{&comparison};
  append_to(all, pointers_to(comparison.other_metrics));
  return all;
}

std::string comparison_title(const Comparison& comparison) {
  if (!comparison.has_common_point) return "Nothing was compared, since no point is in both runs";
  std::vector<std::string> gated;
  std::vector<std::string> failed;
  for (const ComparedMetric* compared : metrics_in(comparison)) {
    if (!compared->is_gated) continue;
    gated.push_back(metric_title(compared->metric));
    if (const std::size_t count = compared->regressions(); count > 0) {
      failed.push_back(fmt::format("{} in {}", count_of(count, "regression"), gated.back()));
    }
  }
  if (!failed.empty()) return fmt::to_string(fmt::join(failed, ", "));
  if (!comparison.passes())
    return "Nothing was compared, since the new run has no result for these points";
  return fmt::format("No regression shown in {}", fmt::join(gated, ", "));
}

// Names the values that no compared point has, or else the first point.
std::string left_out_note(const char* side, const std::vector<Parameters>& points,
                          const Comparison& comparison) {
  constexpr std::size_t most_named = 6;
  std::set<std::string> known;
  for (const ComparedPoint& point : comparison.points) {
    for (const Parameter& value : point.parameters) known.insert(point_key_by_value({value}));
  }
  std::vector<std::string> values;
  for (const Parameters& point : points) {
    for (const Parameter& value : point) {
      if (known.insert(point_key_by_value({value})).second) values.push_back(describe({value}));
    }
  }
  const bool names_values = points.size() > 1 && !values.empty() && values.size() <= most_named;
  return fmt::format(
      "Left out: {} that only the {} run has{} {}.", count_of(points.size(), "point"), side,
      points.size() == 1 ? ","
      : names_values     ? ", with"
                         : ", such as",
      names_values ? fmt::to_string(fmt::join(values, ", ")) : describe(points.front()));
}

ReportJson left_out_json(const std::vector<Parameters>& points) {
  const auto text_axes = axes_kept_as_text(pointers_to(points));
  return mapped(points, [&](const auto& point) { return parameters_json(point, text_axes); });
}

std::vector<std::string> comparison_notes(const Comparison& comparison) {
  if (!comparison.has_common_point) {
    return {
        "Points match by their values. Where one run has a further axis with several values, the "
        "other's point matches the value that starts the same processes."};
  }
  std::map<Verdict, std::size_t> counts;
  bool assumes_noise = false;
  bool repeats_are_unsure = false;
  std::vector<std::string> outside_gate;
  for (const ComparedMetric* compared : metrics_in(comparison)) {
    if (!compared->is_gated) {
      if (compared->regressions() > 0) outside_gate.push_back(compared->metric.name);
      continue;
    }
    for (const ComparedPoint& point : compared->points) {
      ++counts[point.change.verdict];
      if (!point.before || !point.after) continue;
      const bool is_single = point.before->n() == 1 && point.after->n() == 1;
      assumes_noise |= is_single;
      repeats_are_unsure |= !is_single && point.change.verdict == Verdict::unsure;
    }
  }
  const auto parts = mapped(counts, [](const auto& entry) {
    return fmt::format("{} {}", entry.second, to_string(entry.first));
  });
  std::vector notes{
      fmt::format("{}, at a threshold of {:g}%. The intervals hold together 95% of the time.",
                  fmt::join(parts, ", "), 100 * comparison.threshold)};
  if (!comparison.only_before.empty())
    notes.push_back(left_out_note("old", comparison.only_before, comparison));
  if (!comparison.only_after.empty())
    notes.push_back(left_out_note("new", comparison.only_after, comparison));
  if (assumes_noise) {
    notes.push_back(fmt::format(
        "Single runs are assumed to deviate by {:g}% (--noise): to measure it, use --repeats 3.",
        100 * comparison.noise));
  }
  if (repeats_are_unsure) {
    notes.emplace_back("Unsure means that noise could hide a change: use more --repeats.");
  }
  if (counts.size() == 1 && counts.contains(Verdict::missing)) {
    notes.emplace_back("No point has a result in both runs.");
  }
  if (const auto left = std::ranges::count(comparison.points, true, &ComparedPoint::left_limits);
      left > 0) {
    notes.push_back(fmt::format("{} no longer within the limits, which alone fails no gate.",
                                count_of(left, "point") + (left == 1 ? " is" : " are")));
  }
  if (!outside_gate.empty()) {
    notes.push_back(
        fmt::format("Worse or missing, but not in --gate: {}.", fmt::join(outside_gate, ", ")));
  }
  return notes;
}

ReportJson json_of_metric(const ComparedMetric& compared, const Comparison& comparison) {
  return {{"metric", compared.metric.name},
          {"unit", compared.metric.unit},
          {"threshold", comparison.threshold},
          {"noise", comparison.noise},
          {"gated", compared.is_gated},
          {"regressions", compared.regressions()},
          {"points", change_columns(compared).for_json(compared.points)}};
}

}  // namespace

Brief ComparisonView::brief() const {
  Brief result{.verdict = comparison_title(comparison_),
               .findings = comparison_notes(comparison_),
               .notes = {comparison_.left_out}};
  for (const ComparedMetric* compared : metrics_in(comparison_)) {
    const std::string heading =
        comparison_.other_metrics.empty() ? "point" : metric_title(compared->metric);
    result.tables.push_back(change_columns(*compared, heading).for_people(compared->points));
  }
  if (!comparison_.environment.empty()) {
    result.tables.push_back(
        difference_columns().for_people_with_empty_columns(comparison_.environment));
  }
  return result;
}

ReportJson ComparisonView::json() const {
  ReportJson json = json_of_metric(comparison_, comparison_);
  json["other_metrics"] = mapped(comparison_.other_metrics, [&](const ComparedMetric& other) {
    return json_of_metric(other, comparison_);
  });
  json["passed"] = comparison_.passes();
  json["left_out"] = {{"old", left_out_json(comparison_.only_before)},
                      {"new", left_out_json(comparison_.only_after)}};
  json["environment"] = difference_columns().for_json(comparison_.environment);
  return json;
}

}  // namespace results
