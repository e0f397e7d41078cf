#include "sweep/backends/interface/settings_map.h"

#include <re2/re2.h>

#include "sweep/cli/suggest.h"

namespace sweep {

ReadText text_matching(const char* pattern, const std::string& problem) {
  return [=](const Yaml& node) {
    if (!RE2::FullMatch(node.text(), pattern)) node.fail(in_quotes(node.text()) + " is " + problem);
    return node.text();
  };
}

MapField text_field(const char* name, std::string& text, const ReadText& read, const char* shape) {
  return {name, shape, [&text, read](const Yaml& node) { text = read(node); },
          [&text] { return Yaml::string(text); }};
}

MapField texts_field(const char* name, std::vector<std::string>& texts,
                     const std::function<void(const Yaml&)>& add_item) {
  const auto read = [add_item](const Yaml& node) {
    for (const auto& item : node.items()) add_item(item);
  };
  return {name, R"({"$ref": "#/definitions/texts"})", read, [&] { return saved_texts(texts); }};
}

MapField texts_by_name_field(const char* name, std::map<std::string, std::string>& texts,
                             const ReadText& read_name) {
  const auto read = [&texts, read_name](const Yaml& node) {
    for (const auto& [key, value] : node.entries()) {
      auto& text = texts[read_name(key)];
      text = value.text();
    }
  };
  const auto write = [&texts] {
    SavedMap map;
    for (const auto& [key, text] : texts) map.keep(key, Yaml::string(text));
    return map.yaml();
  };
  return {name, any_map_shape, read, write};
}

MapField switch_field(const char* name, bool& is_on) {
  return {name, R"({"$ref": "#/definitions/switch"})",
          [&](const Yaml& node) { is_on = node.boolean(); }, [&] { return saved_plain(is_on); }};
}

MapField count_field(const char* name, int& count, int most) {
  return {name,
          fmt::format(R"({{"type": ["integer", "null"], "minimum": 1, "maximum": {}}})", most),
          [&count, most](const Yaml& node) { count = node.integer(1, most); },
          [&count] { return saved_plain(count); }};
}

MapField yaml_field(const char* name, Yaml& map, void (*check)(const Yaml&)) {
  return {name, any_map_shape, [&map, check](const Yaml& node) { check(map = node); },
          [&map] { return map; }};
}

std::string shape_of_fields(const MapFields& fields) {
  std::string all;
  for (const auto& field : fields)
    all += fmt::format(R"({}"{}": {})", all.empty() ? "" : ", ", field.name, field.shape);
  return R"({"type": "object", "additionalProperties": false, "properties": {)" + all + "}}";
}

void read_map_fields(const Yaml& node, const MapFields& fields) {
  std::vector<std::string_view> names;
  names.reserve(fields.size());
  for (const auto& field : fields) names.push_back(field.name);
  const auto map = switch_or_map(node, names).value();
  for (const auto& field : fields) {
    if (const auto value = setting(map, field.name)) field.read(*value);
  }
}

Yaml saved_fields(const MapFields& fields) {
  SavedMap map;
  for (const auto& field : fields) map.add(field.name, field.write());
  return map.yaml();
}

}  // namespace sweep
