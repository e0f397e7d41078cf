#include "results/parameters.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>

namespace results {
namespace {

// This holds for "2.10", which may be a version, but neither for "2.1" nor for "2.0".
bool ends_in_telling_zero(std::string_view number) {
  const std::size_t point = number.find('.');
  return point != std::string_view::npos && number.ends_with('0') &&
         number.find_first_not_of("0123456789.") == std::string_view::npos &&
         number.find_last_not_of('0') > point;
}

bool would_change_as_numbers(const std::map<std::string, double>& axis) {
  std::set<double> values;
  std::set<std::size_t> lengths;
  for (const auto& [text, value] : axis) {
    values.insert(value);
    lengths.insert(text.size());
  }
  // 0.10 between 0.05 and 0.15 is only padded.
  const bool is_padded = lengths.size() == 1 && axis.size() > 1 && *values.rbegin() < 1;
  return values.size() < axis.size() ||
         (!is_padded && std::ranges::any_of(axis, [](const auto& entry) {
           return ends_in_telling_zero(entry.first);
         }));
}

}  // namespace

std::string point_key(const Parameters& parameters) {
  std::vector<std::string> parts;
  for (const Parameter& parameter : parameters) {
    const std::size_t size = parameter.is_null ? 0 : parameter.text.size();  // null is not "null"
    parts.push_back(fmt::format("{}={}:{}", parameter.name, size, parameter.text));
  }
  std::ranges::sort(parts);
  return fmt::format("{}", fmt::join(parts, " "));
}

std::string point_key_by_value(Parameters parameters) {
  for (Parameter& parameter : parameters) {
    // Integers too long for a double, such as seeds, keep their digits.
    const auto number = number_of(parameter);
    if (!number || std::abs(*number) >= 1e15 || ends_in_telling_zero(parameter.text)) continue;
    parameter.text = fmt::format("{}", *number);
  }
  return point_key(parameters);
}

std::set<std::string> axes_kept_as_text(const std::vector<const Parameters*>& points) {
  std::map<std::string, std::map<std::string, double>> axes;
  for (const Parameters* parameters : points) {
    for (const Parameter& parameter : *parameters) {
      if (const auto number = number_of(parameter)) axes[parameter.name][parameter.text] = *number;
    }
  }
  std::set<std::string> names;
  for (const auto& [name, axis] : axes) {
    if (would_change_as_numbers(axis)) names.insert(name);
  }
  return names;
}

std::optional<double> finite_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(value)) return {};
  return value;
}

std::optional<bool> switch_in(std::string_view text) {
  if (text == "true" || text == "True" || text == "TRUE") return true;
  if (text == "false" || text == "False" || text == "FALSE") return false;
  return std::nullopt;
}

std::optional<double> number_of(const Parameter& parameter) {
  return parameter.is_number ? finite_number(parameter.text) : std::nullopt;
}

Parameters size_parameters(const Trial& trial) {
  return {{"num_nodes", std::to_string(trial.num_nodes), true},
          {"gpus_per_node", std::to_string(trial.gpus_per_node), true},
          {"total_gpus", std::to_string(trial.total_gpus()), true}};
}

Parameters builtin_parameters(const Trial& trial) {
  auto all = size_parameters(trial);
  all.push_back({"repeat", std::to_string(trial.repeat), true});
  return all;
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
