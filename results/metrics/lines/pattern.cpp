#include "results/metrics/lines/pattern.h"

#include <fmt/format.h>
#include <re2/filtered_re2.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <numeric>
#include <stdexcept>

namespace results {
namespace {

constexpr int max_pattern_groups = 15;

std::string with_number_groups(std::string text) {
  constexpr std::string_view macro = "%{NUMBER}";
  // No byte can be read in two ways, which lets RE2 use its quickest engine for groups.
  constexpr std::string_view group =
      R"(([-+]?(?:\d+(?:,\d{3}\b)*(?:\.\d+)?(?:[eE][-+]?\d+)?|\.\d+|(?i:nan|inf(?:inity)?)\b)))";
  for (auto at = text.find(macro); at != std::string::npos; at = text.find(macro, at))
    text.replace(at, macro.size(), group);
  return text;
}

// Text that every match starts with, as far as that is plain to see.
std::string plain_prefix(std::string_view text) {
  if (text.find('|') != std::string_view::npos) return {};
  if (text.starts_with(R"(\b)")) text.remove_prefix(2);
  std::size_t size = std::min(text.find_first_of(R"(\.[](){}^$*+?%)"), text.size());
  if (size > 0 && text.substr(size).find_first_of(R"(*?{()") == 0) --size;  // it may be optional
  return std::string(text.substr(0, size));
}

RE2::Options pattern_options() {
  RE2::Options options;
  options.set_encoding(RE2::Options::EncodingLatin1);  // so that `.` matches invalid UTF-8 too
  options.set_log_errors(false);
  return options;
}

std::string_view view_of(const re2::StringPiece& piece) { return {piece.data(), piece.size()}; }

}  // namespace

Pattern::Pattern(const std::string& text)
    : regex_(std::make_shared<const RE2>(with_number_groups(text), pattern_options())),
      prefix_(plain_prefix(text)) {
  if (!regex_->ok())
    throw std::runtime_error(fmt::format(
        "bad regular expression: {} (the syntax is RE2's: no look-around, no back-references)",
        regex_->error()));
  if (regex_->NumberOfCapturingGroups() > max_pattern_groups)
    throw std::runtime_error(
        fmt::format("more than {} groups in a regular expression; write (?:...) for the others",
                    max_pattern_groups));

  std::vector<int> named_groups;
  for (int group = 1; group <= regex_->NumberOfCapturingGroups(); ++group) {
    const auto name = regex_->CapturingGroupNames().find(group);
    if (name == regex_->CapturingGroupNames().end()) {
      value_groups_.push_back(group);
    } else if (name->second == "unit") {
      unit_group_ = group;
    } else {
      named_groups.push_back(group);
    }
  }
  if (value_groups_.empty()) value_groups_ = named_groups;
}

bool Pattern::matches(std::string_view line) const {
  return RE2::PartialMatch({line.data(), line.size()}, *regex_);
}

void Pattern::for_each_match(std::string_view line,
                             const std::function<void(Capture)>& visit) const {
  std::array<re2::StringPiece, max_pattern_groups + 1> groups;
  const int count = regex_->NumberOfCapturingGroups() + 1;
  const auto match_from = [&](std::size_t start, RE2::Anchor anchor) {
    return regex_->Match({line.data(), line.size()}, start, line.size(), anchor, groups.data(),
                         count);
  };
  for (auto start = line.find(prefix_); start < line.size(); start = line.find(prefix_, start)) {
    // A match from a known start takes RE2 one pass over the bytes instead of three.
    const bool matches_at_start = !prefix_.empty() && match_from(start, RE2::ANCHOR_START);
    if (!matches_at_start && !match_from(start, RE2::UNANCHORED)) return;
    Capture capture;
    const auto value = std::ranges::find_if(
        value_groups_, [&](int group) { return groups.at(group).data() != nullptr; });
    if (value != value_groups_.end()) capture.value = view_of(groups.at(*value));
    if (unit_group_ != 0) capture.unit = view_of(groups.at(unit_group_));
    visit(capture);
    const auto end = static_cast<std::size_t>(groups[0].data() - line.data()) + groups[0].size();
    start = std::max(end, start + 1);
  }
}

std::vector<std::string> Pattern::literals(std::size_t min_size) const {
  re2::FilteredRE2 filter(static_cast<int>(min_size));
  int id = 0;
  filter.Add(regex_->pattern(), pattern_options(), &id);
  std::vector<std::string> atoms;
  filter.Compile(&atoms);

  std::vector<int> present;
  const auto could_match = [&] {
    std::vector<int> regexes;
    filter.AllPotentials(present, &regexes);
    return !regexes.empty();
  };
  if (could_match()) return {};

  // Suppose as many atoms present as still rule out a match, the short ones first. Every match
  // then needs one of the rest.
  std::vector<int> order(atoms.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int atom) { return std::pair(atoms[atom].size(), atom); });
  std::vector<std::string> needed;
  for (const int atom : order) {
    present.push_back(atom);
    if (!could_match()) continue;
    present.pop_back();
    needed.push_back(atoms[atom]);
  }
  return needed;
}

std::optional<double> parse_printed_number(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t+"), text.size()));
  // A loose group such as ([0-9.]+) also takes the sentence's full stop.
  text = text.substr(0, text.find_last_not_of(" \t.,") + 1);

  std::string digits;
  if (text.find(',') != std::string_view::npos) {
    // Only thousands: `1,5` is not 15.
    static const RE2 grouped(R"(-?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?)");
    if (!RE2::FullMatch({text.data(), text.size()}, grouped)) return {};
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
  return std::pow(10, power - static_cast<double>(decimals)) / 2;
}

}  // namespace results
