#include "sweep/backends/kubernetes/pod_status.h"

#include <fmt/format.h>

#include "remote/connection.h"
#include "remote/text.h"
#include "results/cause_names.h"
#include "sweep/backends/kubernetes/labels.h"

namespace sweep {
namespace {

std::string reason_and_message(const KubeObject& state) {
  const auto reason = text_at(state, "/reason");
  const auto message = remote::one_line(text_at(state, "/message"));
  return reason.empty() || message.empty() ? reason + message : reason + ": " + message;
}

void note_ending(PodStatus& pod, PodEnding::Kind kind, const std::string& what,
                 const char* cause = results::causes::allocation_ended) {
  if (pod.ending && pod.ending->kind >= kind) return;
  const auto place = pod.node.empty() ? pod.name : "on " + pod.node;
  pod.ending = {kind, fmt::format("the pod {} {}", place, what), cause};
}

void read_pod_condition(PodStatus& pod, const KubeObject& condition) {
  const auto type = text_at(condition, "/type");
  const bool holds = text_at(condition, "/status") == "True";
  if (type == "PodScheduled" && !holds) {
    pod.why_unscheduled = remote::one_line(text_at(condition, "/message"));
  } else if (type == "Ready" && !holds) {
    // The kubelet gives a reason of its own, such as a probe's. The control plane gives none.
    const auto reason = text_at(condition, "/reason");
    pod.has_silent_node = reason.empty() || reason == "NodeNotReady";
  } else if (type == "DisruptionTarget" && holds) {
    using How = std::pair<const char*, const char*>;
    const auto reason = text_at(condition, "/reason");
    const auto [what, cause] =
        reason.starts_with("Preemption") ? How{"was pre-empted", results::causes::preempted}
        : reason.starts_with("Deletion") ? How{"was removed from its node", "node_failed"}
                                         : How{"was evicted", "evicted"};
    note_ending(pod, PodEnding::Kind::disrupted,
                fmt::format("{} ({})", what, reason_and_message(condition)), cause);
  }
}

// Returns whether it runs.
bool read_pod_container(PodStatus& pod, const KubeObject& container, bool is_deleted) {
  using enum PodEnding::Kind;
  pod.image_ids[text_at(container, "/name")] = text_at(container, "/imageID");
  const auto& ended = value_at(container, "/state/terminated");
  if (ended.is_null() || is_deleted) return !value_at(container, "/state/running").is_null();
  const auto reason = text_at(ended, "/reason");
  if (reason == "OOMKilled") {
    note_ending(pod, out_of_memory, "ran out of memory (OOMKilled)", results::causes::host_oom);
  } else if (reason == "StartError" || reason == "ContainerCannotRun") {
    note_ending(pod, cannot_start, fmt::format("could not start ({})", reason_and_message(ended)));
  } else {
    note_ending(pod, exited,
                fmt::format("ended with exit status {} ({})", value_at(ended, "/exitCode").dump(),
                            reason_and_message(ended)));
  }
  return false;
}

}  // namespace

const KubeObject& value_at(const KubeObject& object, const std::string& path) {
  static const KubeObject none;
  const KubeObject::json_pointer pointer(path);
  return object.contains(pointer) ? object.at(pointer) : none;
}

std::string text_at(const KubeObject& object, const std::string& path) {
  const auto& value = value_at(object, path);
  return value.is_string() ? value.get<std::string>() : "";
}

KubeObject parse_answer(const std::string& text) {
  auto object = KubeObject::parse(text, nullptr, false);
  if (!object.is_object()) throw remote::ConnectionError("kubectl printed no JSON object");
  return object;
}

PodStatus read_pod(const KubeObject& pod) {
  const auto& labels = value_at(pod, "/metadata/labels");
  PodStatus status{.name = text_at(pod, "/metadata/name"),
                   .job = labels.is_object() ? labels.value(job_label, "") : "",
                   .node = text_at(pod, "/spec/nodeName"),
                   .address = text_at(pod, "/status/podIP"),
                   .is_known_to_node = !text_at(pod, "/status/startTime").empty()};
  const bool is_deleted = !text_at(pod, "/metadata/deletionTimestamp").empty();
  if (is_deleted) note_ending(status, PodEnding::Kind::deleted, "was deleted");
  for (const auto& condition : value_at(pod, "/status/conditions"))
    read_pod_condition(status, condition);

  const auto phase = text_at(pod, "/status/phase");
  status.is_running = phase == "Running" && !status.address.empty();
  for (const auto* list : {"/status/initContainerStatuses", "/status/containerStatuses"}) {
    for (const auto& container : value_at(pod, list)) {
      const auto& waiting = value_at(container, "/state/waiting");
      if (!waiting.is_null() && status.waiting_message.empty()) {
        status.waiting_reason = text_at(waiting, "/reason");
        status.waiting_message = remote::one_line(text_at(waiting, "/message"));
      }
      const auto name = text_at(container, "/name");
      if (name != main_container && !name.starts_with(role_container_prefix)) continue;
      if (!read_pod_container(status, container, is_deleted)) status.is_running = false;
    }
  }
  if (phase == "Failed" && !is_deleted) {
    const auto why = reason_and_message(value_at(pod, "/status"));
    if (why.empty()) {
      note_ending(status, PodEnding::Kind::exited, "failed");
    } else {
      note_ending(status, PodEnding::Kind::disrupted,
                  fmt::format("was ended by its node ({})", why), "evicted");
    }
  }
  if (status.ending) status.is_running = false;
  return status;
}

}  // namespace sweep
