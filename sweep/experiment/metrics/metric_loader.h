#pragma once

#include <optional>
#include <string>
#include <vector>

#include "results/metrics/causes.h"
#include "results/metrics/metric.h"
#include "sweep/experiment/yaml/yaml.h"

// Each function throws UsageError.
namespace sweep {

// Loads the value of `metrics:`, which is one item or a list. Each item is a preset's name or a
// map, and a map with the name of a preset's metric changes that metric. If the experiment's
// `parameters` (its axes and derived values) are given, a `from:` that reads an unknown name is
// refused.
std::vector<results::Metric> load_metrics(
    const Yaml& node, const std::optional<std::vector<std::string>>& parameters = std::nullopt);
// Applies the value of `headline:`.
void put_headline_first(const Yaml& node, std::vector<results::Metric>& metrics);
std::vector<results::Metric> metric_preset(const std::string& name);

// Returns a value for `metrics:` that names no preset and loads to the same metrics.
Yaml metrics_to_yaml(const std::vector<results::Metric>& metrics);

const std::vector<results::Cause>& builtin_causes();

}  // namespace sweep
