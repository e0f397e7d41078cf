#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <cmath>
#include <map>
#include <set>

#include "results/parameters.h"
#include "sweep/cli/errors.h"
#include "sweep/cli/suggest.h"
#include "sweep/experiment/yaml/yaml.h"

namespace sweep {

struct Yaml::Data {
  Kind kind = Kind::null;
  bool is_plain = false;
  Place place;
  std::string text;
  std::vector<Yaml> items;
  std::vector<Entry> entries;
};

namespace {

[[noreturn]] void fail_as_not(const Yaml& node, std::string_view expected) {
  std::string found = "no value";
  if (node.is_scalar()) found = in_quotes(node.text());
  if (node.is_list()) found = "a list";
  if (node.is_map()) found = "a map";
  node.fail(fmt::format("expected {}, but found {}", expected, found));
}

std::string lower_case_scalar(const Yaml& node) {
  return node.is_scalar() ? boost::to_lower_copy(node.text()) : "";
}

std::optional<double> seconds_in(std::string_view text) {
  static const std::map<std::string_view, double> units{
      {"ms", 0.001},  {"s", 1},        {"sec", 1},     {"second", 1},   {"seconds", 1},
      {"m", 60},      {"min", 60},     {"minute", 60}, {"minutes", 60}, {"h", 3600},
      {"hour", 3600}, {"hours", 3600}, {"d", 86400},   {"day", 86400},  {"days", 86400}};
  if (const auto bare = results::finite_number(text)) return bare;
  const auto take = [&text](std::string_view characters) {
    const auto taken = text.substr(0, text.find_first_not_of(characters));
    text.remove_prefix(std::min(text.find_first_not_of(' ', taken.size()), text.size()));
    return taken;
  };
  double total = 0;
  while (!text.empty()) {
    const auto amount = results::finite_number(take("0123456789."));
    const auto unit = units.find(take("abcdefghijklmnopqrstuvwxyz"));
    if (!amount || unit == units.end()) return std::nullopt;
    total += *amount * unit->second;
  }
  return total;
}

}  // namespace

Yaml::Place flag_place(const std::string& flag) {
  return {std::make_shared<std::string>("--" + flag)};
}

Yaml::Entry::Entry(Yaml key_node, Yaml value_node)
    : key(std::move(key_node)), value(std::move(value_node)) {}
Yaml::Entry::Entry(std::string key_text, Yaml value_node)
    : key(string(std::move(key_text), value_node.origin())), value(std::move(value_node)) {}

Yaml::Yaml() : Yaml(std::make_shared<Data>()) {}
Yaml::Yaml(std::shared_ptr<const Data> data) : data_(std::move(data)) {}

Yaml Yaml::null(Place place) {
  return Yaml(std::make_shared<Data>(Data{.place = std::move(place)}));
}

Yaml Yaml::string(std::string text, Place place) {
  return Yaml(std::make_shared<Data>(
      Data{.kind = Kind::scalar, .place = std::move(place), .text = std::move(text)}));
}

Yaml Yaml::plain(std::string text, Place place) {
  return Yaml(std::make_shared<Data>(Data{
      .kind = Kind::scalar, .is_plain = true, .place = std::move(place), .text = std::move(text)}));
}

Yaml Yaml::list(std::vector<Yaml> items, Place place) {
  return Yaml(std::make_shared<Data>(
      Data{.kind = Kind::list, .place = std::move(place), .items = std::move(items)}));
}

Yaml Yaml::map(std::vector<Entry> entries, Place place) {
  return Yaml(std::make_shared<Data>(
      Data{.kind = Kind::map, .place = std::move(place), .entries = std::move(entries)}));
}

Yaml::Kind Yaml::kind() const { return data_->kind; }
bool Yaml::is_plain() const { return data_->is_plain; }
const Yaml::Place& Yaml::origin() const { return data_->place; }

std::string Yaml::place() const {
  const auto& [source, line, column] = data_->place;
  if (!source) return "";
  return line == 0 ? *source : fmt::format("{}:{}:{}", *source, line, column);
}

void Yaml::fail(std::string_view problem) const {
  throw UsageError(fmt::format("{}{}{}", place(), origin().source ? ": " : "", problem));
}

std::size_t Yaml::choose(std::string_view what, std::string_view word,
                         const std::vector<std::string>& choices) const {
  const auto found = std::ranges::find(choices, word);
  if (found != choices.end()) return found - choices.begin();
  fail(fmt::format("unknown {} {}{}", what, in_quotes(word), suggest_choice(word, choices)));
}

const std::string& Yaml::text() const {
  if (is_null()) fail(R"(expected text, but found no value; write "" or "null" if you mean those)");
  if (!is_scalar()) fail_as_not(*this, "a single value (in quotes, if it starts with [ or {)");
  return data_->text;
}

bool Yaml::boolean() const {
  const std::string word = lower_case_scalar(*this);
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  fail_as_not(*this, "true or false");
}

int Yaml::integer(int min, int max) const {
  const auto value = results::finite_number(data_->text);
  if (!value || *value != std::floor(*value) || *value < min || *value > max) {
    fail_as_not(*this, fmt::format("a whole number from {} to {}", min, max));
  }
  return static_cast<int>(*value);
}

double Yaml::number() const {
  const auto value = results::finite_number(data_->text);
  if (!value) fail_as_not(*this, "a number");
  return *value;
}

std::chrono::duration<double> Yaml::duration() const {
  const auto seconds = seconds_in(lower_case_scalar(*this));
  if (!is_scalar() || !seconds) fail_as_not(*this, "a time such as 90s, 5m or 1h30m");
  if (*seconds < 0.001 || *seconds > 365 * 86400) fail_as_not(*this, "a time from 1ms to 365d");
  return std::chrono::duration<double>(*seconds);
}

std::vector<Yaml> Yaml::items() const {
  if (is_list() || is_null()) return data_->items;
  return {*this};
}

std::vector<std::string> Yaml::texts() const {
  return results::mapped(items(), [](const Yaml& item) { return item.text(); });
}

const std::vector<Yaml::Entry>& Yaml::entries() const {
  if (!is_map() && !is_null()) fail_as_not(*this, "a map of `key: value` pairs");
  return data_->entries;
}

std::optional<Yaml> Yaml::find(std::string_view key) const {
  for (const auto& entry : entries()) {
    const std::string& written = entry.key.text();
    if (written == key || with_underscores(written) == key) return entry.value;
  }
  return std::nullopt;
}

Yaml Yaml::require(std::string_view key) const {
  const auto value = find(key);
  if (!value) fail(fmt::format("the key \"{}\" is missing; add it", key));
  return *value;
}

void Yaml::allow_keys(const std::vector<std::string_view>& keys) const {
  std::set<std::string> seen;
  for (const auto& entry : entries()) {
    const std::string& written = entry.key.text();
    const std::string key = with_underscores(written);
    if (std::ranges::count(keys, key) == 0) {
      const bool lacks_space = written.find_first_of(":=") != std::string::npos;
      entry.key.fail(fmt::format("unknown key {}{}", in_quotes(written),
                                 lacks_space
                                     ? "; write `key: value`, with a space"
                                     : suggest_choice(written, {keys.begin(), keys.end()})));
    }
    if (!seen.insert(key).second) {
      entry.key.fail(fmt::format("the key {} is given twice; keep one", in_quotes(key)));
    }
  }
}

}  // namespace sweep
