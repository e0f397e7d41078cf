#include "results/document/table.h"

#include <algorithm>

namespace results {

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

void Table::drop_empty_rows(std::ptrdiff_t keys) {
  std::erase_if(rows, [&](const Row& row) {
    return std::all_of(row.begin() + keys, row.end(), [](const Cell& c) { return c.text.empty(); });
  });
}

Table Table::titled(std::string new_title, std::string new_caption) && {
  title = std::move(new_title);
  caption = std::move(new_caption);
  return std::move(*this);
}

}  // namespace results
