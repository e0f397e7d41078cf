#include "results/document/table_parts.h"

#include <algorithm>
#include <numeric>

#include "results/text.h"

namespace results {
namespace {

constexpr std::size_t cell_gap = 2;

// With the gap after each of them.
std::size_t room_for(const std::vector<std::size_t>& widths, std::size_t from, std::size_t to) {
  return std::accumulate(widths.data() + from, widths.data() + to, cell_gap * (to - from));
}

void number_rows(Table& table) {
  table.header.insert(table.header.begin(), {"#"});
  for (std::size_t i = 0; i < table.rows.size(); ++i)
    table.rows[i].insert(table.rows[i].begin(), {std::to_string(i + 1), true});
  table.key_columns = 1;
}

// Leaves out the rows that have nothing in those columns.
Table part_of_table(const Table& table, std::size_t from, std::size_t to) {
  const std::size_t keys = table.key_columns.value_or(0);
  const auto cut = [&](const Row& row) {
    Row cells(row.data(), row.data() + keys);
    cells.insert(cells.end(), row.data() + from, row.data() + to);
    return cells;
  };
  Table part{.header = cut(table.header),
             .key_columns = table.key_columns,
             .is_sortable = table.is_sortable,
             .lower_is_better = table.lower_is_better};
  for (std::size_t i = 0; i < table.rows.size(); ++i) {
    const Cell* cells = table.rows[i].data();
    if (std::all_of(cells + from, cells + to, [](const Cell& cell) { return cell.text.empty(); }))
      continue;
    if (table.marked_row == i) part.marked_row = part.rows.size();
    part.rows.push_back(cut(table.rows[i]));
  }
  return part;
}

}  // namespace

std::vector<Row> heading_rows(const Table& table, Headings headings) {
  if (headings == Headings::on_one_line) return {table.header};
  std::vector<Row> rows{table.header, Row(table.header.size())};
  bool has_unit = false;
  for (std::size_t i = 0; i < table.header.size(); ++i) {
    const std::string& text = table.header[i].text;
    const std::size_t unit = text.find(" (");
    if (unit == std::string::npos) continue;
    has_unit = true;
    rows[0][i].text = text.substr(0, unit);
    rows[1][i].text = text.substr(unit + 1);
  }
  if (!has_unit) rows.pop_back();
  return rows;
}

std::vector<std::size_t> column_widths(const Table& table, Headings headings) {
  std::vector<std::size_t> widths(table.header.size());
  const auto widen = [&](const Row& row) {
    for (std::size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], display_width(printable(row[i].text)));
  };
  std::ranges::for_each(heading_rows(table, headings), widen);
  std::ranges::for_each(table.rows, widen);
  return widths;
}

std::size_t text_width(const Table& table, Headings headings) {
  if (table.header.empty()) return 0;
  return room_for(column_widths(table, headings), 0, table.header.size()) - cell_gap;
}

std::vector<Table> parts_within(Table table, std::size_t width, Headings headings) {
  if (text_width(table, headings) <= width) return {std::move(table)};
  std::vector<std::size_t> widths = column_widths(table, headings);
  if (2 * room_for(widths, 0, table.key_columns.value_or(0)) > width) {
    number_rows(table);
    widths = column_widths(table, headings);
  }
  const std::size_t keys = table.key_columns.value_or(0);
  const auto after_interval = [&](std::size_t column) {
    const bool has_one =
        column + 1 < widths.size() && table.header[column + 1].text == interval_heading;
    return column + (has_one ? 2 : 1);
  };
  const std::size_t of_keys = room_for(widths, 0, keys);
  std::vector<Table> parts;
  for (std::size_t from = keys; from < widths.size();) {
    std::size_t to = after_interval(from);
    while (to < widths.size() &&
           of_keys + room_for(widths, from, after_interval(to)) <= width + cell_gap)
      to = after_interval(to);
    parts.push_back(part_of_table(table, from, to));
    from = to;
  }
  return parts;
}

}  // namespace results
