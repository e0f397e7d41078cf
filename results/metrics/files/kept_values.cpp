#include "results/metrics/files/kept_values.h"

#include <algorithm>
#include <cmath>

#include "results/metrics/files/appended.h"
#include "results/metrics/files/json_values.h"
#include "results/metrics/lines/line_reader.h"
#include "results/metrics/lines/number.h"
#include "results/metrics/read_values.h"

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

template <typename List>
bool has_grown_at_one_place(const List& earlier, const List& all) {
  if (all.size() <= earlier.size()) return false;
  const auto rest = std::ranges::mismatch(earlier, all).in1;
  return std::equal(rest, earlier.end(), all.end() - (earlier.end() - rest));
}

bool has_grown_from(const std::vector<double>& earlier, const std::vector<double>& all) {
  // A long list of coarse values holds a short one, scattered, by chance.
  const auto is_coarse = [](double value) {
    return std::abs(value) < 100 && value == std::trunc(value);
  };
  if (std::ranges::all_of(earlier, is_coarse)) return has_grown_at_one_place(earlier, all);
  auto next = earlier.begin();
  for (const double value : all)
    if (next != earlier.end() && *next == value) ++next;
  return next == earlier.end() && all.size() > earlier.size();
}

// Says whether the text is as before, with more than further digits put in.
bool has_gained_a_part(std::string_view before, std::string_view text) {
  const auto words = [](std::string_view each) {
    return std::ssize(each) - std::ranges::count_if(each, is_of_number);
  };
  return has_grown_at_one_place(before, text) && words(text) > words(before);
}

// Says whether a value more counts, since `unless` and its like may drop what the regex finds.
bool counts_more_values(const LogRules& rules, std::size_t metric_index, std::size_t format_index,
                        std::string_view before, std::string_view text) {
  const auto count = [&](std::string_view each) {
    auto readings = blank_readings(rules.metrics()[metric_index], false);
    read_whole_text(each, rules, metric_index, readings);
    return readings[format_index].tally.printed();
  };
  return count(text) > count(before);
}

}  // namespace

bool might_take_kept_value(const LogRules& rules, std::size_t metric_index, std::string_view before,
                           std::string_view text) {
  const Metric& metric = rules.metrics()[metric_index];
  // The last number may have run together with a new one, so only the lines above it can be found.
  const std::size_t last_break = before.rfind('\n');
  const bool has_run_together = last_break != std::string_view::npos && text.starts_with(before);
  const std::string_view sound_part = has_run_together ? before.substr(0, last_break + 1) : before;
  for (std::size_t i = 0; i < metric.formats.size(); ++i) {
    const LineFormat& format = metric.formats[i];
    const bool is_json = !format.json.empty();
    const Pattern& regex = rules.compiled().formats[metric_index][i].regex;
    const JsonValues earlier = finite_values_in(sound_part, format, regex);
    if (earlier.numbers.empty()) continue;
    const JsonValues now = finite_values_in(text, format, regex);
    // As with an index, or a new item that lacks the value.
    if (now.numbers == earlier.numbers &&
        (is_json ? has_grown_at_one_place(earlier.surroundings, now.surroundings)
                 : has_gained_a_part(before, text)))
      return true;
    if (!has_grown_from(earlier.numbers, now.numbers)) continue;
    if (has_run_together || !(is_json || counts_more_values(rules, metric_index, i, before, text)))
      return true;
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
