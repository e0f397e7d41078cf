#include "sweep/loader/readers/axis_values.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "results/parameters.h"
#include "sweep/cli/suggest.h"

namespace sweep {
namespace {

constexpr std::size_t max_fields_of_map = 256;

results::Parameter read_single_value(const std::string& name, const Yaml& node) {
  if (node.is_null()) return {.name = name, .text = "null", .is_null = true};
  return {.name = name,
          .text = node.text(),
          .is_number = node.is_plain() && results::finite_number(node.text()),
          .is_switch = node.is_plain() && results::switch_in(node.text()).has_value()};
}

// The fields of a map within the map get names with a further dot.
void read_fields(const std::string& prefix, const Yaml& map, results::Parameters& fields) {
  static const RE2 valid(R"([A-Za-z_]\w{0,63}(\.[A-Za-z_]\w{0,63})*)");
  if (map.entries().empty()) map.fail("the map is empty; give it fields, or write null");
  for (const auto& [key, node] : map.entries()) {
    const std::string field = with_underscores(key.text());
    if (!RE2::FullMatch(field, valid)) {
      const bool lacks_space = field.find_first_of(":=") != std::string::npos;
      key.fail(fmt::format("bad field name {}; {}", in_quotes(key.text()),
                           lacks_space ? "write `key: value`, with a space"
                                       : "use up to 64 letters, digits and _, and start with a "
                                         "letter (quote the whole value if it is meant as text)"));
    }
    const std::string name = fmt::format("{}.{}", prefix, field);
    if (node.is_map()) {
      read_fields(name, node, fields);
      continue;
    }
    if (results::find_parameter(fields, name) != nullptr)
      key.fail(fmt::format("the field {} is given twice; keep one", in_quotes(field)));
    if (fields.size() == max_fields_of_map)
      key.fail(fmt::format("that is more than the limit of {} fields", max_fields_of_map));
    fields.push_back(read_single_value(name, node));
  }
}

// For each opening bracket, the place of the one that closes it.
std::map<std::size_t, std::size_t> bracket_pairs(std::string_view text) {
  constexpr std::string_view opening = "[{(";
  constexpr std::string_view closing = "]})";
  std::map<std::size_t, std::size_t> pairs;
  std::vector<std::size_t> open;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (opening.find(text[at]) != std::string_view::npos) {
      open.push_back(at);
    } else if (!open.empty() && closing[opening.find(text[open.back()])] == text[at]) {
      pairs[open.back()] = at;
      open.pop_back();
    }
  }
  return pairs;
}

// At the commas outside brackets; `\,` is a comma within a value.
std::vector<std::string> split_set_values(std::string_view text) {
  const auto pairs = bracket_pairs(text);
  std::vector<std::string> values{""};
  std::size_t bracketed_until = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (pairs.contains(at)) bracketed_until = std::max(bracketed_until, pairs.at(at));
    if (text[at] == ',' && at >= bracketed_until) {
      values.emplace_back();
      continue;
    }
    if (text.substr(at, 2) == "\\,") ++at;
    values.back() += text[at];
  }
  return values;
}

}  // namespace

bool is_range_or_search(const Yaml& axis) { return axis.is_map() && !axis.find("name"); }

results::Parameter read_axis_value(const std::string& axis, const Yaml& node) {
  if (!node.is_map()) return read_single_value(axis, node);
  results::Parameter value{.name = axis};
  read_fields(axis, node, value.fields);
  if (const auto* name = results::find_parameter(value.fields, axis + ".name")) {
    if (name->is_null || name->text.empty())
      node.fail("this map's `name` is empty; give the text that tables are to show");
    value.text = name->text;
    value.is_number = name->is_number;
  }
  // The order of a map's keys means nothing, so it must change neither a text nor an id.
  std::ranges::sort(value.fields, {}, &results::Parameter::name);
  if (!value.text.empty()) return value;
  for (const auto& field : value.fields) {
    value.text += fmt::format("{}{}={}", value.text.empty() ? "" : " ",
                              field.name.substr(axis.size() + 1), field.text);
  }
  return value;
}

Yaml saved_axis_value(const results::Parameter& value) {
  if (value.is_null) return {};
  if (value.fields.empty())
    return value.is_number || value.is_switch ? Yaml::plain(value.text) : Yaml::string(value.text);
  return Yaml::map(results::mapped(value.fields, [&](const results::Parameter& field) {
    return Yaml::Entry(field.name.substr(value.name.size() + 1), saved_axis_value(field));
  }));
}

std::string axis_value_text(const Yaml& node) { return read_axis_value("", node).text; }

std::vector<Yaml> values_from_set_flag(const Yaml& flag, std::string_view text,
                                       const Yaml& in_file) {
  std::map<std::string, Yaml> listed;
  if (!is_range_or_search(in_file)) {
    for (const auto& item : in_file.items()) {
      if (!item.is_list()) listed.emplace(axis_value_text(item), item);
    }
  }
  const auto count_listed = [&](auto is_of_kind) {
    return std::ranges::count_if(listed, [&](auto& each) { return (each.second.*is_of_kind)(); });
  };
  const bool has_maps = count_listed(&Yaml::is_map) > 0;
  const bool has_texts = count_listed(&Yaml::is_scalar) > 0;

  std::vector<Yaml> values;
  for (const auto& word : split_set_values(text)) {
    const auto found = listed.find(word);
    // In quotes, these words are no null and no switch.
    const bool is_text_in_file = found != listed.end() && found->second.is_scalar() &&
                                 !found->second.is_plain() &&
                                 (word == "null" || results::switch_in(word).has_value());
    if (is_text_in_file) {
      values.push_back(Yaml::string(word, flag.origin()));
    } else if (found != listed.end() && found->second.is_map()) {
      values.push_back(Yaml::map(found->second.entries(), flag.origin()));
    } else if (word == "null") {
      values.push_back(Yaml::null(flag.origin()));
    } else if (has_maps && word.starts_with('{')) {
      values.push_back(Yaml::map(parse_yaml(word, flag.place()).entries(), flag.origin()));
    } else if (has_maps && !has_texts) {
      const auto names = results::mapped(listed, [](auto& each) { return each.first; });
      flag.fail(fmt::format("the file has no map named {}{}; write a new one as {{name: {}, ...}}",
                            in_quotes(word), suggest_choice(word, names), word));
    } else {
      values.push_back(Yaml::plain(word, flag.origin()));
    }
  }
  return values;
}

}  // namespace sweep
