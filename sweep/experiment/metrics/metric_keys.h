#pragma once

#include <string>
#include <vector>

#include "results/metrics/metric.h"
#include "sweep/experiment/yaml/yaml.h"

// These read and write the keys of one metric's map.
namespace sweep {

void allow_metric_keys(const Yaml& node);
// Changes only what the map names, so that a map can adjust a metric of a preset.
void read_metric_keys(const Yaml& node, results::Metric& metric);
// Fails where a check reads a name that is no clue, no parameter and no fact of a trial.
void check_names_in_checks(const Yaml& node, const results::Metric& metric,
                           const std::vector<std::string>& parameters);
Yaml metric_to_yaml(const results::Metric& metric);
// Does the same, without the keys that only `steady` or a report reads.
Yaml compared_metric(results::Metric metric);

}  // namespace sweep
