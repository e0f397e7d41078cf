#include "results/html/markup.h"

#include <fmt/format.h>

#include "results/text.h"

namespace results {

std::string escape_markup(std::string_view text) {
  std::string escaped;
  for (const char c : printable(text)) {
    switch (c) {
      case '<':
        escaped += "&lt;";
        break;
      case '>':
        escaped += "&gt;";
        break;
      case '&':
        escaped += "&amp;";
        break;
      case '"':
        escaped += "&quot;";
        break;
      case '\'':
        escaped += "&#39;";
        break;
      default:
        escaped += c;
    }
  }
  return escaped;
}

std::string escape_markup(std::string_view text, std::size_t most_columns) {
  std::string line = printable(text);
  if (display_width(line) <= most_columns) return escape_markup(line);
  std::size_t end = most_columns - 1;
  while (end > 0 && (line[end] & 0xC0) == 0x80) --end;
  return escape_markup(line.erase(end)) + "…";
}

std::string escape_lines(std::string_view text) {
  std::string escaped;
  for (auto end = text.find('\n'); end != std::string_view::npos; end = text.find('\n')) {
    escaped += escape_markup(text.substr(0, end)) + '\n';
    text.remove_prefix(end + 1);
  }
  return escaped + escape_markup(text);
}

std::string html_table(const Table& table) {
  constexpr std::size_t most_rows = 2000;
  const std::vector<bool> is_number = table.number_columns();
  const auto cells = [&](const Row& row, std::string_view tag) {
    std::string html;
    for (std::size_t i = 0; i < row.size(); ++i) {
      html += fmt::format("<{0}{1}>{2}</{0}>", tag, is_number[i] ? R"( class="number")" : "",
                          escape_markup(row[i].text));
    }
    return html;
  };
  std::string html = fmt::format(R"(<div class="scroll"><table><thead><tr>{}</tr></thead><tbody>)",
                                 cells(table.header, "th"));
  for (std::size_t i = 0; i < std::min(table.rows.size(), most_rows); ++i) {
    html += fmt::format("\n<tr{}>{}</tr>", table.marked_row == i ? R"( class="best")" : "",
                        cells(table.rows[i], "td"));
  }
  html += "</tbody></table></div>\n";
  if (table.rows.size() > most_rows) {
    html += fmt::format(R"(<p class="note">The first {} of {} rows; the CSV report has all.</p>)",
                        most_rows, table.rows.size());
  }
  return html;
}

}  // namespace results
