#include <yaml-cpp/emitter.h>

#include <algorithm>
#include <cctype>
#include <string_view>

#include "sweep/experiment/yaml/yaml.h"

namespace sweep {
namespace {

// The emitter would leave more unquoted than our reader takes back as it was, such as `<<`.
void emit_scalar(YAML::Emitter& out, const std::string& text, bool may_be_plain) {
  const auto is_plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           std::string_view("_-+./").find(c) != std::string_view::npos;
  };
  if (!may_be_plain || !std::ranges::all_of(text, is_plain)) out << YAML::DoubleQuoted;
  out << text;
}

void emit_yaml(YAML::Emitter& out, const Yaml& node) {
  if (node.is_null()) {
    out << YAML::Null;
  } else if (node.is_scalar()) {
    emit_scalar(out, node.text(), node.is_plain());
  } else if (node.is_list()) {
    const std::vector<Yaml> items = node.items();
    out << (std::ranges::any_of(items, &Yaml::is_map) ? YAML::Block : YAML::Flow) << YAML::BeginSeq;
    for (const Yaml& item : items) emit_yaml(out, item);
    out << YAML::EndSeq;
  } else {
    out << (node.entries().empty() ? YAML::Flow : YAML::Block) << YAML::BeginMap;
    for (const auto& [key, value] : node.entries()) {
      emit_scalar(out, key.text(), true);
      emit_yaml(out, value);
    }
    out << YAML::EndMap;
  }
}

}  // namespace

std::string write_yaml(const Yaml& document) {
  YAML::Emitter out;
  out.SetNullFormat(YAML::LowerNull);
  emit_yaml(out, document);
  return std::string(out.c_str()) + '\n';
}

}  // namespace sweep
