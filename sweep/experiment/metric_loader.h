#pragma once

#include <string>
#include <vector>

#include "results/metrics/causes.h"
#include "results/metrics/metric.h"
#include "sweep/experiment/yaml.h"

// Each function throws UsageError.
namespace sweep {

// The value of `metrics:`: one item or a list, each a preset's name or a map.
std::vector<results::Metric> load_metrics(const yaml::Node& node);
std::vector<results::Metric> metric_preset(const std::string& name);
std::vector<std::string> metric_preset_names();

// The value of `metrics:` with presets spelled out, as a YAML flow list whose later lines are
// indented: it can follow "metrics: " at the top level of a file.
std::string metrics_to_yaml(const std::vector<results::Metric>& metrics);

const std::vector<results::Cause>& builtin_causes();

}  // namespace sweep
