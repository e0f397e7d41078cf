#pragma once

#include <string>
#include <vector>

#include "sweep/backends/kubernetes/overlay.h"
#include "sweep/experiment/experiment.h"

// The objects that a run creates. Making them takes no I/O, and they hold neither the experiment's
// commands nor its variables.
namespace sweep {

struct PodContainer {
  std::string name;
  std::string image;
};

int gpus_of_pod(const Experiment& experiment, const results::Trial& trial);
// There is one for each image. The first is the main one, which has the GPUs and the keeper.
std::vector<PodContainer> pod_containers(const Experiment& experiment, const results::Trial& trial);

// The Job that has a pod for each node of the trial. Throws UsageError.
KubeObject trial_job(const Experiment& experiment, const results::Trial& trial,
                     const std::string& run_id, const std::string& name);
// A Job without pods, which ends after so many seconds and takes with it the Jobs that it owns. A
// site's rules still apply to its pod, so that is like the trial's.
KubeObject lease_job(const Experiment& experiment, const results::Trial& trial,
                     const std::string& run_id, const std::string& name, long seconds);
// "2 pods of IMAGE, each with 8 nvidia.com/gpu"
std::string describe_pods(const Experiment& experiment, const results::Trial& trial);

// Text that is not UTF-8 is left for the API server to refuse.
inline std::string object_text(const KubeObject& object) {
  return object.dump(-1, ' ', false, KubeObject::error_handler_t::replace);
}

}  // namespace sweep
