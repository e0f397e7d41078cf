#pragma once

#include <cstdint>
#include <string_view>

#include "results/metrics/compiled_rules.h"
#include "results/metrics/readings.h"

namespace results {

struct LogLine {
  std::string_view text;
  std::uint64_t end = 0;  // in bytes from the start of the stream
};

// Adds what one line says of a metric in one of its formats.
void read_values(LogLine line, const Metric& metric, const LineFormat& source,
                 const LogRules::Compiled::Format& format, FormatReading& reading);
// Counts the value that a `voided_by` line might still have dropped. Call it once none can.
void count_held_value(FormatReading& reading);

void read_clue(std::string_view line, const Pattern& regex, Clue::Take take, ClueReading& reading);

// Reads all lines of a file's text, into a reading for each of the metric's formats.
void read_whole_text(std::string_view text, const LogRules& rules, std::size_t metric_index,
                     std::vector<FormatReading>& readings);

}  // namespace results
