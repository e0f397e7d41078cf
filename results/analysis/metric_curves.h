#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "results/analysis/summary.h"

// The metrics with `by`, which have a value for each key, such as each size of a message.
namespace results {

// Sets Point::curves, from the trials that are ok.
void gather_curves(Summary& summary);

// Returns the keys that any point has. Numbers rise, and texts stay as the program printed them.
std::vector<std::string> curve_keys(const Summary& summary, const MetricInfo& metric);
// Returns null where the point has no value for that key.
const Sample* curve_sample(const Point& point, const MetricInfo& metric, const std::string& key);
// Returns the heading of a key's column in CSV, such as "busbw[size=1024]".
std::string curve_column(const MetricInfo& metric, const std::string& key);

// A key is a number in JSON, if it reads as one.
nlohmann::ordered_json curve_key_json(const std::string& key);
// Returns one trial's curve as a list of {at, value}.
nlohmann::ordered_json curve_json(const MetricCurve& curve);

}  // namespace results
