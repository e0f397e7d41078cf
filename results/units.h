#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace results {

// `s`, `ms`, `minutes`, and also a time for one piece of work, such as `s/it`.
bool is_unit_of_time(std::string_view unit);
// `images/s`, `tokens/s/GPU`, `TFLOPS`.
bool is_unit_of_rate(std::string_view unit);

// One spelling for each unit: `example/sec` and `imgs/s` become `examples/s` and `images/s`.
std::string usual_unit(const std::string& unit);
// `it/s` for `s/it` and the reverse; nothing for a unit that has no such twin.
std::optional<std::string> inverse_unit(const std::string& unit);

// By how much a value in one unit is multiplied to be in the other; absent where they measure
// different things.
std::optional<double> unit_factor(const std::string& from, const std::string& to);

}  // namespace results
