#pragma once

#include <string>
#include <string_view>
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

// The metric whose values AttemptEnd::rates holds: the one with `steps: true`, else the headline.
MetricInfo step_metric_of(const RunStart& start);

// A text as it stands between the double quotes of a stored experiment.
std::string as_stored_in_yaml(std::string_view text);

}  // namespace results
