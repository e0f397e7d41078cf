#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "results/metrics/lines/number.h"

namespace re2 {
class RE2;
}

namespace results {

// An RE2 expression over the bytes of one line. %{NUMBER} in it is a group that captures a number
// as programs print one, and never a piece of one: of `1 234.5` it captures all.
class Pattern {
 public:
  struct Capture {
    std::optional<std::string_view> value;  // of the first unnamed group that took part
    std::string_view unit;                  // of the group named `unit`
    std::string_view key;                   // of the group that the constructor names
  };

  // Throws std::runtime_error with the cause.
  explicit Pattern(const std::string& text, const std::string& key_group = "key");

  bool captures_value() const { return !value_groups_.empty(); }
  // Says whether the expression, as it is written, holds this text.
  bool mentions(std::string_view text) const;
  bool matches(std::string_view line) const;
  void for_each_match(std::string_view line, const std::function<void(Capture)>& visit) const;
  // Multiplies the numbers in the first match's groups. Returns nothing if there is no match.
  std::optional<double> product_of_groups(std::string_view line) const;
  // Returns texts such that every match holds at least one of them, letter case aside. The list is
  // empty if there are no such texts of at least `min_size` bytes.
  std::vector<std::string> literals(std::size_t min_size) const;

 private:
  std::shared_ptr<const re2::RE2> regex_;
  std::shared_ptr<const re2::RE2> ambiguous_;  // for lines whose number `regex_` cannot take
  std::map<int, OpenSides> open_sides_;
  std::string prefix_;
  std::vector<int> value_groups_;
  int unit_group_ = 0;
  int key_group_ = 0;
};

}  // namespace results
