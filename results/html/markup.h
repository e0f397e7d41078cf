#pragma once

#include <string>
#include <string_view>

#include "results/report/table.h"

namespace results {

// One line that stays text in HTML and SVG, also inside an attribute's quotes.
std::string escape_markup(std::string_view text);
// The same, cut to so many columns with an ellipsis.
std::string escape_markup(std::string_view text, std::size_t most_columns);
// The same with its line breaks, for <pre>.
std::string escape_lines(std::string_view text);

// Says so where it leaves rows out.
std::string html_table(const Table& table);

}  // namespace results
