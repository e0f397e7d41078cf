#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "sweep/experiment/yaml/yaml.h"

namespace sweep {

// How a service wants the YAML that users write for its requests.
struct JsonTyping {
  // Tells whether this field, and all that lies below it, holds only texts.
  bool (*is_field_of_texts)(const std::string& key);
  // Gives the value of any other scalar without quotes.
  nlohmann::ordered_json (*read_plain)(const Yaml& scalar);
};

inline nlohmann::ordered_json yaml_as_json(const Yaml& node, const JsonTyping& typing,
                                           bool is_text = false) {
  if (node.is_null()) return nullptr;
  if (node.is_scalar()) {
    if (is_text || !node.is_plain()) return node.text();
    return typing.read_plain(node);
  }
  auto json = node.is_list() ? nlohmann::ordered_json::array() : nlohmann::ordered_json::object();
  if (node.is_list()) {
    for (const auto& item : node.items()) json.push_back(yaml_as_json(item, typing, is_text));
  } else {
    for (const auto& [key, value] : node.entries()) {
      json[key.text()] =
          yaml_as_json(value, typing, is_text || typing.is_field_of_texts(key.text()));
    }
  }
  return json;
}

}  // namespace sweep
