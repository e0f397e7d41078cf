#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>

#include "results/document/table_parts.h"
#include "results/formats/writers.h"
#include "results/parameters.h"
#include "results/text.h"

namespace results {
namespace {

// Returns nothing if the text goes into a file or a pipe, and $COLUMNS names no width for it.
std::optional<std::size_t> width_of_screen(const std::ostream& out) {
  if (&out != &std::cout) return {};
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) return size.ws_col;
  const char* columns = std::getenv("COLUMNS");
  const double width = finite_number(columns == nullptr ? "" : columns).value_or(0);
  if (width >= 1 && width < 1e6) return static_cast<std::size_t>(width);
  return isatty(STDOUT_FILENO) != 0 ? std::optional(usual_width) : std::nullopt;
}

void write_aligned(const Table& table, Headings headings, std::ostream& out) {
  const std::vector<std::size_t> widths = column_widths(table, headings);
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
  std::ranges::for_each(heading_rows(table, headings), write_row);
  write_row(rule);
  std::ranges::for_each(table.rows, write_row);
  out << '\n';
}

void write_fitted(const Table& table, std::optional<std::size_t> width, std::ostream& out) {
  if (!width || !table.key_columns) return write_aligned(table, Headings::on_one_line, out);
  const auto plain = parts_within(table, *width);
  const auto narrow = parts_within(table, *width, Headings::with_unit_below);
  const bool takes_narrow =
      narrow.size() < plain.size() ||
      std::ranges::any_of(plain, [&](const Table& part) { return text_width(part) > *width; });
  for (const Table& part : takes_narrow ? narrow : plain)
    write_aligned(part, takes_narrow ? Headings::with_unit_below : Headings::on_one_line, out);
}

void write_titled(const Table& table, std::optional<std::size_t> width, std::ostream& out) {
  out << printable(table.title) << ":\n";
  if (!table.caption.empty()) out << printable(table.caption) << '\n';
  write_fitted(table, width, out);
}

}  // namespace

void write_notes(const Notes& notes, std::size_t most, std::ostream& out) {
  for (std::size_t i = 0; i < std::min(notes.lines.size(), most); ++i) {
    out << (i < notes.warnings ? "warning: " : "note: ") << printable(notes.lines[i]) << '\n';
  }
}

void write_text(const View& view, std::ostream& out) {
  const Brief brief = view.brief();
  auto width = width_of_screen(out);
  for (const Table& table : brief.tables)
    if (!width && table.has_many_columns && text_width(table) > usual_width) width = usual_width;
  for (const Table& table : brief.overview) write_titled(table, width, out);
  for (const Table& table : brief.tables) write_fitted(table, width, out);
  for (const Table& table : brief.curves) write_titled(table, width.value_or(usual_width), out);
  for (const Problem& problem : brief.problems) {
    out << printable(problem.label) << ' ' << printable(problem.subject) << '\n';
    if (problem.description) out << "    " << printable(*problem.description) << '\n';
    if (!problem.evidence.empty()) out << "    | " << printable(problem.evidence) << '\n';
  }
  if (!brief.problems.empty()) out << '\n';
  if (!brief.verdict.empty()) out << printable(brief.verdict) << ".\n";
  for (const std::string& sentence : brief.findings) out << printable(sentence) << '\n';
  if (!brief.caption.empty()) out << printable(brief.caption) << '\n';
  const std::size_t all = brief.notes.lines.size();
  const std::size_t most = brief.most_notes_on_terminal.value_or(all);
  write_notes(brief.notes, most, out);
  if (all > most) out << "note: " << all - most << " more in `sweep report --format md`\n";
}

}  // namespace results
