#include "sweep/backends/kubernetes/overlay.h"

#include <fmt/format.h>

#include <algorithm>

#include "sweep/backends/kubernetes/labels.h"

namespace sweep {
namespace {

KubeObject scalar_as_json(const Yaml& node) {
  const auto& text = node.text();
  if (!node.is_plain()) return text;
  // As in a volume's `defaultMode: 0644`.
  if (text.size() > 1 && text.size() < 6 && text.starts_with('0') &&
      text.find_first_not_of("01234567") == std::string::npos) {
    return std::stoi(text, nullptr, 8);
  }
  auto value = KubeObject::parse(text, nullptr, false);
  return value.is_number() || value.is_boolean() ? value : KubeObject(text);
}

KubeObject yaml_as_json(const Yaml& node) {
  if (node.is_null()) return nullptr;
  if (node.is_scalar()) return scalar_as_json(node);
  auto json = node.is_list() ? KubeObject::array() : KubeObject::object();
  if (node.is_list()) {
    for (const auto& item : node.items()) json.push_back(yaml_as_json(item));
  } else {
    for (const auto& [key, value] : node.entries()) json[key.text()] = yaml_as_json(value);
  }
  return json;
}

bool means_main_container(const Yaml& container) {
  const auto name = container.find("name");
  if (name && name->text().starts_with(role_container_prefix)) return false;
  return !name || name->text() == main_container || !container.find("image");
}

void merge_overlay_list(KubeObject& base, const KubeObject& over) {
  for (const auto& item : over) {
    const char* key = item.contains("mountPath") ? "mountPath" : "name";
    const auto same = std::find_if(base.begin(), base.end(), [&](const KubeObject& earlier) {
      return item.contains(key) && earlier.contains(key) && earlier[key] == item[key];
    });
    if (same == base.end()) {
      base.push_back(item);
    } else {
      merge_overlay(*same, item);
    }
  }
}

}  // namespace

void check_overlay(const Yaml& pod) {
  for (const auto& [key, value] : pod.entries()) {
    const auto& name = key.text();
    if (name == "spec" || name == "metadata") {
      key.fail(
          "`pod` is the spec itself; write its fields here, and `labels` and `annotations` beside "
          "`pod`");
    }
    if (name == "restartPolicy") key.fail("`retries` says how often a trial is tried; remove this");
    if (name != "containers") continue;
    if (!value.is_list() || value.items().empty())
      value.fail("this is a list of containers; write it as in [{resources: {}}]");
    for (const auto& container : value.items()) {
      if (!means_main_container(container)) continue;
      for (const auto* own : {"command", "args", "image"}) {
        if (const auto found = container.find(own)) {
          found->fail(fmt::format("sweep sets the main container's {}; use the experiment's `{}`",
                                  own, own == std::string_view("image") ? "image" : "command"));
        }
      }
    }
  }
}

KubeObject overlay_as_json(const Yaml& pod) {
  if (pod.is_null()) return KubeObject::object();
  auto json = yaml_as_json(pod);
  const auto containers = pod.find("containers").value_or(Yaml()).items();
  for (std::size_t i = 0; i < containers.size(); ++i) {
    if (means_main_container(containers[i])) json["containers"][i]["name"] = main_container;
  }
  return json;
}

void merge_overlay(KubeObject& base, const KubeObject& over) {
  if (base.is_array() && over.is_array()) return merge_overlay_list(base, over);
  if (!over.is_object()) {
    base = over;
    return;
  }
  if (!base.is_object()) base = KubeObject::object();
  for (const auto& [key, value] : over.items()) {
    if (value.is_null() || (value.is_array() && value.empty())) {
      // The pod cannot do without its own items of these.
      if (key != "volumes" && key != "volumeMounts" && key != "env") base.erase(key);
    } else {
      merge_overlay(base[key], value);
    }
  }
}

}  // namespace sweep
