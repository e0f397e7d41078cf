#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <nlohmann/json.hpp>

#include "results/analysis/metric_curves.h"
#include "results/analysis/trade_off.h"
#include "results/formats/writers.h"
#include "results/json.h"

namespace results {
namespace {

nlohmann::ordered_json pkb_metadata(const Summary& summary, const TrialResult& trial) {
  auto metadata = parameters_json(trial.trial->parameters, summary.text_axes);
  metadata.update(parameters_json(trial.trial->derived));
  metadata["total_gpus"] = trial.trial->total_gpus();
  metadata["repeat"] = trial.trial->repeat;
  if (trial.attempt->end->stopped_early) metadata["stopped_early"] = true;
  if (!trial.shared_with.empty()) metadata["shared_host"] = true;
  for (const auto& [mark, value] : trade_off_marks(summary, summary.points[trial.point]))
    metadata[mark] = value;
  metadata["trial_id"] = trial.trial->id;
  metadata["hosts"] = fmt::to_string(fmt::join(hosts_of(trial.attempt->start), ","));
  if (!trial.doubts.empty()) metadata["doubtful"] = true;
  if (!trial.warnings.empty())
    metadata["warnings"] = fmt::to_string(fmt::join(trial.warnings, "; "));
  return metadata;
}

// "|key:value|,|key:value|", which is what its publisher reads. The form has no escapes.
std::string pkb_labels(const nlohmann::ordered_json& metadata) {
  std::map<std::string, std::string> labels;
  for (const auto& entry : metadata.items()) {
    const auto& value = entry.value();
    const std::string text = value.is_string() ? value.get<std::string>() : value.dump();
    labels[entry.key()] = boost::replace_all_copy(text, "|,", "| ,");
  }
  std::string all;
  for (const auto& [key, text] : labels) {
    all += fmt::format("{}|{}:{}|", all.empty() ? "" : ",", key, text);
  }
  return all;
}

}  // namespace

void write_pkb_samples(const Summary& summary, std::ostream& out) {
  const RunStart& run = summary.start();
  for (const TrialResult& trial : summary.trials) {
    if (trial.status != Status::ok) continue;
    const auto& start = trial.attempt->start;
    const auto& end = trial.attempt->end;
    const auto metadata = pkb_metadata(summary, trial);
    const auto write = [&](const MetricInfo& metric, const std::string& id, double value,
                           const nlohmann::ordered_json& about) {
      // The same in each export, so that a database can tell a sample that it already has.
      const std::string uri = fmt::format("{}-{}-{}-{}", run.run_id.empty() ? run.name : run.run_id,
                                          start.trial_id, start.number, id);
      print_json(out, {{"metric", metric.name},
                       {"value", value},
                       {"unit", metric.unit},
                       {"timestamp", start.time > 0 ? start.time + end->seconds : run.time},
                       {"test", run.name},
                       {"run_uri", run.run_id},
                       {"metadata", about},
                       {"labels", pkb_labels(about)},
                       {"sample_uri", uri},
                       {"product_name", "sweep"},
                       {"official", false},
                       {"owner", ""}});
    };
    for (const MetricInfo& metric : run.metrics) {
      if (!end->metrics.contains(metric.name)) continue;
      const auto curve = std::ranges::find(end->curves, metric.name, &MetricCurve::metric);
      if (curve == end->curves.end()) {
        write(metric, metric.name, end->metrics.at(metric.name), metadata);
        continue;
      }
      auto about = metadata;
      const std::string label =
          metadata.contains(metric.by) ? metric.name + "_" + metric.by : metric.by;
      for (std::size_t i = 0; i < std::min(curve->keys.size(), curve->values.size()); ++i) {
        about[label] = curve_key_json(curve->keys[i]);
        write(metric, curve_column(metric, curve->keys[i]), curve->values[i], about);
      }
    }
  }
}

}  // namespace results
