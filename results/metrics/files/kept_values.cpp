#include "results/metrics/files/kept_values.h"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include "results/metrics/files/json_values.h"
#include "results/metrics/lines/line_reader.h"
#include "results/metrics/lines/number.h"
#include "results/metrics/readings.h"

namespace results {
namespace {

// An index hides that its list has grown.
std::string with_every_index(std::string path) {
  static const RE2 index(R"((^|\.)\d+(\.|$))");
  while (RE2::Replace(&path, index, R"(\1*\2)")) continue;
  return path;
}

std::vector<double> finite_values_in(std::string_view text, const std::string& json_path,
                                     const Pattern& regex) {
  std::vector<double> values;
  const auto take = [&](Pattern::Capture capture) {
    if (const auto number = parse_printed_number(capture.value.value_or("")))
      values.push_back(*number);
  };
  if (json_path.empty()) {
    for_each_line_of(text, [&](std::string_view line) { regex.for_each_match(line, take); });
  } else {
    values = json_values(text, {json_path})[0].numbers;
  }
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  return values;
}

bool is_part_in_order(const std::vector<double>& part, const std::vector<double>& whole) {
  std::size_t found = 0;
  for (const double value : whole)
    if (found < part.size() && value == part[found]) ++found;
  return found == part.size();
}

}  // namespace

bool might_take_kept_value(const LogRules& rules, std::size_t metric_index, std::string_view before,
                           std::string_view text) {
  const Metric& metric = rules.metrics()[metric_index];
  for (std::size_t i = 0; i < metric.formats.size(); ++i) {
    const LineFormat& format = metric.formats[i];
    const Pattern& regex = rules.compiled().formats[metric_index][i].regex;
    const std::string path = with_every_index(format.json);
    const auto earlier = finite_values_in(before, path, regex);
    const auto all = finite_values_in(text, path, regex);
    if (earlier.empty() || all.size() <= earlier.size() || !is_part_in_order(earlier, all))
      continue;
    // In these two cases it does not matter whose the earlier values are.
    const bool is_constant = std::ranges::min(all) == std::ranges::max(all);
    const bool takes_only_new = blank_tally(metric, format).over_time() == OverTime::last &&
                                path == format.json && metric.by.empty() &&
                                std::equal(earlier.begin(), earlier.end(), all.begin());
    if (!is_constant && !takes_only_new) return true;
  }
  return false;
}

}  // namespace results
