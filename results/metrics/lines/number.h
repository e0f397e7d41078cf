#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace results {

// An RE2 group for a number as programs print one, `1.5K`, nan and inf included.
std::string number_pattern();
// One for what may be one number or two, such as `1050,75` or `1 234.5`.
std::string ambiguous_number_pattern();

// The sides of a number on which its pattern does not say what follows.
struct OpenSides {
  bool before = false;
  bool after = false;
};
// The part of the line that `piece` may be a mere piece of, or else `piece` itself.
std::string_view whole_number_around(std::string_view line, std::string_view piece,
                                     OpenSides sides);

// Reads `6,785`, `1.2E+01` or `nan`; nothing where the text as a whole is no number.
std::optional<double> parse_printed_number(std::string_view text);
// Also reads `1.5K` and `2M`, as values in `unit`.
std::optional<double> parse_shortened_number(std::string_view text, std::string_view unit);
// Half a unit of the last digit of such a number: 0.05 for `161.4`, 5 for `1.2E+02`.
double rounding_of_printed_number(std::string_view text);

}  // namespace results
