#pragma once

#include <string>
#include <vector>

#include "sweep/backends/kubernetes/pod_status.h"

// Why a trial's pods do not run yet. Nothing here asks the cluster.
namespace sweep {

struct PodObstacle {
  enum class Kind {
    none,        // it takes its usual course
    busy,        // it passes when others are done
    suspended,   // a queue such as Kueue holds the Job back
    quota,       // others have used the quota up
    over_quota,  // the quota is too small even for this trial alone
    forbidden,   // the cluster's rules refuse the pod
    no_node,     // too few nodes could take a pod even if they were empty
    new_node,    // an autoscaler is adding one
    bad_image,
    image,         // a pull has failed, and may yet succeed
    container,     // its node cannot create it
    surroundings,  // its volumes or its network are not there yet
    silent_node,
  };

  Kind kind = Kind::none;
  std::string text;  // in the words of Kubernetes
};

struct PodsWanted {
  int pods = 1;
  int nodes = 1;
  bool is_pinned = false;  // so that it is no use to wait for other nodes
};

// `events` is the list of those about the Job.
PodObstacle obstacle_of_job(const KubeObject& job, const KubeObject& events, PodsWanted wanted);
// `events` is the list of those about the pod, or null.
PodObstacle obstacle_of_pod(const PodStatus& pod, const KubeObject& events, PodsWanted wanted);
// Returns the pod that is furthest from running, or null if all run.
const PodStatus* slowest_pod(const std::vector<PodStatus>& pods);
// Whether the events tell that an autoscaler is adding a node.
bool awaits_new_node(const KubeObject& events);

}  // namespace sweep
