#pragma once

#include <string>
#include <string_view>

#include "results/record.h"

namespace results {

// Returns the size of the terminal escape sequence that the text starts with, or 0 if there is
// none. A sequence never reaches beyond its line.
std::size_t escape_sequence_size(std::string_view text);

// Returns the text as one line of valid UTF-8 that cannot steer a terminal. Escape sequences are
// dropped, a tab or a line break becomes a space, and any other control character or invalid byte
// becomes U+FFFD.
std::string printable(std::string_view text);

// Returns how many columns a printable text takes on a terminal, whatever the user's locale is.
std::size_t display_width(std::string_view text);

// Returns the place at which the UTF-8 character begins that has a byte at `at`.
std::size_t start_of_character(std::string_view text, std::size_t at);

// These format a value for people to read.
std::string format_value(double value);                          // "7.250", "12345.6", "0.001234"
std::string count_of(std::size_t count, std::string_view noun);  // "1 node", "4 nodes"
std::string format_percent(double share);                        // "93.8%"
std::string format_change(double share);                         // "+2.5%", "-8.0%"
std::string format_duration(double seconds);                     // "0.4s", "41s", "3m05s", "2h07m"
std::string format_time(double unix_seconds);                    // "2026-01-31 17:05:09 UTC"

// Returns a printable text such as "batch_size=64 num_nodes=2". A value that is empty or has spaces
// stands in quotes.
std::string describe(const Parameters& parameters);

}  // namespace results
