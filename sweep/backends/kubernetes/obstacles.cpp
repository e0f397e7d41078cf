#include "sweep/backends/kubernetes/obstacles.h"

#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "remote/kubernetes/quantity.h"
#include "remote/text.h"

namespace sweep {
namespace {

using ObstacleKind = PodObstacle::Kind;

// Returns the message of the last event with one of these reasons.
std::string last_event(const KubeObject& events, std::initializer_list<std::string_view> reasons) {
  std::pair<std::string, std::string> last;
  for (const auto& event : value_at(events, "/items")) {
    if (std::ranges::count(reasons, text_at(event, "/reason")) == 0) continue;
    auto time = text_at(event, "/lastTimestamp");
    if (time >= last.first) last = {std::move(time), remote::one_line(text_at(event, "/message"))};
  }
  return last.second;
}

std::map<std::string, double> amounts_in(const std::string& list) {
  std::map<std::string, double> amounts;
  for (const auto& item : remote::split(list, ',')) {
    const auto equals = item.find('=');
    amounts[item.substr(0, equals)] = remote::parse_quantity(item.substr(equals + 1)).value_or(0);
  }
  return amounts;
}

bool exceeds_quota_alone(const std::string& message, int pods) {
  static const RE2 parts(R"(requested: (\S+), used: \S+, limited: (\S+))");
  std::string requested;
  std::string limited;
  if (!RE2::PartialMatch(message, parts, &requested, &limited)) return false;
  auto each = amounts_in(requested);
  return std::ranges::any_of(amounts_in(limited), [&](const auto& limit) {
    return each[limit.first] * pods > limit.second * (1 + 1e-9);
  });
}

int sum_of_counts(const std::string& text, const RE2& clause) {
  re2::StringPiece rest(text);
  int sum = 0;
  for (int count = 0; RE2::FindAndConsume(&rest, clause, &count);) sum += count;
  return sum;
}

// The scheduler says on how many nodes it would not help to remove other pods. That needs no right
// to list the nodes. Those that are cordoned or unwell may come back.
bool lacks_nodes_for_good(const std::string& message, PodsWanted wanted) {
  static const RE2 all(R"(^0/(\d+) nodes are available)");
  static const RE2 hopeless(R"((\d+) Preemption is not helpful)");
  static const RE2 away(
      R"((\d+) node\(s\) (?:were unschedulable|had untolerated taint(?:\(s\)| \{node\.)))");
  int nodes = 0;
  if (!RE2::PartialMatch(message, all, &nodes) ||
      remote::mentions_any(message, {"PersistentVolumeClaims", "resourceclaim", "ResourceClaim"})) {
    return false;
  }
  nodes -= sum_of_counts(message, hopeless);
  if (!wanted.is_pinned) nodes += sum_of_counts(message, away);
  return nodes < wanted.nodes;
}

}  // namespace

PodObstacle obstacle_of_job(const KubeObject& job, const KubeObject& events, PodsWanted wanted) {
  if (value_at(job, "/spec/suspend") == true) {
    return {ObstacleKind::suspended, "suspended until its queue admits it"};
  }
  const auto message = last_event(events, {"FailedCreate"});
  if (message.empty()) return {};
  if (const auto at = message.find("exceeded quota"); at != std::string::npos) {
    return {
        exceeds_quota_alone(message, wanted.pods) ? ObstacleKind::over_quota : ObstacleKind::quota,
        message.substr(at)};
  }
  // The second is a quota that has only just been made.
  const bool is_final = remote::mentions_any(message, {"forbidden", "is invalid", "denied"}) &&
                        !remote::mentions_any(message, {"status unknown for quota"});
  return {is_final ? ObstacleKind::forbidden : ObstacleKind::busy, message};
}

PodObstacle obstacle_of_pod(const PodStatus& pod, const KubeObject& events, PodsWanted wanted) {
  if (pod.node.empty()) {
    const auto& why = pod.why_unscheduled;
    if (why.empty()) return {};
    // The rest is about pre-emption, and repeats the counts.
    auto text = why.substr(0, std::min(why.find(" preemption:"), why.find(" no new claims")));
    if (text.ends_with('.')) text.pop_back();
    return {lacks_nodes_for_good(why, wanted) ? ObstacleKind::no_node : ObstacleKind::busy, text};
  }
  if (!pod.is_known_to_node || pod.has_silent_node)
    return {ObstacleKind::silent_node, "the node " + pod.node + " has not taken up its pod"};
  const auto& reason = pod.waiting_reason;
  const auto text = reason + " on " + pod.node + ": " + pod.waiting_message;
  if (reason == "InvalidImageName" || reason == "ErrImageNeverPull")
    return {ObstacleKind::bad_image, text};
  if (reason == "ErrImagePull" || reason == "ImagePullBackOff") {
    const bool is_final = remote::mentions_any(
        text, {"not found", "manifest unknown", "access denied", "nauthorized", "403 Forbidden"});
    return {is_final ? ObstacleKind::bad_image : ObstacleKind::image, text};
  }
  if (reason.ends_with("Error")) return {ObstacleKind::container, text};
  // A pull begins only once the volumes and the network are there.
  if (const auto pull = last_event(events, {"Pulling"}); !pull.empty())
    return {ObstacleKind::busy, pull + " on " + pod.node};
  const auto fault =
      last_event(events, {"FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox"});
  if (fault.empty()) return {};
  return {ObstacleKind::surroundings, "on " + pod.node + ": " + fault};
}

const PodStatus* slowest_pod(const std::vector<PodStatus>& pods) {
  const auto slowest = std::ranges::min_element(pods, {}, [](const PodStatus& pod) {
    return std::tuple(pod.is_running, !pod.node.empty(), pod.waiting_message.empty());
  });
  return slowest == pods.end() || slowest->is_running ? nullptr : &*slowest;
}

bool awaits_new_node(const KubeObject& events) {
  return !last_event(events, {"TriggeredScaleUp", "Nominated"}).empty();
}

}  // namespace sweep
