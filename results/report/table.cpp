#include "results/report/table.h"

#include <algorithm>
#include <cctype>
#include <ostream>

#include "results/text.h"

namespace results {
namespace {

// A leading apostrophe keeps a spreadsheet from reading text as a formula.
std::string spreadsheet_text(const Cell& cell, std::string_view risky_starts) {
  const std::string text = printable(cell.text);
  const bool is_plain_number =
      cell.is_number && text.find_first_not_of("+-.0123456789eE") == std::string::npos;
  const std::size_t first = text.find_first_not_of(' ');
  const bool is_risky =
      first != std::string::npos && risky_starts.find(text[first]) != std::string_view::npos;
  return is_risky && !is_plain_number ? "'" + text : text;
}

std::string tsv_field(const Cell& cell) { return spreadsheet_text(cell, "=+-@\""); }

std::string csv_field(const Cell& cell) {
  std::string text = spreadsheet_text(cell, "=+-@");
  // Some locales' spreadsheets split at semicolons.
  if (text.find_first_of(",;\"") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

void write_separated(const Table& table, std::ostream& out, const char* separator,
                     std::string (*field)(const Cell&)) {
  const auto write_row = [&](const Row& row) {
    for (std::size_t i = 0; i < row.size(); ++i) out << (i == 0 ? "" : separator) << field(row[i]);
    out << '\n';
  };
  write_row(table.header);
  std::ranges::for_each(table.rows, write_row);
}

}  // namespace

std::vector<bool> Table::number_columns() const {
  std::vector<bool> columns(header.size());
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) columns[i] = columns[i] || row[i].is_number;
  }
  return columns;
}

void Table::drop_empty_columns() {
  for (auto column = std::ssize(header) - 1; column >= 0 && !rows.empty(); --column) {
    if (std::ranges::all_of(rows, [&](const Row& row) { return row[column].text.empty(); })) {
      header.erase(header.begin() + column);
      for (Row& row : rows) row.erase(row.begin() + column);
    }
  }
}

void write_aligned(const Table& table, std::ostream& out) {
  std::vector<std::size_t> widths(table.header.size());
  const auto widen = [&](const Row& row) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], display_width(printable(row[i].text)));
    }
  };
  widen(table.header);
  std::ranges::for_each(table.rows, widen);

  const std::vector<bool> to_the_right = table.number_columns();
  const auto write_row = [&](const Row& row) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string text = printable(row[i].text);
      const std::string padding(widths[i] - display_width(text), ' ');
      line += (to_the_right[i] ? padding + text : text + padding) + "  ";
    }
    out << line.erase(line.find_last_not_of(' ') + 1) << '\n';
  };
  Row rule;
  for (const std::size_t width : widths) rule.push_back({std::string(width, '-')});
  write_row(table.header);
  write_row(rule);
  std::ranges::for_each(table.rows, write_row);
}

void write_tsv(const Table& table, std::ostream& out) {
  write_separated(table, out, "\t", tsv_field);
}

void write_csv(const Table& table, std::ostream& out) {
  write_separated(table, out, ",", csv_field);
}

void write_markdown(const Table& table, std::ostream& out) {
  const auto write_row = [&](const Row& row) {
    for (const Cell& cell : row) out << "| " << escape_markdown(cell.text) << ' ';
    out << "|\n";
  };
  write_row(table.header);
  for (const bool is_number : table.number_columns()) out << (is_number ? "| ---: " : "| --- ");
  out << "|\n";
  std::ranges::for_each(table.rows, write_row);
}

std::string escape_markdown(std::string_view text) {
  const std::string line = printable(text);
  const auto is_word = [&](std::size_t i) {
    return i < line.size() && std::isalnum(static_cast<unsigned char>(line[i])) != 0;
  };
  std::string escaped;
  for (std::size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    const bool inside_word = c == '_' && i > 0 && is_word(i - 1) && is_word(i + 1);
    if (c == '<') {
      escaped += "&lt;";
      continue;
    }
    if (!inside_word && std::string_view("\\`*_[]>|&~#$@").find(c) != std::string_view::npos) {
      escaped += '\\';
    }
    escaped += c;
  }
  return escaped;
}

}  // namespace results
