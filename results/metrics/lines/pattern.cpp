#include "results/metrics/lines/pattern.h"

#include <fmt/format.h>
#include <re2/filtered_re2.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <numeric>
#include <stdexcept>

namespace results {
namespace {

constexpr int max_pattern_groups = 15;

constexpr std::string_view number_macro = "%{NUMBER}";

std::string with_number_groups(std::string text) {
  boost::replace_all(text, number_macro, number_pattern());
  return text;
}

// For each group that a %{NUMBER} became, the sides on which the pattern says nothing definite.
std::map<int, OpenSides> open_sides_of_numbers(const std::string& text) {
  static const RE2 opens_group(R"(\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]|(\((?:\?P?<|[^?]|$)))",
                               RE2::Latin1);
  const std::string blanks = R"((?:(?: |\\[sbDW])[*+?]*)*)";
  static const RE2 open_before(R"((?:^|\||\(\?:|(?:[^\\]|^)\.[*+]\??))" + blanks + "$",
                               RE2::Latin1);
  static const RE2 open_after("^" + blanks + R"((?:$|\||\)|\.[*+]|\(\?:.*\)[?*]$))", RE2::Latin1);
  std::map<int, OpenSides> sides;
  for (auto at = text.find(number_macro); at != std::string::npos;
       at = text.find(number_macro, at + 1)) {
    const std::string before = with_number_groups(text.substr(0, at));
    int group = 1;
    re2::StringPiece rest(before);
    for (re2::StringPiece opening; RE2::FindAndConsume(&rest, opens_group, &opening);) {
      if (opening.data() == nullptr) continue;
      ++group;
      if (opening.size() == 2) rest = {rest.data() - 1, rest.size() + 1};  // it may open another
    }
    sides[group] = {RE2::PartialMatch(before, open_before),
                    RE2::PartialMatch(text.substr(at + number_macro.size()), open_after)};
  }
  return sides;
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

}  // namespace

Pattern::Pattern(const std::string& text, const std::string& key_group)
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
    } else if (name->second == key_group) {
      key_group_ = group;
    } else {
      named_groups.push_back(group);
    }
  }
  if (value_groups_.empty()) value_groups_ = named_groups;
  open_sides_ = open_sides_of_numbers(text);
  if (open_sides_.size() == 1 && value_groups_.size() == 1) {
    const auto ambiguous = boost::replace_all_copy(text, number_macro, ambiguous_number_pattern());
    ambiguous_ = std::make_shared<const RE2>(ambiguous, pattern_options());
  }
}

bool Pattern::mentions(std::string_view text) const {
  return regex_->pattern().find(text) != std::string::npos;
}

bool Pattern::matches(std::string_view line) const { return RE2::PartialMatch(line, *regex_); }

void Pattern::for_each_match(std::string_view line,
                             const std::function<void(Capture)>& visit) const {
  std::array<re2::StringPiece, max_pattern_groups + 1> groups;
  const int count = regex_->NumberOfCapturingGroups() + 1;
  const auto match_from = [&](const RE2& regex, std::size_t start, RE2::Anchor anchor) {
    return regex.Match(line, start, line.size(), anchor, groups.data(), count);
  };
  const std::size_t first = line.find(prefix_);
  for (auto start = first; start < line.size(); start = line.find(prefix_, start)) {
    // A match from a known start takes RE2 one pass over the bytes instead of three.
    const bool matches =
        (!prefix_.empty() && match_from(*regex_, start, RE2::ANCHOR_START)) ||
        match_from(*regex_, start, RE2::UNANCHORED) ||
        // Passing over such a line in silence would leave only the values below 1,000.
        (start == first && ambiguous_ && match_from(*ambiguous_, start, RE2::UNANCHORED));
    if (!matches) return;
    Capture capture;
    const auto value = std::ranges::find_if(
        value_groups_, [&](int group) { return groups.at(group).data() != nullptr; });
    if (value != value_groups_.end()) {
      capture.value = groups.at(*value);
      if (const auto sides = open_sides_.find(*value); sides != open_sides_.end())
        capture.value = whole_number_around(line, *capture.value, sides->second);
    }
    if (unit_group_ != 0) capture.unit = groups.at(unit_group_);
    if (key_group_ != 0) capture.key = groups.at(key_group_);
    visit(capture);
    const auto end = static_cast<std::size_t>(groups[0].data() - line.data()) + groups[0].size();
    start = std::max(end, start + 1);
  }
}

std::optional<double> Pattern::product_of_groups(std::string_view line) const {
  std::array<re2::StringPiece, max_pattern_groups + 1> groups;
  if (!regex_->Match(line, 0, line.size(), RE2::UNANCHORED, groups.data(),
                     regex_->NumberOfCapturingGroups() + 1))
    return {};
  double product = 1;
  for (const int group : value_groups_)
    product *= parse_printed_number(groups.at(group)).value_or(1);
  return product;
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

}  // namespace results
