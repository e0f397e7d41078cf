#pragma once

#include <map>
#include <optional>
#include <string>

#include "results/cause_names.h"
#include "sweep/backends/kubernetes/overlay.h"

namespace sweep {

// Why a pod is of no more use.
struct PodEnding {
  // A later kind explains more. Once one pod of a Job has failed, the others are deleted.
  enum class Kind { deleted, exited, cannot_start, out_of_memory, disrupted };

  Kind kind = Kind::deleted;
  std::string text;  // "the pod on gpu03 was evicted (...)"
  std::string cause = results::causes::allocation_ended;
};

// What a run needs to know of one of its pods.
struct PodStatus {
  std::string name;
  std::string job;
  std::string node;  // empty until it is scheduled
  std::string address;
  bool is_running = false;
  bool is_known_to_node = false;
  bool has_silent_node = false;  // it ran, and its node has stopped reporting
  std::string why_unscheduled;   // in the scheduler's words
  std::string waiting_reason;    // of a container, such as ImagePullBackOff
  std::string waiting_message;
  std::map<std::string, std::string> image_ids;  // by container
  std::optional<PodEnding> ending;
};

PodStatus read_pod(const KubeObject& pod);

// Returns the value at a path such as "/status/phase", or null where there is none.
const KubeObject& value_at(const KubeObject& object, const std::string& path);
std::string text_at(const KubeObject& object, const std::string& path);
// Parses what kubectl has printed. Throws remote::ConnectionError if that was cut short.
KubeObject parse_answer(const std::string& text);

}  // namespace sweep
