#include "results/analysis/metric_curves.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "results/json.h"
#include "results/parameters.h"

namespace results {

void gather_curves(Summary& summary) {
  for (Point& point : summary.points) {
    std::map<std::string, std::map<std::string, std::vector<double>>> all;
    for (const TrialResult* trial : summary.ok_trials_of(point)) {
      for (const auto& [metric, keys, values] : trial->attempt->end->curves) {
        for (std::size_t i = 0; i < std::min(keys.size(), values.size()); ++i)
          if (std::isfinite(values[i])) all[metric][keys[i]].push_back(values[i]);
      }
    }
    // They stay in the order of their keys' bytes, in which curve_sample() searches them.
    for (auto& [metric, by_key] : all) {
      for (auto& [key, values] : by_key)
        point.curves[metric].push_back({key, sample_of(std::move(values))});
    }
  }
}

std::vector<std::string> curve_keys(const Summary& summary, const MetricInfo& metric) {
  if (metric.by.empty()) return {};
  std::vector<std::string> keys;
  std::set<std::string_view> seen;
  for (const TrialResult& trial : summary.trials) {
    if (trial.status != Status::ok) continue;
    for (const MetricCurve& curve : trial.attempt->end->curves) {
      if (curve.metric != metric.name) continue;
      for (const std::string& key : curve.keys)
        if (seen.insert(key).second) keys.push_back(key);
    }
  }
  if (std::ranges::all_of(keys, [](const auto& key) { return finite_number(key).has_value(); }))
    std::ranges::stable_sort(keys, {}, finite_number);
  return keys;
}

const Sample* curve_sample(const Point& point, const MetricInfo& metric, const std::string& key) {
  const auto curve = point.curves.find(metric.name);
  if (curve == point.curves.end()) return nullptr;
  const auto found = std::ranges::lower_bound(curve->second, key, {}, &KeyedSample::key);
  return found != curve->second.end() && found->key == key ? &found->sample : nullptr;
}

std::string curve_column(const MetricInfo& metric, const std::string& key) {
  return fmt::format("{}[{}={}]", metric.name, metric.by, key);
}

nlohmann::ordered_json curve_key_json(const std::string& key) {
  const Parameters as_number{{"at", key, true}};
  return parameters_json(as_number).at("at");
}

nlohmann::ordered_json curve_json(const MetricCurve& curve) {
  auto list = nlohmann::ordered_json::array();
  for (std::size_t i = 0; i < std::min(curve.keys.size(), curve.values.size()); ++i)
    list.push_back({{"at", curve_key_json(curve.keys[i])}, {"value", curve.values[i]}});
  return list;
}

}  // namespace results
