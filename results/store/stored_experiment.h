#pragma once

#include <string>
#include <utility>
#include <vector>

#include "results/record.h"

// What reports need to know of the experiment that a RunStart holds as YAML.
namespace results {

struct ExperimentTexts {
  std::vector<std::pair<std::string, std::string>> env;  // the plain values, the roles' too
  std::vector<std::string> all;                          // every value of the experiment
};
ExperimentTexts texts_of_experiment(const RunStart& start);

// Returns the metric whose values AttemptEnd::rates holds. That is the one with `steps: true`, or
// else the headline with which the trials ran.
MetricInfo step_metric_of(const RunStart& start);

struct StoredGrid {
  std::vector<std::vector<std::string>> zip;
  bool derives_nodes = false;
};
StoredGrid grid_of_experiment(const RunStart& start);

}  // namespace results
