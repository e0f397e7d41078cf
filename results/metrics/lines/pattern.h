#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace re2 {
class RE2;
}

namespace results {

// An RE2 expression over the bytes of one line. %{NUMBER} in it is a group that captures a number
// as programs print one, nan and inf included.
class Pattern {
 public:
  struct Capture {
    std::optional<std::string_view> value;  // of the first unnamed group that took part
    std::string_view unit;                  // of the group named `unit`
  };

  // Throws std::runtime_error with the cause.
  explicit Pattern(const std::string& text);

  bool captures_value() const { return !value_groups_.empty(); }
  bool matches(std::string_view line) const;
  void for_each_match(std::string_view line, const std::function<void(Capture)>& visit) const;
  // Texts of which every match holds one, letter case aside. Empty where there are none of at
  // least `min_size` bytes.
  std::vector<std::string> literals(std::size_t min_size) const;

 private:
  std::shared_ptr<const re2::RE2> regex_;
  std::string prefix_;
  std::vector<int> value_groups_;
  int unit_group_ = 0;
};

// Reads `6,785`, `1.2E+01` or `nan`; nothing where the text as a whole is no number.
std::optional<double> parse_printed_number(std::string_view text);
// Half a unit of the last digit of such a number: 0.05 for `161.4`, 5 for `1.2E+02`.
double rounding_of_printed_number(std::string_view text);

}  // namespace results
