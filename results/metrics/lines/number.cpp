#include "results/metrics/lines/number.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <string>

namespace results {
namespace {

// What may stand between the thousands of a number besides a comma, as bytes of UTF-8.
const std::string group_mark = R"((?:[ _']|\xc2\xa0|\xe2\x80[\x89\xaf\x99]))";

bool has_digit_at(std::string_view text, std::size_t index) {
  return index < text.size() && text[index] >= '0' && text[index] <= '9';
}

// How many bytes after `number` belong to it.
std::size_t overhang_after(std::string_view number, std::string_view after, bool follows_comma) {
  static const RE2 multiplier(
      R"(^(?:([kKMG])(?:tok|samp|im[ga]|it\b|step|word|seq)|([KMG]i)\b|( [kKM])(?:$|[\s,|])|(\.[eE][-+]?\d+)))",
      RE2::Latin1);
  std::array<re2::StringPiece, 4> parts;
  if (after.substr(0, 2).find_first_of("kKMGeE") != std::string_view::npos &&
      RE2::PartialMatch(after, multiplier, parts.data(), &parts[1], &parts[2], &parts[3]))
    return std::ranges::max(parts, {}, &re2::StringPiece::size).size();
  if (after.size() < 2 || after.substr(0, 4).find_first_of("0123456789") == std::string_view::npos)
    return 0;
  static const RE2 any_number(R"(^((?:\.\d+)+|(?::\d\d)+(?:\.\d+)?|[hm]\d[\d.hms]*))", RE2::Latin1);
  static const RE2 decimal_comma(R"(^(,\d+))", RE2::Latin1);
  static const RE2 more_groups("^((?:" + group_mark + R"(\d{3})+(?:[.,]\d+)?)(?:[^\d/]|$))",
                               RE2::Latin1);
  static const RE2 whole(R"([-+]?(?:[\d,]+|[1-9]\d{0,2}\.\d{3}))");
  static const RE2 first_group(R"([-+]?[1-9]\d{0,2})");
  re2::StringPiece part;
  const bool goes_on =
      RE2::PartialMatch(after, any_number, &part) ||
      // Between two commas it is a column of a table.
      (!follows_comma && RE2::PartialMatch(after, decimal_comma, &part) &&
       RE2::FullMatch(number, whole)) ||
      (RE2::PartialMatch(after, more_groups, &part) && RE2::FullMatch(number, first_group));
  return goes_on ? part.size() : 0;
}

// How many bytes before `number` belong to it.
std::size_t overhang_before(std::string_view number, std::string_view before) {
  constexpr std::size_t reach = 40;
  before.remove_prefix(before.size() - std::min(before.size(), reach));
  const std::size_t digit = before.find_last_of("0123456789");
  if (digit == std::string_view::npos || before.size() - digit > 4 || !has_digit_at(number, 0))
    return 0;
  static const RE2 decimal_comma(R"((?:^|[^\d.,])(\d+(?:\.\d{3})*,|\d+\.\d+\.)$)", RE2::Latin1);
  static const RE2 earlier_groups(
      R"((?:^|[\s=(|]|\D:)([1-9]\d{0,2})" + group_mark + R"((?:\d{3})" + group_mark + ")*)$",
      RE2::Latin1);
  static const RE2 counter(
      R"((?i)(?:step|epoch|iter|iteration|rank|batch|gpu|worker|node|size|bs)s?\W*\d+ $)",
      RE2::Latin1);
  re2::StringPiece part;
  const bool is_whole = std::ranges::all_of(number, [](char c) { return c >= '0' && c <= '9'; });
  if (is_whole && RE2::PartialMatch(before, decimal_comma, &part)) return part.size();
  const bool is_group =
      has_digit_at(number, 1) && has_digit_at(number, 2) && !has_digit_at(number, 3);
  const bool goes_on = is_group && RE2::PartialMatch(before, earlier_groups, &part) &&
                       !RE2::PartialMatch(before, counter);
  return goes_on ? part.size() : 0;
}

}  // namespace

std::string number_pattern() {
  // No byte can be read in two ways, which lets RE2 use its quickest engine for groups.
  return R"(([-+]?(?:(?:\d+(?:,\d{3}\b)*(?:\.\d+)?(?:[eE][-+]?\d+)?|\.\d+)(?:[kKMGBT]\b)?)"
         R"(|(?i:nan|inf(?:inity)?)\b)))";
}

std::string ambiguous_number_pattern() {
  return R"(([1-9]\d{0,2}(?:)" + group_mark + R"(\d{3})+(?:[.,]\d+)?|\d+(?:\.\d{3})*,\d+))";
}

std::string_view whole_number_around(std::string_view line, std::string_view piece,
                                     OpenSides sides) {
  std::size_t start = piece.data() - line.data();
  std::size_t end = start + piece.size();
  if (sides.before) {
    // A greedy `.*` leaves only the last digits.
    const std::size_t piece_start = start;
    while (start > 0 && (has_digit_at(line, start - 1) ||
                         (start > 1 && line[start - 1] == '.' && has_digit_at(line, start - 2))))
      --start;
    if (line[piece_start] == '-' || line[piece_start] == '+') start = piece_start;
    start -= overhang_before(line.substr(start, end - start), line.substr(0, start));
  }
  if (sides.after) {
    end += overhang_after(line.substr(start, end - start), line.substr(end),
                          start > 0 && line[start - 1] == ',');
  }
  return line.substr(start, end - start);
}

std::optional<double> parse_shortened_number(std::string_view text, std::string_view unit) {
  constexpr std::string_view letters = "kKMGBT";
  constexpr std::array factors{1e3, 1e3, 1e6, 1e9, 1e9, 1e12};
  const std::size_t letter = text.empty() ? std::string_view::npos : letters.find(text.back());
  if (letter == std::string_view::npos) return parse_printed_number(text);
  const auto number = parse_printed_number(text.substr(0, text.size() - 1));
  static const RE2 sized(
      R"(^(?:([kKMGTP])(?:i?[Bb]|FLOP|tok|samp|im[ga]|it\b|step|word|seq|\b)|(B)(?:\b|ytes)))");
  std::string prefix;
  std::string bytes;
  if (!number) return {};
  if (!RE2::PartialMatch(unit, sized, &prefix, &bytes) || (!bytes.empty() && text.back() != 'B'))
    return *number * factors.at(letter);
  // In `1200M` of a metric in MiB the letter is the unit.
  const bool is_the_unit = std::toupper((prefix + bytes)[0]) == std::toupper(text.back());
  return is_the_unit ? number : std::nullopt;
}

std::optional<double> parse_printed_number(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t+"), text.size()));
  // A loose group such as ([0-9.]+) also takes the sentence's full stop.
  text = text.substr(0, text.find_last_not_of(" \t.,") + 1);

  std::string digits;
  if (text.find(',') != std::string_view::npos) {
    // Only thousands: `1,5` is not 15.
    static const RE2 grouped(R"(-?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?)");
    if (!RE2::FullMatch(text, grouped)) return {};
    digits = text;
    std::erase(digits, ',');
    text = digits;
  }
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return {};
  return value;
}

double rounding_of_printed_number(std::string_view text) {
  const std::size_t exponent = std::min(text.find_first_of("eE"), text.size());
  const std::string_view fraction =
      text.substr(0, exponent).substr(std::min(text.find('.'), exponent));
  const auto decimals =
      std::ranges::count_if(fraction, [](char c) { return c >= '0' && c <= '9'; });
  const double power =
      exponent < text.size() ? parse_printed_number(text.substr(exponent + 1)).value_or(0) : 0;
  const std::string one = "1" + std::string(text.substr(text.find_last_of("0123456789") + 1));
  return std::pow(10, power - static_cast<double>(decimals)) / 2 *
         parse_shortened_number(one, "").value_or(1);
}

}  // namespace results
