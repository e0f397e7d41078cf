#pragma once

#include <functional>
#include <nlohmann/json.hpp>

#include "results/analysis/statistics.h"
#include "results/document/table.h"

// A list of columns declares once what the reports show of each item, such as a point or a host.
// The tables for people, the CSV table and the JSON objects are all made from that list.
namespace results {

using ReportJson = nlohmann::ordered_json;

template <class T>
ReportJson json_or_null(const std::optional<T>& value) {
  return value ? ReportJson(*value) : ReportJson();
}

inline ReportJson json_or_null(const std::optional<Interval>& interval) {
  return interval ? ReportJson::array({interval->low, interval->high}) : ReportJson();
}

// These show a number, a text or a list of texts in a cell, which is empty for null.
Cell rounded_cell(const ReportJson& value);
Cell exact_cell(const ReportJson& value);

// Shows a value as `format` writes it, or nothing if it is absent.
template <class T>
Cell number_cell(const std::optional<T>& value, const auto& format) {
  return value ? Cell{format(*value), true} : Cell{};
}

enum class Exports { both, csv, json };

template <class Item>
struct Column {
  std::optional<std::string> key;    // Its name in CSV and JSON. Without one, it is in neither.
  std::optional<std::string> title;  // Its heading for people. Without one, they do not see it.
  std::function<ReportJson(const Item&)> value;
  // This replaces the rounded value for people, and stands in CSV too if there is no `value`.
  std::function<Cell(const Item&)> cell;
  Exports exports = Exports::both;
};

template <class Item>
class Columns {
 public:
  using ValueOf = decltype(Column<Item>::value);

  void add(Column<Item> column) { columns_.push_back(std::move(column)); }
  void add_for_people(const std::string& title, decltype(Column<Item>::cell) cell) {
    add({.title = title, .cell = std::move(cell)});
  }
  void add_to_csv(const std::string& key, ValueOf value) {
    add({.key = key, .value = std::move(value), .exports = Exports::csv});
  }
  // A value of the type `discarded` leaves the key out of that item's object.
  void add_to_json(const std::string& key, ValueOf value) {
    add({.key = key, .value = std::move(value), .exports = Exports::json});
  }

  // Leaves out the columns in which no item has anything to show.
  Table for_people(const std::vector<Item>& items) const {
    Table table = for_people_with_empty_columns(items);
    table.drop_empty_columns();
    return table;
  }
  Table for_people_with_empty_columns(const std::vector<Item>& items) const {
    return table_of(items, true);
  }
  Table for_csv(const std::vector<Item>& items) const { return table_of(items, false); }
  ReportJson for_json(const std::vector<Item>& items) const {
    ReportJson list = ReportJson::array();
    for (const Item& item : items) {
      ReportJson& object = list.emplace_back();
      for (const auto& [key, title, value, cell, exports] : columns_) {
        if (!key || exports == Exports::csv) continue;
        if (ReportJson json = value(item); !json.is_discarded()) object[*key] = std::move(json);
      }
    }
    return list;
  }

 private:
  Table table_of(const std::vector<Item>& items, bool is_for_people) const {
    Table table{.rows = std::vector<Row>(items.size())};
    for (const auto& [key, title, value, cell, exports] : columns_) {
      if (is_for_people ? !title : !key || exports == Exports::json) continue;
      table.header.push_back({is_for_people ? *title : *key});
      const auto show = is_for_people ? rounded_cell : exact_cell;
      const bool has_own_cell = !value || (cell && is_for_people);
      for (std::size_t i = 0; i < items.size(); ++i) {
        table.rows[i].push_back(has_own_cell ? cell(items[i]) : show(value(items[i])));
      }
    }
    return table;
  }

  std::vector<Column<Item>> columns_;
};

}  // namespace results
