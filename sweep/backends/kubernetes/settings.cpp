#include "sweep/backends/kubernetes/settings.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "sweep/backends/kubernetes/overlay.h"
#include "sweep/backends/kubernetes/refusals.h"
#include "sweep/cli/suggest.h"
#include "sweep/experiment/host_list.h"
#include "sweep/loader/keys/table.h"
#include "sweep/loader/keys/values.h"

namespace sweep {
namespace {

KubernetesSettings::Texts texts_by_name(const Yaml& settings, std::string_view key) {
  KubernetesSettings::Texts texts;
  const auto map = setting(settings, key).value_or(Yaml());
  for (const auto& [name, value] : map.entries()) {
    if (name.text().starts_with("sweep/"))
      name.fail("a run finds its objects by the names that begin with sweep/; choose another");
    texts[name.text()] = value.text();
  }
  return texts;
}

Yaml saved_by_name(const KubernetesSettings::Texts& texts) {
  SavedMap map;
  for (const auto& [name, value] : texts) map.keep(name, Yaml::string(value));
  return map.yaml();
}

const std::string& object_name(const Yaml& place, const std::string& name) {
  static const RE2 valid("[a-z0-9]([-a-z0-9.]*[a-z0-9])?");
  if (!RE2::FullMatch(name, valid)) {
    place.fail(fmt::format("{} is no name in Kubernetes; use small letters, digits and hyphens",
                           in_quotes(name)));
  }
  return name;
}

void read_kubernetes(const Yaml& node, Loading& loading) {
  const auto map = switch_or_map(
      node, {"context", "namespace", "node_selector", "nodes", "spread", "host_network",
             "gpu_resource", "max_jobs", "labels", "annotations", "pod"});
  if (!map) return;
  auto& own = edit_settings<KubernetesSettings>(loading.experiment);
  if (const auto value = setting(*map, "context")) own.context = value->text();
  if (const auto value = setting(*map, "namespace")) own.space = object_name(*value, value->text());
  own.node_selector = texts_by_name(*map, "node_selector");
  for (const auto& item : setting(*map, "nodes").value_or(Yaml()).items()) {
    for (const auto& name : read_at(item, expand_hosts)) {
      if (std::ranges::count(own.nodes, name) == 0) own.nodes.push_back(object_name(item, name));
    }
  }
  if (const auto value = setting(*map, "spread")) own.spread = value->boolean();
  if (const auto value = setting(*map, "host_network")) own.host_network = value->boolean();
  if (const auto value = setting(*map, "gpu_resource")) {
    own.gpu_resource = value->text();
    if (own.gpu_resource.find('/') == std::string::npos)
      value->fail("a device's resource has a domain; write it as in nvidia.com/gpu");
  }
  if (const auto value = setting(*map, "max_jobs")) own.max_jobs = value->integer(1, 1000);
  own.labels = texts_by_name(*map, "labels");
  own.annotations = texts_by_name(*map, "annotations");
  own.pod = setting(*map, "pod").value_or(Yaml());
  check_overlay(own.pod);
}

Yaml write_kubernetes(const Experiment& experiment) {
  const auto own = settings_of<KubernetesSettings>(experiment);
  SavedMap map;
  map.text("context", own.context).text("namespace", own.space);
  map.add("node_selector", saved_by_name(own.node_selector)).add("nodes", saved_texts(own.nodes));
  map.add("spread", saved_plain(own.spread)).add("host_network", saved_plain(own.host_network));
  map.text("gpu_resource", own.gpu_resource).add("max_jobs", saved_plain(own.max_jobs));
  map.add("labels", saved_by_name(own.labels)).add("annotations", saved_by_name(own.annotations));
  return map.add("pod", own.pod).yaml();
}

constexpr const char* kubernetes_shape =
    R"({"type": "object", "additionalProperties": false, "properties": {
    "context": {"type": ["string", "number", "null"]},
    "namespace": {"type": ["string", "number", "null"]},
    "node_selector": {"type": ["object", "null"]},
    "nodes": {"$ref": "#/definitions/texts"},
    "spread": {"$ref": "#/definitions/switch"},
    "host_network": {"$ref": "#/definitions/switch"},
    "gpu_resource": {"type": ["string", "null"]},
    "max_jobs": {"type": ["integer", "null"], "minimum": 1, "maximum": 1000},
    "labels": {"type": ["object", "null"]},
    "annotations": {"type": ["object", "null"]},
    "pod": {"type": ["object", "null"]}}})";

}  // namespace

Key kubernetes_key() {
  return {.name = "kubernetes",
          .help =
              "Runs each trial in pods. Write `true`, or a map with any of `context`, `namespace`, "
              "`node_selector`, `nodes`, `spread`, `host_network`, `gpu_resource`, `max_jobs`, "
              "`labels`, `annotations` and `pod`. See [kubernetes.md](kubernetes.md).",
          .default_text = "`off`",
          .flags = {{"kubernetes", 0, Flag::Takes::on_or_off, "",
                     "run in pods, through kubectl, instead of over SSH"}},
          .value = {{"switch", "off", kubernetes_shape}, read_kubernetes, write_kubernetes},
          .bearing = Bearing::conditions,
          .selects = Key::Selects::by_being_on,
          .check = refuse_what_pods_cannot_do};
}

remote::Kubectl kubectl_for(const Experiment& experiment) {
  const auto own = settings_of<KubernetesSettings>(experiment);
  return {own.context, own.space};
}

}  // namespace sweep
