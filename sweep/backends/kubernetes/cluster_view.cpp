#include "sweep/backends/kubernetes/cluster_view.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "remote/kubernetes/quantity.h"
#include "remote/text.h"
#include "sweep/backends/kubernetes/labels.h"
#include "sweep/backends/kubernetes/pod_status.h"
#include "sweep/backends/kubernetes/settings.h"
#include "sweep/loader/keys/table.h"

namespace sweep {
namespace {

// Clusters with GPUs usually add the toleration for those to each pod that asks for some.
bool is_tolerated(const KubeObject& taint, const KubernetesSettings& settings) {
  const auto key = text_at(taint, "/key");
  if (text_at(taint, "/effect") == "PreferNoSchedule" || key == settings.gpu_resource) return true;
  const auto overlay = overlay_as_json(settings.pod);
  const auto& tolerations = value_at(overlay, "/tolerations");
  return std::any_of(tolerations.begin(), tolerations.end(), [&](const KubeObject& toleration) {
    return text_at(toleration, "/key").empty() || text_at(toleration, "/key") == key;
  });
}

ClusterNode read_cluster_node(const KubeObject& node, const KubernetesSettings& settings) {
  const auto& has = value_at(node, "/status/allocatable");
  const auto gpus = has.is_object() ? has.value(settings.gpu_resource, "0") : "0";
  const auto& taints = value_at(node, "/spec/taints");
  const auto is_harmless = [&](const KubeObject& taint) { return is_tolerated(taint, settings); };
  const auto is_passing = [](const KubeObject& taint) {
    return text_at(taint, "/key").starts_with("node.");
  };
  return {text_at(node, "/metadata/name"),
          static_cast<int>(remote::parse_quantity(gpus).value_or(0)),
          std::all_of(taints.begin(), taints.end(), is_harmless),
          std::any_of(taints.begin(), taints.end(), is_passing)};
}

void delete_named(const remote::Kubectl& kubectl, remote::Kubectl::Words words,
                  const std::vector<std::string>& names) {
  if (names.empty()) return;
  words.insert(words.end(), {"--ignore-not-found", "--wait=false"});
  words.insert(words.end(), names.begin(), names.end());
  kubectl.ask(words, "y\n");  // a kuberc may make it ask
}

}  // namespace

std::optional<std::vector<ClusterNode>> list_nodes(const Experiment& experiment,
                                                   const std::stop_token& stop) {
  const auto settings = settings_of<KubernetesSettings>(experiment);
  std::vector<std::string> labels;
  for (const auto& [name, value] : settings.node_selector)
    labels.push_back(fmt::format("{}={}", name, value));
  KubeObject list;
  try {
    list =
        parse_answer(kubectl_for(experiment)
                         .ask({"get", "nodes", fmt::format("--selector={}", fmt::join(labels, ",")),
                               "--output=json"},
                              {}, stop));
  } catch (const remote::KubeRefusal&) {
    return std::nullopt;
  }
  std::vector<ClusterNode> nodes;
  for (const auto& item : value_at(list, "/items")) {
    auto node = read_cluster_node(item, settings);
    if (settings.nodes.empty() || std::ranges::count(settings.nodes, node.name) > 0)
      nodes.push_back(std::move(node));
  }
  return nodes;
}

KubeObject events_about(const remote::Kubectl& kubectl, const std::string& name,
                        const std::stop_token& stop) {
  try {
    return parse_answer(kubectl.ask(
        {"get", "events", "--field-selector=involvedObject.name=" + name, "--output=json"}, {},
        stop));
  } catch (const remote::KubeRefusal&) {
    return nullptr;
  }
}

KubeObject find_job(const remote::Kubectl& kubectl, const std::string& name,
                    const std::stop_token& stop) {
  const auto text =
      kubectl.ask({"get", "job", name, "--ignore-not-found", "--output=json"}, {}, stop);
  return text.empty() ? KubeObject() : parse_answer(text);
}

KubeObject patch_job(const remote::Kubectl& kubectl, const std::string& name,
                     const KubeObject& patch, const std::stop_token& stop) {
  try {
    return parse_answer(kubectl.ask(
        {"patch", "job", name, "--type=merge", "--patch=" + patch.dump(), "--output=json"}, {},
        stop));
  } catch (const remote::KubeRefusal& error) {
    if (!remote::mentions_any(error.what(), {"(NotFound)"})) throw;
    return nullptr;
  }
}

RunObjects list_run_objects(const remote::Kubectl& kubectl, const std::string& run_id) {
  const auto list =
      parse_answer(kubectl.ask({"get", "jobs,pods", selector_of_run(run_id), "--output=json"}));
  RunObjects objects;
  for (const auto& item : value_at(list, "/items"))
    (text_at(item, "/kind") == "Job" ? objects.jobs : objects.pods).push_back(item);
  return objects;
}

void delete_jobs(const remote::Kubectl& kubectl, const std::vector<std::string>& names) {
  delete_named(kubectl, {"delete", "jobs"}, names);
}

void delete_run_objects(const remote::Kubectl& kubectl, const std::string& run_id) {
  delete_named(kubectl, {"delete", "jobs,pods"}, {selector_of_run(run_id)});
}

void delete_pods_at_once(const remote::Kubectl& kubectl, const std::vector<std::string>& names) {
  delete_named(kubectl, {"delete", "pods", "--force", "--grace-period=0"}, names);
}

}  // namespace sweep
