// A metric's own `checks`, over its `clues`.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "results/metrics/compiled_rules.h"
#include "results/metrics/evidence/objections.h"
#include "results/metrics/printed.h"
#include "results/parameters.h"

namespace results {
namespace {

// A key is often worked out from numbers that were printed with two or three digits.
constexpr double key_tolerance = 0.15;

Parameter named_number(const std::string& name, double value) {
  return {name, fmt::format("{}", value), true};
}

// Nothing where a name has no value, or the arithmetic none.
std::optional<double> value_of_expression(const Expression& expression, const Parameters& names) {
  const auto is_known = [&](const std::string& name) { return find_parameter(names, name); };
  if (!std::ranges::all_of(expression.names(), is_known)) return {};
  try {
    return number_of(expression.evaluate(names));
  } catch (const std::runtime_error&) {
    return {};
  }
}

std::optional<double> value_near_key(const ClueReading& reading, double key) {
  const auto distance = [&](const auto& entry) { return std::abs(entry.first - key); };
  const auto nearest = std::ranges::min_element(reading.by_key, {}, distance);
  if (nearest == reading.by_key.end() || distance(*nearest) > key_tolerance * std::abs(key))
    return {};
  return nearest->second;
}

// `streams` are those of the process that printed the metric, then all others.
std::optional<double> value_of_clue(const Claim& claim, std::size_t index, const Parameters& names,
                                    const std::vector<const LogScanner*>& streams) {
  const Clue& clue = claim.metric().clues[index];
  const auto reading_of = [&](const LogScanner* stream) -> const ClueReading& {
    return stream->readings().clues[claim.index][index];
  };
  if (clue.take == Clue::Take::distinct) {
    std::set<std::string> all;
    for (const LogScanner* stream : streams)
      all.insert(reading_of(stream).distinct.begin(), reading_of(stream).distinct.end());
    return all.size();
  }
  const auto& expression = claim.rules.compiled().evidence[claim.index].clues[index].key;
  if (const auto key = expression ? value_of_expression(*expression, names) : 0) {
    for (const LogScanner* stream : streams)
      if (const auto value = value_near_key(reading_of(stream), *key)) return value;
  }
  return clue.take == Clue::Take::count ? clue.fallback.value_or(0) : clue.fallback;
}

Parameters names_for_checks(const Claim& claim) {
  const std::vector<Printed> all = printed_values(claim.rules, claim.index, claim.processes);
  Parameters names = claim.known;
  names.insert(names.begin(), named_number("value", claim.value));
  std::vector<const LogScanner*> streams;
  if (!all.empty()) {
    streams = streams_of(*all[0].process);
    names.insert(names.begin(),
                 named_number("values", static_cast<double>(all[0].reading->tally.printed())));
    if (claim.trial != nullptr)
      names.insert(names.begin(),
                   {named_number("ranks", ranks_beside(*all[0].process, claim.processes)),
                    named_number("printers", static_cast<double>(all.size()))});
  }
  for (const ProcessLogs& process : claim.processes)
    std::ranges::copy(streams_of(process), std::back_inserter(streams));
  for (std::size_t index = 0; index < claim.metric().clues.size(); ++index) {
    const std::string& name = claim.metric().clues[index].name;
    const auto value = value_of_clue(claim, index, names, streams);
    names = without_parameter(std::move(names), name);
    if (value) names.push_back(named_number(name, *value));
  }
  return names;
}

}  // namespace

void check_clues(Claim& claim, std::vector<Objection>& objections) {
  const Metric& metric = claim.metric();
  if (metric.checks.empty()) return;
  const Parameters names = names_for_checks(claim);
  // An estimate rests on the steps, not on the figure that a correction is for.
  bool may_correct = !claim.is_estimate;
  for (std::size_t index = 0; index < metric.checks.size(); ++index) {
    const Check& check = metric.checks[index];
    const auto& compiled = claim.rules.compiled().evidence[claim.index].checks[index];
    if (value_of_expression(compiled.condition, names).value_or(0) == 0) continue;
    if (!compiled.corrected) {
      objections.push_back({check.action, check.text, true});
      continue;
    }
    if (!std::exchange(may_correct, false)) continue;
    const auto right = value_of_expression(*compiled.corrected, names);
    if (!(right > 0)) {
      objections.push_back({Check::Action::withhold, check.text});
      continue;
    }
    objections.push_back({check.action, fmt::format("{} is corrected from the printed {:g}: {}",
                                                    metric.name, claim.value, check.text)});
    claim.value = *right;
  }
}

}  // namespace results
