#include "sweep/loader/save.h"

#include <algorithm>

#include "remote/text.h"
#include "sweep/experiment/metrics/metric_keys.h"
#include "sweep/loader/keys/table.h"
#include "sweep/loader/keys/values.h"

namespace sweep {
namespace {

Yaml compared_value(const Key& key, const Experiment& experiment) {
  return key.compared ? key.compared(experiment) : key.value.write(experiment);
}

void flatten_setting(const std::string& path, const Yaml& node,
                     std::map<std::string, std::string>& settings) {
  if (node.is_map()) {
    for (const auto& [key, value] : node.entries()) {
      flatten_setting(path.empty() ? key.text() : path + "." + key.text(), value, settings);
    }
  } else if (node.is_list()) {
    for (const Yaml& item : node.items()) flatten_setting(path, item, settings);
  } else if (node.is_scalar()) {
    settings[path] += (settings[path].empty() ? "" : ", ") + node.text();
  }
}

std::string first_line_missing(const std::string& text, const std::string& from) {
  const auto others = remote::split(from, '\n');
  for (const auto& line : remote::split(text, '\n')) {
    if (std::ranges::count(others, line) == 0) return "`" + remote::trimmed(line) + "`";
  }
  return "nothing";
}

}  // namespace

std::string to_yaml(const Experiment& experiment) {
  SavedMap file;
  for (const auto* key : experiment.keys->for_backend(experiment.backend)) {
    if (key->value.write) file.add(key->name, key->value.write(experiment));
  }
  return write_yaml(file.yaml());
}

std::map<std::string, std::string> settings_bearing_on_results(
    const Experiment& experiment, const std::vector<std::string>& further_metrics) {
  std::map<std::string, std::string> settings;
  for (const auto* key : experiment.keys->for_backend(experiment.backend)) {
    if (key->bearing != Bearing::none)
      flatten_setting(key->name, compared_value(*key, experiment), settings);
  }
  for (const auto& metric : experiment.metrics) {
    if (std::ranges::count(further_metrics, metric.name) == 0) continue;
    for (const auto& [key, value] : settings_of_metric(metric))
      settings[fmt::format("metrics.{}.{}", metric.name, key)] = value;
  }
  return settings;
}

std::map<std::string, std::string> settings_for_stopping(const Experiment& experiment) {
  std::map<std::string, std::string> settings;
  for (const auto& metric : experiment.metrics) {
    const auto path = "metrics." + metric.name;
    if (!metric.step.empty()) settings[path + ".step"] = metric.step;
    if (metric.is_running_mean) settings[path + ".running_mean"] = "true";
    if (!metric.estimate_from.empty()) settings[path + ".estimate_from"] = metric.estimate_from;
  }
  return settings;
}

std::map<std::string, std::string> settings_of_metric(results::Metric metric) {
  metric.guards_headline = false;  // It only says that another metric was put first.
  std::map<std::string, std::string> settings;
  flatten_setting("", compared_metric(std::move(metric)), settings);
  return settings;
}

std::optional<std::pair<std::string, std::string>> benchmark_difference(
    const Experiment& earlier, const Experiment& now,
    const std::function<bool(const std::string&, const std::string&)>& may_change) {
  // A backend's own keys can be compared only if both have that backend.
  for (const auto* key : now.keys->for_backend(earlier.backend == now.backend ? now.backend : "")) {
    if (key->bearing != Bearing::benchmark) continue;
    const auto text_of = [&](const Yaml& value) {
      return is_empty(value) ? "" : write_yaml(Yaml::map({{key->name, value}}));
    };
    const auto was = text_of(compared_value(*key, earlier));
    const auto is = text_of(compared_value(*key, now));
    const auto open = text_of(Yaml::plain(key->open_value));
    if (was == is || (!open.empty() && (was == open || is == open))) continue;
    if (may_change && may_change(key->name, is)) continue;
    return std::pair(first_line_missing(was, is), first_line_missing(is, was));
  }
  return std::nullopt;
}

}  // namespace sweep
