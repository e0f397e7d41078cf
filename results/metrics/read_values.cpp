#include "results/metrics/read_values.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "results/metrics/lines/line_reader.h"
#include "results/units.h"

namespace results {
namespace {

constexpr double no_number = std::numeric_limits<double>::quiet_NaN();
constexpr std::size_t max_clue_keys = 256;
constexpr std::size_t max_distinct_clues = 4096;

std::optional<double> step_number(std::string_view line, const LogRules::Compiled::Format& format) {
  std::optional<double> step;
  if (!format.step) return step;
  format.step->for_each_match(line, [&](Pattern::Capture capture) {
    if (!step) step = parse_printed_number(capture.value.value_or(""));
  });
  return step && std::isfinite(*step) ? step : std::nullopt;
}

// A program may change its unit from line to line, as tqdm does between it/s and s/it. All values
// are kept in the first one; this is NaN where that cannot be done.
double in_unit_of_reading(double value, std::string_view printed_unit, const Metric& metric,
                          FormatReading& reading) {
  if (printed_unit.empty() || printed_unit == reading.unit) return value;
  std::string unit = usual_unit(shortened_line(printed_unit));
  const bool wants_time =
      metric.unit.empty() ? metric.lower_is_better : is_unit_of_time(metric.unit);
  if (auto inverse = inverse_unit(unit); inverse && is_unit_of_time(unit) != wants_time) {
    unit = std::move(*inverse);
    value = 1 / value;
  }
  if (reading.unit.empty()) reading.unit = unit;
  return value * unit_factor(unit, reading.unit).value_or(no_number);
}

void add_to_curve(const std::string& key, const Metric& metric, const LineFormat& source,
                  FormatReading& reading) {
  if (key.empty() || (reading.keys.size() > max_curve_keys && !reading.by_key.contains(key)))
    return;
  const auto [entry, is_new] = reading.by_key.try_emplace(key, blank_tally(metric, source));
  if (is_new) reading.keys.push_back(key);
  entry->second.add(reading.latest);
}

void read_capture(const Pattern::Capture& capture, LogLine line, const Metric& metric,
                  const LineFormat& source, const LogRules::Compiled::Format& format,
                  FormatReading& reading) {
  const std::string_view text = capture.value.value();
  const std::string_view unit = capture.unit.empty() ? reading.section_unit : capture.unit;
  const auto number = parse_shortened_number(text, unit.empty() ? metric.unit : unit);
  if (!number && line.end >= reading.unreadable.end)
    reading.unreadable = {shortened_line(text), line.end};
  // `None` is no value at all, but `1050,75` is one, and the others must not stand in for it.
  const bool is_value = number || text.find_first_of("0123456789") <= 1;
  if (!is_value || (format.since && !reading.origin)) return;

  reading.origin_is_used = true;
  const double printed = number.value_or(no_number) - reading.origin.value_or(0);
  const double before = std::exchange(
      reading.latest, in_unit_of_reading(printed, unit, metric, reading) * source.scale);
  if (metric.is_redrawn) {
    const auto step_before = std::exchange(reading.step, step_number(line.text, format));
    if (reading.step && reading.step == step_before && reading.latest == before) return;
  }
  if (std::isfinite(printed) && std::isnan(reading.latest))
    reading.unreadable = {shortened_line(std::string(text) + " " + std::string(unit)), line.end};
  reading.value_end = line.end;
  count_held_value(reading);
  if (format.voided_by) {
    reading.held = reading.latest;
  } else {
    reading.tally.add(reading.latest);
  }
  if (!metric.by.empty())
    add_to_curve(capture.key.empty() ? reading.heading_key : shortened_line(capture.key), metric,
                 source, reading);
  if (!reading.steps) return;
  const double scale = printed == 0 ? source.scale : reading.latest / printed;
  reading.steps->add({reading.latest, step_number(line.text, format),
                      rounding_of_printed_number(text) * std::abs(scale)});
}

}  // namespace

void read_values(LogLine line, const Metric& metric, const LineFormat& source,
                 const LogRules::Compiled::Format& format, FormatReading& reading) {
  if (format.voided_by && reading.held && format.voided_by->matches(line.text)) {
    reading.held.reset();
    ++reading.voided;
  }
  if (format.new_run && format.new_run->matches(line.text)) {
    count_held_value(reading);
    if (reading.tally.printed() > 0) ++reading.earlier_runs;
    reading.tally.clear();
    reading.by_key.clear();
    reading.keys.clear();
    reading.heading_key.clear();
  }
  if (format.until && format.until->matches(line.text)) reading.is_in_section = false;
  if (format.after && format.after->matches(line.text)) reading.is_in_section = true;
  if (!reading.is_in_section || (format.unless && format.unless->matches(line.text))) return;

  // Of the ranks' start lines the first counts, and each run in the log has its own.
  if (format.since && (!reading.origin || reading.origin_is_used)) {
    format.since->for_each_match(line.text, [&](Pattern::Capture capture) {
      reading.origin = parse_printed_number(capture.value.value_or(""));
      reading.origin_is_used = false;
    });
  }
  format.regex.for_each_match(line.text, [&](Pattern::Capture capture) {
    // A key without a value is a heading, which holds until the next key.
    if (!metric.by.empty() && !capture.key.empty())
      reading.heading_key = capture.value ? "" : shortened_line(capture.key);
    if (capture.value) {
      read_capture(capture, line, metric, source, format, reading);
    } else if (format.after) {
      reading.section_unit = shortened_line(capture.unit);
    }
  });
}

void count_held_value(FormatReading& reading) {
  if (const auto held = std::exchange(reading.held, std::nullopt)) reading.tally.add(*held);
}

void read_clue(std::string_view line, const Pattern& regex, Clue::Take take, ClueReading& reading) {
  using Take = Clue::Take;
  regex.for_each_match(line, [&](Pattern::Capture capture) {
    if (take == Take::distinct) {
      if (reading.distinct.size() < max_distinct_clues)
        reading.distinct.insert(shortened_line(capture.value.value_or("")));
      return;
    }
    const auto number = take == Take::count ? 1 : parse_printed_number(capture.value.value_or(""));
    const double key = parse_printed_number(capture.key).value_or(0);
    if (!number || !std::isfinite(*number) || !std::isfinite(key)) return;
    if (reading.by_key.size() == max_clue_keys && !reading.by_key.contains(key)) return;
    const auto [entry, is_first] = reading.by_key.try_emplace(key, *number);
    double& value = entry->second;
    if (is_first || take == Take::first) return;
    if (take == Take::last) value = *number;
    if (take == Take::min) value = std::min(value, *number);
    if (take == Take::max) value = std::max(value, *number);
    if (take == Take::sum || take == Take::count) value += *number;
  });
}

void read_whole_text(std::string_view text, const LogRules& rules, std::size_t metric_index,
                     std::vector<FormatReading>& readings) {
  const Metric& metric = rules.metrics()[metric_index];
  const auto& formats = rules.compiled().formats[metric_index];
  std::uint64_t end = 0;
  for_each_line_of(text, [&](std::string_view line) {
    end += line.size() + 1;
    for (std::size_t i = 0; i < readings.size(); ++i)
      read_values({line, end}, metric, metric.formats[i], formats[i], readings[i]);
  });
  std::ranges::for_each(readings, count_held_value);
}

}  // namespace results
