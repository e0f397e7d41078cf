#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "sweep/experiment/experiment.h"

// What the table of keys writes of an experiment: all of it to store, or a part to compare.
namespace sweep {

// Returns a file that needs no other, and loads to the same experiment whatever the presets become.
std::string to_yaml(const Experiment& experiment);

// The settings that bear on a trial's numbers, by paths such as "env.NCCL_ALGO". The headline's
// keys are "metrics.KEY", and those of each metric in `further_metrics` are "metrics.NAME.KEY".
std::map<std::string, std::string> settings_bearing_on_results(
    const Experiment& experiment, const std::vector<std::string>& further_metrics = {});

// The metrics' keys that bear on a result only where `steady` or `duration` stops a trial.
std::map<std::string, std::string> settings_for_stopping(const Experiment& experiment);

// The keys of one metric that bear on its values, by paths such as "regex" or "checks.if".
std::map<std::string, std::string> settings_of_metric(results::Metric metric);

// If the two do not measure the same thing, returns a line of each that shows it. A key
// is passed over if `may_change` holds for its name and its YAML in `now`.
std::optional<std::pair<std::string, std::string>> benchmark_difference(
    const Experiment& earlier, const Experiment& now,
    const std::function<bool(const std::string&, const std::string&)>& may_change = {});

}  // namespace sweep
