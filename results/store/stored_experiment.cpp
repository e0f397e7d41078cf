#include "results/store/stored_experiment.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>

namespace results {
namespace {

// A damaged journal still gives its reports.
YAML::Node parse_stored_experiment(const RunStart& start) {
  try {
    return YAML::Load(start.experiment);
  } catch (const YAML::Exception&) {
    return {};
  }
}

YAML::Node stored_entry(const YAML::Node& map, const char* key) {
  return map.IsMap() && map[key] ? map[key] : YAML::Node();
}

void gather_stored_env(const YAML::Node& env, ExperimentTexts& texts) {
  for (const auto& entry : env) {
    for (const YAML::Node& value : {YAML::Node(entry.second), stored_entry(entry.second, "prepend"),
                                    stored_entry(entry.second, "append")}) {
      if (value.IsScalar()) texts.env.emplace_back(entry.first.Scalar(), value.Scalar());
    }
  }
}

// The depth also ends an alias that holds itself.
void gather_stored_texts(const YAML::Node& node, int depth, ExperimentTexts& texts) {
  if (node.IsScalar()) texts.all.push_back(node.Scalar());
  if (depth == 0) return;
  for (const auto& entry : node) {
    if (node.IsSequence()) {
      gather_stored_texts(entry, depth - 1, texts);
      continue;
    }
    if (entry.first.Scalar() == "env" && entry.second.IsMap()) {
      gather_stored_env(entry.second, texts);
    }
    gather_stored_texts(entry.second, depth - 1, texts);
  }
}

}  // namespace

ExperimentTexts texts_of_experiment(const RunStart& start) {
  ExperimentTexts texts;
  gather_stored_texts(parse_stored_experiment(start), 5, texts);
  return texts;
}

MetricInfo step_metric_of(const RunStart& start) {
  const YAML::Node metrics = stored_entry(parse_stored_experiment(start), "metrics");
  for (std::size_t i = 0; metrics.IsSequence() && i < metrics.size(); ++i) {
    const auto text = [&](const char* key) { return stored_entry(metrics[i], key).Scalar(); };
    if (text("steps") == "true") return {text("name"), text("unit"), text("better") == "lower"};
  }
  // A report may have been given another headline.
  if (metrics.IsSequence() && metrics.size() > 0) {
    const auto first = std::ranges::find(start.metrics, stored_entry(metrics[0], "name").Scalar(),
                                         &MetricInfo::name);
    if (first != start.metrics.end()) return *first;
  }
  return start.metrics.empty() ? MetricInfo() : start.metrics.front();
}

StoredGrid grid_of_experiment(const RunStart& start) {
  const YAML::Node experiment = parse_stored_experiment(start);
  StoredGrid grid{.derives_nodes =
                      stored_entry(stored_entry(experiment, "derive"), "num_nodes").IsScalar()};
  const YAML::Node zip = stored_entry(experiment, "zip");
  for (std::size_t i = 0; zip.IsSequence() && i < zip.size(); ++i) {
    if (!zip[i].IsSequence()) continue;
    auto& names = grid.zip.emplace_back();
    for (const YAML::Node& name : zip[i]) names.push_back(name.Scalar());
  }
  return grid;
}

}  // namespace results
