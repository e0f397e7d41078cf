#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "remote/kubernetes/kubectl.h"
#include "sweep/backends/kubernetes/overlay.h"
#include "sweep/experiment/experiment.h"

// Single questions to the cluster. Each throws as Kubectl::ask does.
namespace sweep {

struct ClusterNode {
  std::string name;
  int gpus = 0;
  bool is_open = false;  // it is ready and not cordoned, and the pods tolerate its taints
  bool is_away = false;  // it is cordoned or unwell, and may come back with more GPUs than it shows
};

// Returns the nodes that the experiment's settings allow, or nothing if the user may not list them.
std::optional<std::vector<ClusterNode>> list_nodes(const Experiment& experiment,
                                                   const std::stop_token& stop = {});
// Returns the list of the events about a Job or a pod. It is null if the user may not see them.
KubeObject events_about(const remote::Kubectl& kubectl, const std::string& name,
                        const std::stop_token& stop = {});

// These two return the Job, or null if it does not exist.
KubeObject find_job(const remote::Kubectl& kubectl, const std::string& name,
                    const std::stop_token& stop = {});
KubeObject patch_job(const remote::Kubectl& kubectl, const std::string& name,
                     const KubeObject& patch, const std::stop_token& stop = {});

// What a run has in its namespace.
struct RunObjects {
  std::vector<KubeObject> jobs;  // those of the leases too
  std::vector<KubeObject> pods;
};
RunObjects list_run_objects(const remote::Kubectl& kubectl, const std::string& run_id);

// Pods go with their Jobs, a moment later.
void delete_jobs(const remote::Kubectl& kubectl, const std::vector<std::string>& names);
// It names the pods too, which saves that moment.
void delete_run_objects(const remote::Kubectl& kubectl, const std::string& run_id);
// For pods whose node cannot confirm that they are gone. If they still run, their lease ends them.
void delete_pods_at_once(const remote::Kubectl& kubectl, const std::vector<std::string>& names);

}  // namespace sweep
