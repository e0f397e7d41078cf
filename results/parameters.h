#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "results/record.h"

namespace results {

// Equal for parameters that name the same point, in any order. 3.1 and 3.10 are two points.
std::string point_key(const Parameters& parameters);
// The same however a number is spelled.
std::string point_key_by_value(Parameters parameters);
// The value of a text that is one finite number and nothing else.
std::optional<double> finite_number(std::string_view text);
// The value of a parameter that is a number.
std::optional<double> number_of(const Parameter& parameter);
Parameters without_parameter(Parameters parameters, std::string_view name);
const Parameter* find_parameter(const Parameters& parameters, std::string_view name);

}  // namespace results
