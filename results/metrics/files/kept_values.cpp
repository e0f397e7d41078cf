#include "results/metrics/files/kept_values.h"

#include <algorithm>
#include <cmath>

#include "results/metrics/files/json_values.h"
#include "results/metrics/lines/line_reader.h"
#include "results/metrics/lines/number.h"
#include "results/metrics/readings.h"

namespace results {
namespace {

JsonValues finite_values_in(std::string_view text, const LineFormat& format, const Pattern& regex) {
  JsonValues values;
  const auto take = [&](Pattern::Capture capture) {
    if (const auto number = parse_printed_number(capture.value.value_or("")))
      values.numbers.push_back(*number);
  };
  if (format.json.empty()) {
    for_each_line_of(text, [&](std::string_view line) { regex.for_each_match(line, take); });
  } else {
    values = std::move(json_values(text, {format.json}, true)[0]);
  }
  std::erase_if(values.numbers, [](double value) { return !std::isfinite(value); });
  return values;
}

// Only at one place, since a long list of coarse values holds a short one, scattered, by chance.
bool has_grown_from(const std::vector<double>& earlier, const std::vector<double>& all) {
  if (all.size() <= earlier.size()) return false;
  const auto rest = std::ranges::mismatch(earlier, all).in1;
  return std::equal(rest, earlier.end(), all.end() - (earlier.end() - rest));
}

}  // namespace

bool might_take_kept_value(const LogRules& rules, std::size_t metric_index, std::string_view before,
                           std::string_view text) {
  const Metric& metric = rules.metrics()[metric_index];
  for (std::size_t i = 0; i < metric.formats.size(); ++i) {
    const LineFormat& format = metric.formats[i];
    const Pattern& regex = rules.compiled().formats[metric_index][i].regex;
    const JsonValues earlier = finite_values_in(before, format, regex);
    if (earlier.numbers.empty()) continue;
    const JsonValues now = finite_values_in(text, format, regex);
    // As with an index, or a new item that lacks the value.
    if (now.numbers == earlier.numbers && has_grown_from(earlier.surroundings, now.surroundings))
      return true;
    if (!has_grown_from(earlier.numbers, now.numbers)) continue;
    // In these two cases it does not matter whose the earlier values are.
    const bool is_constant = std::ranges::min(now.numbers) == std::ranges::max(now.numbers);
    const bool takes_only_new =
        blank_tally(metric, format).over_time() == OverTime::last && metric.by.empty() &&
        std::equal(earlier.numbers.begin(), earlier.numbers.end(), now.numbers.begin());
    if (!is_constant && !takes_only_new) return true;
  }
  return false;
}

}  // namespace results
