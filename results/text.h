#pragma once

#include <string>
#include <string_view>

#include "results/record.h"

namespace results {

// One line of valid UTF-8 that cannot steer a terminal. Escape sequences are dropped, a tab or a
// line break becomes a space, and any other control character or invalid byte becomes U+FFFD.
std::string printable(std::string_view text);

// Columns that printable text takes on a terminal.
std::size_t display_width(std::string_view text);

// For people, four digits or more: "7.250", "751.0", "12345.6", "0.001234".
std::string format_value(double value);
// "1 node", "4 nodes".
std::string count_of(std::size_t count, std::string_view noun);
// "93.8%".
std::string format_percent(double share);
// "0.4s", "41s", "3m05s", "2h07m".
std::string format_duration(double seconds);
// "2026-01-31 17:05:09 UTC".
std::string format_time(double unix_seconds);

// "batch_size=64 num_nodes=2", printable. An empty value or one with spaces stands in quotes.
std::string describe(const Parameters& parameters);

}  // namespace results
