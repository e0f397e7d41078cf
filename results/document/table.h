#pragma once

#include <optional>
#include <string>
#include <vector>

namespace results {

struct Cell {
  std::string text;           // Any text will do, since each format makes it harmless.
  bool is_number = false;     // It aligns to the right, and a spreadsheet may evaluate it.
  std::optional<double> bar;  // A page draws a bar this long: up to 1 for good, down to -1 for bad.
};
using Row = std::vector<Cell>;

// The heading of a column that belongs to the one before it.
inline constexpr const char* interval_heading = "95% CI";

// Each row is as long as the header.
struct Table {
  Row header;
  std::vector<Row> rows;
  std::optional<std::size_t> marked_row;
  std::string title;
  std::string caption;
  // So many first columns name a row. With them, a terminal that is too narrow shows the table in
  // parts.
  std::optional<std::size_t> key_columns;
  bool has_many_columns = false;  // Then every format does so, whatever its width.
  bool is_sortable = false;       // A page lets its reader sort and filter the rows.
  std::vector<std::string>
      lower_is_better;  // These headings sort upwards first, as key columns do.

  // Tells for each column whether any of its cells is a number.
  std::vector<bool> number_columns() const;
  void drop_empty_columns();
  // Drops the rows that have nothing after so many first columns.
  void drop_empty_rows(std::ptrdiff_t keys);
  Table titled(std::string new_title, std::string new_caption) &&;
};

}  // namespace results
