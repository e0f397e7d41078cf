#include "sweep/backends/kubernetes/objects.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "remote/clock.h"
#include "remote/mount.h"
#include "remote/runtime/pod.h"
#include "remote/script.h"
#include "remote/spool.h"
#include "remote/text.h"
#include "results/parameters.h"
#include "results/text.h"
#include "sweep/backends/kubernetes/labels.h"
#include "sweep/backends/kubernetes/settings.h"
#include "sweep/experiment/named_gpus.h"
#include "sweep/experiment/placeholders.h"
#include "sweep/loader/keys/table.h"
#include "sweep/plan/placement.h"
#include "sweep/plan/trial_images.h"

namespace sweep {
namespace {

KubeObject list_of_one(KubeObject item) {
  auto list = KubeObject::array();
  list.push_back(std::move(item));
  return list;
}

std::string container_of_role(const Role& role) {
  std::string name = role_container_prefix;
  for (const unsigned char c : role.name) {
    name += std::isalnum(c) != 0 ? static_cast<char>(std::tolower(c)) : '-';
  }
  return name.substr(0, name.find_last_not_of('-') + 1);
}

class PodBuilder {
 public:
  PodBuilder(const Experiment& experiment, const results::Trial& trial)
      : experiment_(experiment),
        trial_(trial),
        settings_(settings_of<KubernetesSettings>(experiment)),
        containers_(pod_containers(experiment, trial)) {}

  KubeObject build(const std::string& run_id, const std::string& job) {
    spec_ = {{"restartPolicy", "Never"},
             {"terminationGracePeriodSeconds", 5},
             {"automountServiceAccountToken", false},
             {"enableServiceLinks", false},
             {"containers", list_of_one(main_container_spec())}};
    if (!settings_.node_selector.empty()) spec_["nodeSelector"] = settings_.node_selector;
    if (settings_.host_network) {
      spec_["hostNetwork"] = true;
      spec_["dnsPolicy"] = "ClusterFirstWithHostNet";
    }
    add_volume("sweep", {{"emptyDir", KubeObject::object()}}, remote::pod_folder);
    // As large as the pod's memory, instead of 64 MB.
    add_volume("sweep-shm", {{"emptyDir", {{"medium", "Memory"}}}}, "/dev/shm");
    add_mounts();
    keep_apart(run_id, job);
    apply_overlay();
    add_backup_folder();
    pin_to(trial_.hosts.empty() ? settings_.nodes : trial_.hosts);
    return std::move(spec_);
  }

 private:
  // Kubernetes reads $$ as $, and would fill in $(NAME).
  KubeObject holder_command(const std::string& pipe) const {
    std::vector<std::string> call{"hold", remote::whole_seconds(experiment_.lease)};
    if (!pipe.empty()) call.push_back(pipe);
    std::string text;
    for (const char c : remote::script_call("kubernetes/holder.sh", call))
      text.append(c == '$' ? 2 : 1, c);
    return {"sh", "-c", text};
  }

  // CUDA images ask for every GPU of the node, and get them where nvidia is the default runtime.
  static void hide_gpus(KubeObject& container) {
    merge_overlay(container["env"],
                  list_of_one({{"name", nvidia_devices_variable}, {"value", "void"}}));
  }

  KubeObject main_container_spec() const {
    KubeObject container{
        {"name", main_container},
        {"image", containers_.front().image},
        {"imagePullPolicy", "IfNotPresent"},
        {"command", holder_command("")},
        {"env", list_of_one({{"name", "SWEEP_POD_FOLDER"}, {"value", remote::pod_folder}})}};
    if (const int gpus = gpus_of_pod(experiment_, trial_); gpus > 0) {
      container["resources"]["requests"][settings_.gpu_resource] = gpus;
      container["resources"]["limits"][settings_.gpu_resource] = gpus;
    } else {
      hide_gpus(container);
    }
    if (trial_.profiled && experiment_.profile && experiment_.profile->tool == "py-spy")
      container["securityContext"]["capabilities"]["add"] = list_of_one("SYS_PTRACE");
    return container;
  }

  void add_volume(const std::string& name, const KubeObject& source, const std::string& path,
                  bool is_read_only = false) {
    KubeObject volume{{"name", name}};
    volume.update(source);
    spec_["volumes"].push_back(std::move(volume));
    KubeObject mount{{"name", name}, {"mountPath", path}};
    if (is_read_only) mount["readOnly"] = true;
    for (auto& container : spec_["containers"]) {
      auto& mounts = container["volumeMounts"];
      merge_overlay(mounts, list_of_one(mount));
    }
  }

  void add_mounts() {
    const auto builtins = results::builtin_parameters(trial_);
    const PlaceholderValues values = [&](std::string_view name) -> std::optional<PlaceholderValue> {
      for (const auto* parameters : {&trial_.parameters, &trial_.derived, &builtins}) {
        if (const auto* found = results::find_parameter(*parameters, name)) return *found;
      }
      return name == "trial_id" ? std::optional(trial_.id) : std::nullopt;
    };
    int number = 0;
    for (const auto& mount : experiment_.mounts) {
      auto parts = remote::split(expand_in_text(mount, values), ':');
      parts.resize(3);
      add_volume(fmt::format("sweep-mount-{}", ++number), {{"hostPath", {{"path", parts[0]}}}},
                 parts[1], std::ranges::count(remote::split(parts[2], ','), "ro") > 0);
    }
  }

  // Copies in the container would go with the pod.
  void add_backup_folder() {
    const auto& folder = experiment_.checkpoints.backup_dir;
    if (!folder.starts_with('/')) return;
    for (const auto& mount : spec_["containers"][0]["volumeMounts"]) {
      if ((folder + "/").starts_with(remote::mount_target(":" + mount.value("mountPath", ""))))
        return;
    }
    add_volume("sweep-backup", {{"hostPath", {{"path", folder}, {"type", "DirectoryOrCreate"}}}},
               folder);
  }

  // With `pack`, the run's other trials keep off its nodes too, unless it is `pack: gpus`.
  void keep_apart(const std::string& run_id, const std::string& job) {
    if (!settings_.spread) return;
    const bool has_nodes_to_itself =
        experiment_.pack == Pack::hosts || (experiment_.packs() && trial_.num_nodes > 1);
    if (!has_nodes_to_itself && trial_.num_nodes == 1) return;
    KubeObject term{{"topologyKey", "kubernetes.io/hostname"}};
    term["labelSelector"]["matchLabels"][has_nodes_to_itself ? run_label : job_label] =
        has_nodes_to_itself ? run_id : job;
    spec_["affinity"]["podAntiAffinity"][required] = list_of_one(std::move(term));
  }

  // The containers of further images start as copies of the main one, with the overlay.
  void apply_overlay() {
    auto overlay = overlay_as_json(settings_.pod);
    std::vector<KubeObject> of_roles;
    if (overlay.contains("containers")) {
      auto others = list_of_one({{"name", main_container}});
      for (auto& container : overlay["containers"]) {
        if (container.value("name", "").starts_with(role_container_prefix)) {
          of_roles.push_back(std::move(container));
        } else {
          others.push_back(std::move(container));
        }
      }
      overlay["containers"] = std::move(others);
    }
    merge_overlay(spec_, overlay);
    for (std::size_t i = 1; i < containers_.size(); ++i) {
      auto container = spec_["containers"][0];
      for (const auto* key : {"resources", "ports"}) container.erase(key);
      container["name"] = containers_[i].name;
      container["image"] = containers_[i].image;
      container["command"] = holder_command(remote::pipe_to_image(containers_[i].image));
      hide_gpus(container);
      for (const auto& own : of_roles) {
        if (own["name"] == container["name"]) merge_overlay(container, own);
      }
      spec_["containers"].push_back(std::move(container));
      spec_["shareProcessNamespace"] = true;
    }
  }

  // Terms are alternatives, and each may name only one node.
  void pin_to(const std::vector<std::string>& nodes) {
    if (nodes.empty()) return;
    auto& terms = spec_["affinity"]["nodeAffinity"][required]["nodeSelectorTerms"];
    const auto users_terms = terms.empty() ? list_of_one(KubeObject::object()) : terms;
    terms = KubeObject::array();
    for (const auto& node : nodes) {
      for (auto term : users_terms) {
        term["matchFields"].push_back(
            {{"key", "metadata.name"}, {"operator", "In"}, {"values", list_of_one(node)}});
        terms.push_back(std::move(term));
      }
    }
  }

  static constexpr const char* required = "requiredDuringSchedulingIgnoredDuringExecution";

  const Experiment& experiment_;
  const results::Trial& trial_;
  KubernetesSettings settings_;
  std::vector<PodContainer> containers_;
  KubeObject spec_;
};

KubeObject pod_spec(const Experiment& experiment, const results::Trial& trial,
                    const std::string& run_id, const std::string& job) {
  try {
    return PodBuilder(experiment, trial).build(run_id, job);
  } catch (const KubeObject::exception& error) {
    throw UsageError(
        fmt::format("`pod` under `kubernetes` has a value of the wrong kind ({}); see `kubectl "
                    "explain pod.spec`",
                    error.what()));
  }
}

}  // namespace

int gpus_of_pod(const Experiment& experiment, const results::Trial& trial) {
  return experiment.cpu ? 0 : trial.gpus_per_node;
}

std::vector<PodContainer> pod_containers(const Experiment& experiment,
                                         const results::Trial& trial) {
  std::vector<PodContainer> containers;
  for (const bool with_gpus : {true, false}) {
    for (const auto& role : experiment.roles) {
      if (role.is_left_out() || takes_gpus(experiment, role) != with_gpus) continue;
      const auto image = image_at(image_of(experiment, role), trial);
      if (std::ranges::count(containers, image, &PodContainer::image) > 0) continue;
      containers.push_back({containers.empty() ? main_container : container_of_role(role), image});
    }
  }
  return containers;
}

KubeObject trial_job(const Experiment& experiment, const results::Trial& trial,
                     const std::string& run_id, const std::string& name) {
  const auto settings = settings_of<KubernetesSettings>(experiment);
  auto labels = settings.labels;
  labels.emplace("app.kubernetes.io/managed-by", "sweep");
  labels[run_label] = run_id;
  labels[job_label] = name;
  auto annotations = settings.annotations;
  annotations.emplace("cluster-autoscaler.kubernetes.io/safe-to-evict", "false");

  KubeObject job{{"apiVersion", "batch/v1"}, {"kind", "Job"}, {"metadata", {{"name", name}}}};
  if (!settings.space.empty()) job["metadata"]["namespace"] = settings.space;
  job["metadata"]["labels"] = labels;
  job["metadata"]["annotations"] = settings.annotations;
  job["metadata"]["annotations"][trial_annotation] = trial.id;
  job["spec"] = {{"completionMode", "Indexed"},
                 {"completions", trial.num_nodes},
                 {"parallelism", trial.num_nodes},
                 {"backoffLimit", 0},
                 {"ttlSecondsAfterFinished", 0}};
  job["spec"]["template"] = {{"metadata", {{"labels", labels}, {"annotations", annotations}}},
                             {"spec", pod_spec(experiment, trial, run_id, name)}};
  return job;
}

KubeObject lease_job(const Experiment& experiment, const results::Trial& trial,
                     const std::string& run_id, const std::string& name, long seconds) {
  auto job = trial_job(experiment, trial, run_id, name);
  // A Job that waits in a queue has no deadline.
  for (const auto& label : settings_of<KubernetesSettings>(experiment).labels) {
    if (!label.first.starts_with("kueue.x-k8s.io/")) continue;
    job["metadata"]["labels"].erase(label.first);
    job["spec"]["template"]["metadata"]["labels"].erase(label.first);
  }
  auto& annotations = job["metadata"]["annotations"];
  annotations.erase(trial_annotation);
  annotations[owner_annotation] = remote::this_owner();
  annotations[driver_annotation] = remote::this_driver();
  job["spec"].update({{"completions", 1}, {"parallelism", 0}, {"activeDeadlineSeconds", seconds}});
  return job;
}

std::string describe_pods(const Experiment& experiment, const results::Trial& trial) {
  auto text = fmt::format("{} of {}", results::count_of(trial.num_nodes, "pod"),
                          pod_containers(experiment, trial).front().image);
  const int gpus = gpus_of_pod(experiment, trial);
  if (gpus == 0) return text;
  return fmt::format("{}{} with {} {}", text, trial.num_nodes > 1 ? ", each" : "", gpus,
                     settings_of<KubernetesSettings>(experiment).gpu_resource);
}

}  // namespace sweep
