#include "results/units.h"

#include <re2/re2.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <map>

namespace results {
namespace {

std::optional<double> seconds_in(std::string_view unit) {
  static const std::map<std::string, double> seconds = [] {
    std::map<std::string, double> all;
    const auto add = [&](double value, std::initializer_list<const char*> spellings) {
      for (const char* spelling : spellings) all[spelling] = value;
    };
    add(1e-9, {"ns", "nsec", "nanoseconds"});
    add(1e-6, {"us", "usec", "microseconds", "µs", "μs"});
    add(1e-3, {"ms", "msec", "milliseconds"});
    add(1, {"s", "sec", "secs", "second", "seconds"});
    add(60, {"min", "mins", "minute", "minutes"});
    add(3600, {"h", "hr", "hrs", "hour", "hours"});
    add(86400, {"day", "days"});
    return all;
  }();
  const auto found = seconds.find(boost::to_lower_copy(std::string(unit)));
  return found == seconds.end() ? std::nullopt : std::optional(found->second);
}

// The parts above and below a unit's first slash.
std::pair<std::string, std::string> halves_of_unit(std::string_view unit) {
  const std::size_t slash = unit.find('/');
  if (slash == std::string_view::npos) return {std::string(unit), ""};
  return {std::string(unit.substr(0, slash)), std::string(unit.substr(slash + 1))};
}

double prefix_factor(std::string_view prefix) {
  static const std::map<std::string_view, double> factors = {
      {"", 1},     {"k", 1e3},     {"K", 1e3},     {"M", 1e6},     {"G", 1e9},    {"T", 1e12},
      {"P", 1e15}, {"Ki", 0x1p10}, {"Mi", 0x1p20}, {"Gi", 0x1p30}, {"Ti", 0x1p40}};
  return factors.contains(prefix) ? factors.at(prefix) : 1;
}

// Does what unit_factor() does, for units without a slash.
std::optional<double> plain_unit_factor(const std::string& from, const std::string& to) {
  if (from == to) return 1;
  if (seconds_in(from) && seconds_in(to)) return *seconds_in(from) / *seconds_in(to);
  for (const char* kind : {"images", "examples", "sequences"})
    if (from == kind && to == "samples") return 1;

  const auto without_prefix = [](const std::string& unit) {
    static const RE2 prefixed(R"(([kKMGTP]i?)?(B|b(?:it)?|FLOPS?|it|samples|tokens|images))");
    std::string prefix;
    std::string base = unit;
    RE2::FullMatch(unit, prefixed, &prefix, &base);
    const double factor = prefix_factor(prefix);
    return base == "b" || base == "bit" ? std::pair(std::string("B"), factor / 8)
                                        : std::pair(base, factor);
  };
  const auto [from_base, from_factor] = without_prefix(from);
  const auto [to_base, to_factor] = without_prefix(to);
  return from_base == to_base ? std::optional(from_factor / to_factor) : std::nullopt;
}

}  // namespace

bool is_unit_of_time(std::string_view unit) {
  static const RE2 first_word(R"(\s*([^\s/]+)(?:\s*/.*|\s+per\s.*|\s*))");
  std::string word;
  return RE2::FullMatch(unit, first_word, &word) && seconds_in(word) && !is_unit_of_rate(unit);
}

bool is_unit_of_rate(std::string_view unit) {
  static const RE2 rate(
      R"((?i)(?:/|\bper )\s*(?:s|sec|second|min|minute|h|hr|hour|day)\b|^[a-z]*flops$|^[a-z]{1,3}ps$|^[kmg]?hz$)");
  return RE2::PartialMatch(unit, rate);
}

std::string usual_unit(const std::string& unit) {
  const auto [above, below] = halves_of_unit(unit);
  if (seconds_in(below) != 1) return unit;
  static const std::map<std::string, std::string> spellings = {
      {"img", "images"},         {"imgs", "images"},    {"image", "images"},
      {"example", "examples"},   {"sample", "samples"}, {"word", "words"},
      {"token", "tokens"},       {"tok", "tokens"},     {"seq", "sequences"},
      {"sequence", "sequences"}, {"seqs", "sequences"}};
  const auto known = spellings.find(above);
  return (known == spellings.end() ? above : known->second) + "/s";
}

std::optional<std::string> inverse_unit(const std::string& unit) {
  const auto [above, below] = halves_of_unit(unit);
  if (below.empty() || seconds_in(above).has_value() == seconds_in(below).has_value()) return {};
  return usual_unit(below + "/" + above);
}

std::optional<double> unit_factor(const std::string& from, const std::string& to) {
  if (from == to || to.empty()) return 1;
  const auto [from_above, from_below] = halves_of_unit(usual_unit(from));
  const auto [to_above, to_below] = halves_of_unit(usual_unit(to));
  const auto above = plain_unit_factor(from_above, to_above);
  // A time is that of one step whether or not its unit says so.
  const bool is_time = seconds_in(from_above) && (from_below.empty() || to_below.empty());
  const auto below = is_time ? 1 : plain_unit_factor(from_below, to_below);
  return above && below ? std::optional(*above / *below) : std::nullopt;
}

}  // namespace results
