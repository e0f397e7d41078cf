#include "results/document/markup.h"

#include <array>

#include "results/text.h"

namespace results {

std::string escape_markup(std::string_view text) {
  constexpr std::string_view special = "<>&\"'";
  constexpr std::array entities{"&lt;", "&gt;", "&amp;", "&quot;", "&#39;"};
  std::string escaped;
  for (const char c : printable(text)) {
    const std::size_t at = special.find(c);
    escaped += at < entities.size() ? entities.at(at) : std::string_view(&c, 1);
  }
  return escaped;
}

std::string escape_markup(std::string_view text, std::size_t most_columns) {
  std::string line = printable(text);
  if (display_width(line) <= most_columns) return escape_markup(line);
  return escape_markup(line.erase(start_of_character(line, most_columns - 1))) + "…";
}

}  // namespace results
