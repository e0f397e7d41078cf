#include "sweep/backends/kubernetes/settings.h"

#include <algorithm>

#include "sweep/backends/interface/settings_map.h"
#include "sweep/backends/kubernetes/overlay.h"
#include "sweep/backends/kubernetes/refusals.h"
#include "sweep/experiment/host_list.h"

namespace sweep {
namespace {

std::string label_name(const Yaml& name) {
  if (name.text().starts_with("sweep/"))
    name.fail("a run finds its objects by the names that begin with sweep/; choose another");
  return name.text();
}

std::string device_resource(const Yaml& node) {
  if (node.text().find('/') == std::string::npos)
    node.fail("a device's resource has a domain; write it as in nvidia.com/gpu");
  return node.text();
}

MapFields kubernetes_fields(KubernetesSettings& own) {
  const auto object_name =
      text_matching("[a-z0-9]([-a-z0-9.]*[a-z0-9])?",
                    "no name in Kubernetes; use small letters, digits and hyphens");
  const auto add_nodes = [&own, object_name](const Yaml& item) {
    for (const auto& name : read_at(item, expand_hosts)) {
      if (std::ranges::count(own.nodes, name) == 0)
        own.nodes.push_back(object_name(Yaml::string(name, item.origin())));
    }
  };
  return {text_field("context", own.context, &Yaml::text, string_or_number_shape),
          text_field("namespace", own.space, object_name, string_or_number_shape),
          texts_by_name_field("node_selector", own.node_selector, label_name),
          texts_field("nodes", own.nodes, add_nodes),
          switch_field("spread", own.spread),
          switch_field("host_network", own.host_network),
          text_field("gpu_resource", own.gpu_resource, device_resource),
          count_field("max_jobs", own.max_jobs, 1000),
          texts_by_name_field("labels", own.labels, label_name),
          texts_by_name_field("annotations", own.annotations, label_name),
          yaml_field("pod", own.pod, check_overlay)};
}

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
          .value = settings_map_value(kubernetes_fields),
          .bearing = Bearing::conditions,
          .selects = Key::Selects::by_being_on,
          .check = refuse_what_pods_cannot_do};
}

remote::Kubectl kubectl_for(const Experiment& experiment) {
  const auto own = settings_of<KubernetesSettings>(experiment);
  return {own.context, own.space};
}

}  // namespace sweep
