#include "sweep/backends/kubernetes/leftovers.h"

#include <fmt/format.h>

#include <chrono>
#include <thread>

#include "remote/spool.h"
#include "sweep/backends/kubernetes/cluster_view.h"
#include "sweep/backends/kubernetes/labels.h"
#include "sweep/backends/kubernetes/obstacles.h"
#include "sweep/backends/kubernetes/settings.h"
#include "sweep/cli/errors.h"
#include "sweep/driver/schedule.h"

namespace sweep {
namespace {

template <typename Work>
auto with_cluster(const Work& work) {
  try {
    return work();
  } catch (const UsageError&) {
    throw;
  } catch (const std::runtime_error& error) {
    throw UsageError(fmt::format(
        "cannot reach the run's Jobs ({}); see that `kubectl get jobs` works, and try again",
        error.what()));
  }
}

std::string name_of_object(const KubeObject& object) { return text_at(object, "/metadata/name"); }

std::string annotation_of(const KubeObject& job, const char* name) {
  const auto& annotations = value_at(job, "/metadata/annotations");
  return annotations.is_object() ? annotations.value(name, "") : "";
}

std::vector<PodStatus> pods_of_job(const RunObjects& objects, const std::string& job) {
  std::vector<PodStatus> pods;
  for (const auto& object : objects.pods) {
    if (auto pod = read_pod(object); pod.job == job) pods.push_back(std::move(pod));
  }
  return pods;
}

// The only sign of life of a driver on another machine.
bool is_being_renewed(const Experiment& experiment, const KubeObject& lease) {
  constexpr const char* deadline = "/spec/activeDeadlineSeconds";
  const auto until = std::chrono::steady_clock::now() + renewal_interval(experiment) + Seconds(3);
  for (bool is_last = false; !is_last;) {
    std::this_thread::sleep_for(std::chrono::seconds(1));
    is_last = std::chrono::steady_clock::now() > until;
    const auto now = find_job(kubectl_for(experiment), name_of_object(lease));
    if (now.is_null()) return false;
    if (value_at(now, deadline) != value_at(lease, deadline)) return true;
  }
  return false;
}

void refuse_live_driver(const Experiment& experiment, const RunObjects& objects) {
  for (const auto& job : objects.jobs) {
    const auto owner = annotation_of(job, owner_annotation);
    if (owner.empty()) continue;
    if (owner == remote::this_owner()
            ? remote::driver_is_alive(annotation_of(job, driver_annotation))
            : is_being_renewed(experiment, job)) {
      throw UsageError(fmt::format(
          "this run has a live driver in another copy of its folder ({}); wait for it", owner));
    }
  }
}

}  // namespace

std::set<std::string> take_over_jobs(const Experiment& experiment, const results::Run& earlier,
                                     RunLease& lease) {
  return with_cluster([&] {
    const auto kubectl = kubectl_for(experiment);
    const auto objects = list_run_objects(kubectl, earlier.start().run_id);
    refuse_live_driver(experiment, objects);
    std::set<std::string> taken;
    for (const auto* attempt : open_attempts(earlier)) {
      const auto pods = pods_of_job(objects, attempt->allocation);
      if (pods.size() != attempt->hosts.size() || slowest_pod(pods) != nullptr) continue;
      KubeObject patch;
      patch["metadata"]["ownerReferences"] =
          lease.owners_for(*earlier.find_trial(attempt->trial_id));
      if (!patch_job(kubectl, attempt->allocation, patch).is_null())
        taken.insert(attempt->allocation);
    }
    std::vector<std::string> others;
    for (const auto& job : objects.jobs) {
      if (!taken.contains(name_of_object(job))) others.push_back(name_of_object(job));
    }
    delete_jobs(kubectl, others);
    return taken;
  });
}

std::vector<WaitingRequest> waiting_jobs(const Experiment& experiment, const std::string& run_id) {
  return with_cluster([&] {
    const auto kubectl = kubectl_for(experiment);
    const auto objects = list_run_objects(kubectl, run_id);
    std::vector<WaitingRequest> requests;
    for (const auto& job : objects.jobs) {
      const auto trial = annotation_of(job, trial_annotation);
      if (trial.empty()) continue;
      const auto name = name_of_object(job);
      const auto pods = pods_of_job(objects, name);
      const auto* pod = slowest_pod(pods);
      PodObstacle obstacle;
      if (value_at(job, "/spec/completions") > pods.size()) {
        obstacle = obstacle_of_job(job, events_about(kubectl, name), {});
      } else if (pod != nullptr && !pod->ending) {
        obstacle = obstacle_of_pod(*pod, events_about(kubectl, pod->name), {});
      } else {
        continue;
      }
      const auto reason = obstacle.text.empty() ? "" : fmt::format(" ({})", obstacle.text);
      requests.push_back({trial, fmt::format("job {} waits{}", name, reason)});
    }
    return requests;
  });
}

std::set<std::string> remove_run_objects(const Experiment& experiment,
                                         const CleanRequest& request) {
  return with_cluster([&] {
    const auto kubectl = kubectl_for(experiment);
    const auto objects = list_run_objects(kubectl, request.run_id);
    refuse_live_driver(experiment, objects);
    const std::string verb = request.dry_run ? "would delete" : "deleted";
    std::set<std::string> lines;
    for (const auto& job : objects.jobs)
      lines.insert(fmt::format("{} job {}", verb, name_of_object(job)));
    std::vector<std::string> stranded;
    for (const auto& object : objects.pods) {
      const auto pod = read_pod(object);
      lines.insert(fmt::format("{} pod {}", verb, pod.name));
      if (pod.has_silent_node) stranded.push_back(pod.name);
    }
    if (request.dry_run || lines.empty()) return lines;
    delete_run_objects(kubectl, request.run_id);
    delete_pods_at_once(kubectl, stranded);
    // They are on their way out, whether or not this sees them go.
    kubectl.run({"wait", "pods", selector_of_run(request.run_id), "--for=delete", "--timeout=20s"});
    return lines;
  });
}

}  // namespace sweep
