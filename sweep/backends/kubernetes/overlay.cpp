#include "sweep/backends/kubernetes/overlay.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "results/secrets.h"
#include "sweep/backends/kubernetes/labels.h"
#include "sweep/experiment/yaml/as_json.h"

namespace sweep {
namespace {

// Kubernetes wants text in these fields, and in all that lies below them.
bool is_field_of_texts(const std::string& key) {
  static const std::set<std::string> fields{
      "name",        "value",   "values",    "args",       "command",  "nodeSelector",
      "matchLabels", "subPath", "claimName", "secretName", "nodeName", "volumeAttributes"};
  return fields.contains(key);
}

KubeObject scalar_as_json(const Yaml& node) {
  static const RE2 yes("(?i)true|yes|on");
  static const RE2 no("(?i)false|no|off");
  const auto& text = node.text();
  if (RE2::FullMatch(text, yes)) return true;
  if (RE2::FullMatch(text, no)) return false;
  // As in a volume's `defaultMode: 0644`.
  if (text.size() > 1 && text.size() < 6 && text.starts_with('0') &&
      text.find_first_not_of("01234567") == std::string::npos) {
    return std::stoi(text, nullptr, 8);
  }
  auto value = KubeObject::parse(text, nullptr, false);
  return value.is_number() ? value : KubeObject(text);
}

bool means_main_container(const Yaml& container) {
  const auto name = container.find("name");
  if (name && name->text().starts_with(role_container_prefix)) return false;
  return !name || name->text() == main_container || !container.find("image");
}

// It would also be in the plan and in the reports.
void refuse_plain_secrets(const Yaml& container) {
  for (const auto& variable : container.find("env").value_or(Yaml()).items()) {
    const auto name = variable.find("name");
    const auto value = variable.find("value");
    if (!name || !value || value->is_null() || value->text().find("$(") != std::string::npos)
      continue;
    if (!results::is_secret_setting(name->text(), value->text())) continue;
    name->fail(
        fmt::format("{} looks like a secret, which all who may list the pods could read; give it "
                    "in the experiment's `env`, or here by `valueFrom`",
                    name->text()));
  }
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
    if (value.is_list() && (name == "containers" || name == "initContainers")) {
      for (const auto& container : value.items()) refuse_plain_secrets(container);
    }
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
  auto json = yaml_as_json(pod, {is_field_of_texts, scalar_as_json});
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
