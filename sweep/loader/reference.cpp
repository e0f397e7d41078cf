#include "sweep/loader/reference.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "sweep/experiment/embedded.h"
#include "sweep/loader/keys/values.h"

namespace sweep {
namespace {

using Schema = nlohmann::ordered_json;

// Every key may also be spelled with hyphens.
void allow_hyphens(Schema& schema) {
  if (!schema.is_structured()) return;
  for (auto& part : schema) allow_hyphens(part);
  if (!schema.contains("properties")) return;
  const Schema properties = schema["properties"];
  for (const auto& property : properties.items()) {
    auto name = property.key();
    std::ranges::replace(name, '_', '-');
    if (name != property.key())
      schema["patternProperties"][fmt::format("^{}$", name)] = property.value();
  }
}

bool takes_list(const Schema& shape, const Schema& definitions) {
  if (!shape.is_object()) return false;
  if (shape.contains("$ref")) {
    const auto path = shape["$ref"].get<std::string>();
    return takes_list(definitions.at(path.substr(path.rfind('/') + 1)), definitions);
  }
  const auto each_takes_list = [&](const Schema& each) { return takes_list(each, definitions); };
  const Schema type = shape.value("type", Schema());
  const Schema alternatives = shape.value("anyOf", Schema::array());
  return std::find(type.begin(), type.end(), "array") != type.end() ||
         std::any_of(alternatives.begin(), alternatives.end(), each_takes_list);
}

// Wherever a map's value may be a list, it may be {append: LIST}.
void allow_appends(Schema& schema, const Schema& definitions) {
  if (!schema.is_structured()) return;
  for (auto& part : schema) allow_appends(part, definitions);
  const auto widen = [&](Schema& shape) {
    if (!takes_list(shape, definitions)) return;
    const Schema append{{"type", "object"},
                        {"properties", {{"append", shape}}},
                        {"required", {"append"}},
                        {"additionalProperties", false}};
    if (!shape.contains("anyOf")) shape = Schema{{"anyOf", Schema::array({shape})}};
    shape["anyOf"].push_back(append);
  };
  for (const char* group : {"properties", "patternProperties"}) {
    if (!schema.contains(group)) continue;
    for (auto& shape : schema[group]) widen(shape);
  }
  if (schema.contains("additionalProperties")) widen(schema["additionalProperties"]);
}

Schema schema_of(const Key& key) {
  static const RE2 link(R"(\[([^]]*)\]\([^)]*\))");
  auto description = key.help;
  RE2::GlobalReplace(&description, link, R"(\1)");
  Schema schema{{"description", description}};
  for (const auto& shape : key.value.shapes) {
    schema["anyOf"].push_back(shape.starts_with('{') ? Schema::parse(shape)
                                                     : Schema{{"$ref", "#/definitions/" + shape}});
  }
  schema["anyOf"].push_back({{"type", "null"}});
  return schema;
}

std::string default_of(const Key& key, bool is_a_backends) {
  if (!key.default_text.empty() || !key.value.write || is_a_backends) return key.default_text;
  const Yaml value = key.value.write({});
  return value.is_scalar() && !is_empty(value) ? "`" + value.text() + "`" : "";
}

std::string reference_row(const Key& key, bool is_a_backends) {
  std::vector<std::string> flags;
  for (const auto& flag : key.flags) {
    flags.push_back(fmt::format("`{}--{}{}{}{}`",
                                flag.letter == 0 ? "" : fmt::format("-{} ", flag.letter),
                                flag.takes == Flag::Takes::on_or_off ? "[no-]" : "", flag.name,
                                flag.value_name.empty() ? "" : " ", flag.value_name));
  }
  const char* bearing = key.bearing == Bearing::benchmark    ? "benchmark"
                        : key.bearing == Bearing::conditions ? "conditions"
                                                             : "";
  return fmt::format("| `{}` | {} | {} | {} | {} |\n", key.name, fmt::join(flags, ", "), key.help,
                     default_of(key, is_a_backends), bearing);
}

}  // namespace

std::string json_schema(const KeyTable& keys) {
  Schema schema{{"$schema", "http://json-schema.org/draft-07/schema#"},
                {"title", "sweep experiment"},
                {"type", "object"},
                {"additionalProperties", false}};
  for (const auto* key : keys.all()) schema["properties"][key->name] = schema_of(*key);
  schema["patternProperties"]["^x[_-]"] = {{"description", "Ignored; a place for anchors."}};
  schema["definitions"] = Schema::parse(embedded_files().at("shapes.json"));
  const Schema definitions = schema["definitions"];
  allow_appends(schema, definitions);
  // These stand inside lists or replace whole, so no lower layer has their lists.
  for (const char* name : {"metric", "server", "range"})
    schema["definitions"][name] = definitions[name];
  allow_hyphens(schema);
  return schema.dump(2) + "\n";
}

std::string key_reference(const KeyTable& keys) {
  std::string page(embedded_files().at("keys-introduction.md"));
  for (const auto& section : keys.sections()) {
    page += fmt::format(
        "\n## {}\n\n| key | flags | meaning | default | part of |\n|---|---|---|---|---|\n",
        section.title);
    for (const auto& key : section.keys) page += reference_row(key, section.backend != nullptr);
  }
  return page;
}

}  // namespace sweep
