#include "sweep/backends/kubernetes/kubernetes_backend.h"

#include <fmt/format.h>

#include "sweep/backends/interface/nodes.h"
#include "sweep/backends/kubernetes/cluster_check.h"
#include "sweep/backends/kubernetes/cluster_view.h"
#include "sweep/backends/kubernetes/leftovers.h"
#include "sweep/backends/kubernetes/objects.h"
#include "sweep/backends/kubernetes/pod_run.h"
#include "sweep/backends/kubernetes/pod_status.h"
#include "sweep/backends/kubernetes/settings.h"
#include "sweep/backends/shell/preflight.h"
#include "sweep/backends/shell/spool_workspace.h"
#include "sweep/backends/shell/uploads.h"
#include "sweep/cli/errors.h"

namespace sweep {
namespace {

std::vector<std::string> nodes_to_study(const Experiment& experiment) {
  std::optional<std::vector<ClusterNode>> nodes;
  try {
    nodes = list_nodes(experiment);
  } catch (const remote::ConnectionError& error) {
    throw UsageError(
        fmt::format("cannot ask Kubernetes ({}); see that `kubectl get pods` works", error.what()));
  }
  if (!nodes) {
    throw UsageError(
        "you may not list the cluster's nodes; name those to compare, as in `kubernetes: {nodes: "
        "'gpu[01-08]'}`");
  }
  std::vector<std::string> names;
  for (const auto& node : *nodes) {
    if (node.is_open && (node.gpus > 0 || experiment.cpu)) names.push_back(node.name);
  }
  if (names.empty()) {
    throw UsageError(
        "no node can take these pods; see `kubectl get nodes`, and change `node_selector` or "
        "`gpu_resource`, or pass --cpu");
  }
  return names;
}

class KubernetesBackend : public Backend {
  std::string name() const override { return "Kubernetes"; }
  std::vector<Key> keys() const override { return {kubernetes_key()}; }
  Abilities abilities() const override {
    return {.chooses_nodes = true, .nodes_are_containers = true};
  }

  std::vector<Server> servers(const Loading& loading) const override {
    const auto settings = settings_of<KubernetesSettings>(loading.experiment);
    return settings.spread ? servers_named(settings.nodes) : std::vector<Server>();
  }

  std::string too_few_nodes(std::size_t count) const override {
    return fmt::format("`nodes` under `kubernetes` names {}; name more, or lower num_nodes", count);
  }

  std::vector<Node> supposed_nodes(const Experiment& experiment, int gpus) const override {
    std::vector<Node> nodes;
    for (const auto& server : experiment.servers) {
      const Node node{.name = server.name,
                      .address = server.name,
                      .gpus = gpu_numbers(gpus),
                      .containers_see_all_gpus = true};
      nodes.push_back(with_supposed_spool(node, experiment));
    }
    return nodes;
  }

  std::string request_for(const BackendCall& call, const results::Trial& trial) const override {
    return "a Job with " + describe_pods(call.experiment, trial);
  }

  bool request_as_json(const BackendCall& call, const results::Trial& trial,
                       nlohmann::ordered_json& request) const override {
    request = trial_job(call.experiment, trial, call.run_id, "sweep-run-" + trial.id);
    return true;
  }

  CheckReport check(const BackendCall& call, Findings& findings) const override {
    check_driver_side(call.experiment);
    if (const auto text = describe_left_out(upload_tree(call.experiment)); !text.empty())
      call.observer.note(text);
    return check_cluster(call, findings, CheckDepth::whole);
  }

  // kubectl's own context may change while the run lasts. In a pod it has none, and a context that
  // does not exist is for the pre-flight to tell of.
  void settle_for_new_run(Experiment& experiment) const override {
    auto& settings = edit_settings<KubernetesSettings>(experiment);
    if (!settings.context.empty() && !settings.space.empty()) return;
    const auto view = remote::Kubectl{.context = settings.context}.run(
        {"config", "view", "--minify", "--output=json"});
    const auto config = KubeObject::parse(view.out, nullptr, false);
    if (view.status != 0 || !config.is_object()) return;
    settings.context = text_at(config, "/contexts/0/name");
    if (settings.space.empty()) settings.space = text_at(config, "/contexts/0/context/namespace");
    if (settings.space.empty()) settings.space = "default";
  }

  void name_hosts(Experiment& experiment) const override {
    auto nodes = settings_of<KubernetesSettings>(experiment).nodes;
    if (nodes.empty()) nodes = nodes_to_study(experiment);
    experiment.servers = servers_named(nodes);
    experiment.servers_are_stand_ins = false;
    auto& settings = edit_settings<KubernetesSettings>(experiment);
    settings.nodes = std::move(nodes);
    settings.spread = true;
  }

  std::unique_ptr<BackendRun> start(const BackendCall& call,
                                    bool tolerates_broken_hosts) const override {
    return pod_run(call, tolerates_broken_hosts);
  }

  std::vector<WaitingRequest> waiting(const Experiment& experiment,
                                      const std::string& run_id) const override {
    return waiting_jobs(experiment, run_id);
  }

  std::set<std::string> clean(const BackendCall& call, const CleanRequest& request,
                              Findings& /*findings*/) const override {
    return remove_run_objects(call.experiment, request);
  }
};

}  // namespace

const Backend& kubernetes_backend() {
  static const KubernetesBackend backend;
  return backend;
}

}  // namespace sweep
