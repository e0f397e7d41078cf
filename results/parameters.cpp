#include "results/parameters.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace results {

std::string point_key(const Parameters& parameters) {
  std::vector<std::string> parts;
  for (const Parameter& parameter : parameters) {
    parts.push_back(fmt::format("{}={}:{}", parameter.name, parameter.text.size(), parameter.text));
  }
  std::ranges::sort(parts);
  return fmt::format("{}", fmt::join(parts, " "));
}

std::string point_key_by_value(Parameters parameters) {
  for (Parameter& parameter : parameters) {
    // Integers too long for a double, such as seeds, keep their digits.
    const auto number = number_of(parameter);
    if (number && std::abs(*number) < 1e15) parameter.text = fmt::format("{}", *number);
  }
  return point_key(parameters);
}

std::optional<double> finite_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(value)) return {};
  return value;
}

std::optional<double> number_of(const Parameter& parameter) {
  return parameter.is_number ? finite_number(parameter.text) : std::nullopt;
}

Parameters without_parameter(Parameters parameters, std::string_view name) {
  std::erase_if(parameters, [&](const Parameter& parameter) { return parameter.name == name; });
  return parameters;
}

const Parameter* find_parameter(const Parameters& parameters, std::string_view name) {
  const auto found = std::ranges::find(parameters, name, &Parameter::name);
  return found == parameters.end() ? nullptr : &*found;
}

}  // namespace results
