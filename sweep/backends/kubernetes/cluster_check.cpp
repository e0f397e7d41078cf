#include "sweep/backends/kubernetes/cluster_check.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "remote/text.h"
#include "sweep/backends/kubernetes/cluster_view.h"
#include "sweep/backends/kubernetes/objects.h"
#include "sweep/backends/kubernetes/pod_status.h"
#include "sweep/backends/kubernetes/quota.h"
#include "sweep/backends/kubernetes/rights.h"
#include "sweep/backends/kubernetes/settings.h"
#include "sweep/cli/errors.h"
#include "sweep/loader/keys/table.h"
#include "sweep/plan/gpu_count.h"
#include "sweep/plan/grid.h"

namespace sweep {
namespace {

class ClusterCheck {
 public:
  ClusterCheck(const BackendCall& call, Findings& findings, CheckDepth depth)
      : call_(call),
        experiment_(call.experiment),
        findings_(findings),
        is_whole_(depth == CheckDepth::whole),
        kubectl_(kubectl_for(experiment_)) {}

  CheckReport run() {
    if (kubectl_.space.empty()) kubectl_.space = usual_namespace();
    rights_ = check_rights(kubectl_, findings_);
    if (!rights_.suffice) return {};
    if (is_whole_ || hosts_decide_gpu_count(experiment_)) nodes_ = list_nodes(experiment_);
    if (is_whole_ && rights_.lists_quotas)
      quotas_ = parse_answer(kubectl_.ask({"get", "resourcequotas", "--output=json"}));

    CheckReport report{.gpus_per_node = usual_gpus(), .remark = what_was_not_checked()};
    auto& accepted = report.requests.emplace();
    std::set<std::string> asked;
    for (const auto& trial : expand_grid(experiment_, report.gpus_per_node)) {
      const auto pods = describe_pods(experiment_, trial);
      if (!asked.insert(pods).second) continue;
      if (try_trial(trial, pods))
        accepted.push_back(fmt::format("{}: accepted in the namespace {}", pods, kubectl_.space));
      if (!is_whole_) break;
    }
    return report;
  }

 private:
  // kubectl takes it from its context, or from the pod that it runs in.
  std::string usual_namespace() const {
    return remote::trimmed(
        kubectl_.ask({"create", "--filename=-", "--dry-run=client", "--validate=false",
                      "--output=jsonpath={.metadata.namespace}"},
                     R"({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "sweep"}})"));
  }

  int usual_gpus() const {
    if (!hosts_decide_gpu_count(experiment_)) return 1;
    if (!nodes_) {
      call_.observer.note(
          "each pod gets 1 GPU, since you may not list the nodes; -g asks for more");
      return 1;
    }
    int fewest = 0;
    for (const auto& node : *nodes_) {
      if (node.is_open && node.gpus > 0 && (fewest == 0 || node.gpus < fewest)) fewest = node.gpus;
    }
    return std::max(1, fewest);
  }

  std::string what_was_not_checked() const {
    std::string text = "no pod was started, so the image was not tried";
    if (!nodes_) text += "; you may not list the nodes";
    if (!rights_.lists_quotas) text += "; you may not list the quotas";
    return text;
  }

  bool try_trial(const results::Trial& trial, const std::string& pods) {
    const auto job = trial_job(experiment_, trial, call_.run_id, "sweep-" + call_.run_id);
    Findings of_quotas;
    try {
      dry_run(job);
      if (is_whole_ && rights_.creates_pods) dry_run(pod_of(job));
    } catch (const remote::KubeRefusal& error) {
      // Whether a quota is full for now or for good is told below, or by the run.
      if (!remote::mentions_any(error.what(), {"exceeded quota"})) {
        if (refusals_.insert(error.what()).second) {
          findings_.refuse(
              fmt::format("Kubernetes refuses {} ({}); change the settings under `kubernetes`",
                          pods, error.what()));
        }
        return false;
      }
    }
    check_quotas(quotas_, job, pods, of_quotas);
    for (const auto& entry : of_quotas.entries()) findings_.add(entry.level, "", entry.text);
    if (is_whole_ && nodes_) check_room(trial, pods);
    return !of_quotas.has_errors();
  }

  // The rules for pods do not refuse a Job. Pod Security at least warns of it.
  void dry_run(const KubeObject& object) const {
    const auto output =
        kubectl_.run({"create", "--filename=-", "--dry-run=server"}, object_text(object));
    remote::throw_if_kubectl_failed(output);
    for (const auto& line : remote::split(output.err, '\n')) {
      if (!line.starts_with("Warning: ")) continue;
      findings_.warn("", "Kubernetes says of the pods: " + line.substr(line.find(' ') + 1));
    }
  }

  static KubeObject pod_of(const KubeObject& job) {
    auto pod = job["spec"]["template"];
    pod.update({{"apiVersion", "v1"}, {"kind", "Pod"}});
    pod["metadata"]["name"] = job["metadata"]["name"];
    return pod;
  }

  // Only a warning, since an autoscaler may add nodes.
  void check_room(const results::Trial& trial, const std::string& pods) const {
    const int gpus = gpus_of_pod(experiment_, trial);
    const bool spreads = settings_of<KubernetesSettings>(experiment_).spread;
    int room = 0;
    for (const auto& node : *nodes_) {
      if (!node.is_open || node.gpus < gpus) continue;
      room += spreads ? 1 : gpus == 0 ? trial.num_nodes : node.gpus / gpus;
    }
    if (room >= trial.num_nodes) return;
    findings_.warn("", fmt::format("even when idle, the nodes have room for only {} of {}; ask for "
                                   "less, or change `node_selector` under `kubernetes`",
                                   room, pods));
  }

  const BackendCall& call_;
  const Experiment& experiment_;
  Findings& findings_;
  bool is_whole_;
  remote::Kubectl kubectl_;
  KubeRights rights_;
  std::optional<std::vector<ClusterNode>> nodes_;
  KubeObject quotas_;
  std::set<std::string> refusals_;
};

}  // namespace

CheckReport check_cluster(const BackendCall& call, Findings& findings, CheckDepth depth) {
  const auto cannot_ask = [](const std::exception& error) {
    return UsageError(fmt::format(
        "cannot ask Kubernetes ({}); see that `kubectl get pods` works, or pass --no-kubernetes",
        error.what()));
  };
  try {
    return ClusterCheck(call, findings, depth).run();
  } catch (const remote::ConnectionError& error) {
    throw cannot_ask(error);
  } catch (const remote::KubeRefusal& error) {
    throw cannot_ask(error);
  }
}

}  // namespace sweep
