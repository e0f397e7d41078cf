#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "results/record.h"

namespace results {

// Returns a key that is equal for parameters that name the same point, in any order. Spelling
// counts, so 3.1 and 3.10 are two points.
std::string point_key(const Parameters& parameters);
// Returns a key that is also equal for 8 and 8.0, or for 1e-3 and 0.001. 3.1 and 3.10 still differ,
// since they may be versions.
std::string point_key_by_value(Parameters parameters);
// Returns the axes that an export must give as text. As numbers, two of their values would become
// one, or a version such as 2.10 would become another.
std::set<std::string> axes_kept_as_text(const std::vector<const Parameters*>& points);
// Returns the value of a text that is one finite number and nothing else.
std::optional<double> finite_number(std::string_view text);
// Returns the value of YAML's true and false, in their three spellings.
std::optional<bool> switch_in(std::string_view text);
// Returns the value of a parameter that is a number.
std::optional<double> number_of(const Parameter& parameter);
// Returns the sizes that every trial has beside its axes: num_nodes, gpus_per_node and total_gpus.
// `derive` and `exclude` may name these.
Parameters size_parameters(const Trial& trial);
// Returns those and `repeat`. Metrics and placeholders may name these.
Parameters builtin_parameters(const Trial& trial);
Parameters without_parameter(Parameters parameters, std::string_view name);
const Parameter* find_parameter(const Parameters& parameters, std::string_view name);

}  // namespace results
