#include <algorithm>
#include <cctype>
#include <ostream>

#include "results/document/table_parts.h"
#include "results/formats/writers.h"
#include "results/text.h"

namespace results {
namespace {

void write_markdown_rows(const Table& table, std::ostream& out) {
  out << '\n';
  const auto write_row = [&](const Row& row) {
    for (const Cell& cell : row) out << "| " << escape_markdown(cell.text) << ' ';
    out << "|\n";
  };
  write_row(table.header);
  for (const bool is_number : table.number_columns()) out << (is_number ? "| ---: " : "| --- ");
  out << "|\n";
  std::ranges::for_each(table.rows, write_row);
}

void write_markdown_table(const Table& table, std::ostream& out) {
  constexpr std::size_t page_width = 110;
  if (table.rows.empty()) return;
  if (!table.title.empty()) out << "\n### " << escape_markdown(table.title) << '\n';
  if (!table.has_many_columns) return write_markdown_rows(table, out);
  for (const Table& part : parts_within(table, page_width)) write_markdown_rows(part, out);
}

}  // namespace

std::string escape_markdown(std::string_view text) {
  const std::string line = printable(text);
  const auto is_word = [&](std::size_t i) {
    return i < line.size() && std::isalnum(static_cast<unsigned char>(line[i])) != 0;
  };
  std::string escaped;
  for (std::size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    const bool inside_word = c == '_' && i > 0 && is_word(i - 1) && is_word(i + 1);
    if (!inside_word && std::string_view("\\`*_[]>|&~#$@").find(c) != std::string_view::npos) {
      escaped += '\\';
    }
    escaped += c == '<' ? "&lt;" : std::string_view(&c, 1);
  }
  return escaped;
}

void write_markdown(const View& view, std::ostream& out) {
  const Brief brief = view.brief();
  out << (brief.verdict.empty() ? "## " + escape_markdown(brief.name)
                                : "### " + escape_markdown(brief.verdict))
      << "\n\n";
  for (const std::string& sentence : brief.findings) out << escape_markdown(sentence) << '\n';
  if (brief.tables.empty()) return;
  write_markdown_table(brief.problem_table, out);
  const auto write_with_captions = [&](const std::vector<Table>& tables) {
    for (const Table& table : tables) {
      write_markdown_table(table, out);
      if (!table.caption.empty()) out << '\n' << escape_markdown(table.caption) << '\n';
    }
  };
  write_with_captions(brief.overview);
  if (!brief.overview.empty()) out << "\n### Results\n";
  for (const Table& table : brief.tables) write_markdown_table(table, out);
  if (!brief.caption.empty()) out << '\n' << escape_markdown(brief.caption) << '\n';
  write_with_captions(brief.curves);
  if (!brief.notes.lines.empty()) out << "\n### Notes\n\n";
  for (const std::string& note : brief.notes.lines) out << "- " << escape_markdown(note) << '\n';
  for (const Table& table : brief.appendix) write_markdown_table(table, out);
}

}  // namespace results
