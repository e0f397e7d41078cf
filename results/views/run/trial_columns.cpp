#include "results/views/run/trial_columns.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "results/analysis/lists.h"
#include "results/analysis/metric_curves.h"
#include "results/analysis/trial_telemetry.h"
#include "results/document/columns.h"
#include "results/parameters.h"
#include "results/text.h"
#include "results/views/run/point_columns.h"

namespace results {
namespace {

struct TrialRow {
  const TrialResult* result = nullptr;
  const AttemptEnd* end = nullptr;  // It is null unless the trial is ok.
  MetricValues telemetry;

  const Trial& trial() const { return *result->trial; }
  const AttemptStart& start() const { return result->attempt->start; }
};

void add_trial_values(Columns<TrialRow>& columns, const std::vector<TrialRow>& rows,
                      Parameters Trial::*which) {
  std::set<std::string> names;
  for (const TrialRow& each : rows) {
    for (const Parameter& parameter : each.trial().*which) {
      if (!names.insert(parameter.name).second) continue;
      columns.add(
          {.key = parameter.name, .cell = [name = parameter.name, which](const TrialRow& row) {
             return exported_cell(find_parameter(row.trial().*which, name));
           }});
    }
  }
}

ReportJson value_at_key(const AttemptEnd& end, const MetricInfo& metric, const std::string& key) {
  const auto curve = std::ranges::find(end.curves, metric.name, &MetricCurve::metric);
  if (curve == end.curves.end()) return {};
  const auto index = std::ranges::find(curve->keys, key) - curve->keys.begin();
  return index < std::ssize(curve->values) ? ReportJson(curve->values[index]) : ReportJson();
}

void add_trial_metrics(Columns<TrialRow>& columns, const Summary& summary) {
  for (const MetricInfo& metric : summary.start().metrics) {
    columns.add_to_csv(metric.name, [&](const TrialRow& row) {
      const auto value =
          row.end != nullptr ? value_at(row.end->metrics, metric.name) : std::nullopt;
      return value && std::isfinite(*value) ? ReportJson(*value) : ReportJson();
    });
    if (!metric.unit.empty())
      columns.add_to_csv(metric.name + "_unit", [&](const TrialRow&) { return metric.unit; });
    for (const std::string& key : curve_keys(summary, metric)) {
      columns.add_to_csv(curve_column(metric, key), [&metric, key](const TrialRow& row) {
        return row.end != nullptr ? value_at_key(*row.end, metric, key) : ReportJson();
      });
    }
  }
}

}  // namespace

Table trial_table(const Summary& summary) {
  std::vector<TrialRow> rows;
  std::set<std::string> sampled;
  for (const Point& point : summary.points) {
    for (const std::size_t index : point.trials) {
      const TrialResult& trial = summary.trials[index];
      TrialRow& row = rows.emplace_back(TrialRow{&trial});
      if (trial.status != Status::ok) continue;
      row.end = &*trial.attempt->end;
      row.telemetry = trial_telemetry(*trial.attempt, summary.headline);
      for (const auto& entry : row.telemetry) sampled.insert(entry.first);
    }
  }

  using In = const TrialRow&;
  Columns<TrialRow> columns;
  add_trial_values(columns, rows, &Trial::parameters);
  add_trial_values(columns, rows, &Trial::derived);
  columns.add_to_csv("total_gpus", [](In row) { return row.trial().total_gpus(); });
  columns.add_to_csv("repeat", [](In row) { return row.trial().repeat; });
  add_trial_metrics(columns, summary);
  for (const std::string& name : sampled)
    columns.add_to_csv(name,
                       [name](In row) { return json_or_null(value_at(row.telemetry, name)); });
  if (!summary.start().merged.empty())
    columns.add_to_csv("folder", [](In row) { return row.start().merged_from; });
  if (!summary.text_axes.empty())
    columns.add_to_csv("point", [](In row) { return describe(row.trial().parameters); });
  columns.add_to_csv("trial_id", [](In row) {
    return row.start().merged_id.empty() ? row.trial().id : row.start().merged_id;
  });
  columns.add_to_csv("trial_hosts", [](In row) { return hosts_of(row.start()); });
  columns.add_to_csv(
      "started", [](In row) { return row.start().time > 0 ? format_time(row.start().time) : ""; });
  columns.add_to_csv("trial_seconds", [](In row) {
    const auto& end = row.result->attempt->end;
    return end && row.start().time > 0 ? ReportJson(end->seconds) : ReportJson();
  });
  columns.add_to_csv("attempts", [](In row) { return row.result->attempts; });
  columns.add_to_csv("status", [](In row) { return row.result->outcome; });
  // `report -o` knows the table by these last headings.
  columns.add_to_csv("outlier", [](In row) { return row.result->is_outlier; });
  columns.add_to_csv("stopped_early",
                     [](In row) { return row.end != nullptr && row.end->stopped_early; });
  columns.add_to_csv("shared_host", [](In row) { return !row.result->shared_with.empty(); });
  columns.add_to_csv("in_doubt", [](In row) { return !row.result->doubts.empty(); });
  columns.add_to_csv("warnings", [](In row) { return row.result->warnings; });
  return columns.for_csv(rows);
}

}  // namespace results
