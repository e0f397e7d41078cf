#pragma once

#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace results {

struct Cell {
  std::string text;        // anything: each writer makes it harmless
  bool is_number = false;  // a spreadsheet may evaluate it, and it aligns to the right
};
using Row = std::vector<Cell>;

// What every text format prints. Each row is as long as the header.
struct Table {
  Row header;
  std::vector<Row> rows;
  std::optional<std::size_t> marked_row;

  // A column with any number aligns to the right.
  std::vector<bool> number_columns() const;
  void drop_empty_columns();
};

void write_aligned(const Table& table, std::ostream& out);
void write_tsv(const Table& table, std::ostream& out);
void write_csv(const Table& table, std::ostream& out);
void write_markdown(const Table& table, std::ostream& out);

// One line that Markdown shows as it is, also inside a table.
std::string escape_markdown(std::string_view text);

}  // namespace results
