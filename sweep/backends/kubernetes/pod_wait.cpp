#include "sweep/backends/kubernetes/pod_wait.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "remote/attended.h"
#include "sweep/backends/kubernetes/cluster_view.h"
#include "sweep/backends/kubernetes/objects.h"
#include "sweep/backends/kubernetes/settings.h"
#include "sweep/loader/keys/table.h"

namespace sweep {
namespace {

// What passes sooner is not worth a word, such as the pods of the trial before.
constexpr Seconds usual_wait(3);
// An autoscaler takes about ten seconds to notice a pod, and the kubelet to pull again.
constexpr Seconds time_to_recover(15);
constexpr Seconds time_for_a_node(90);

}  // namespace

Seconds longest_partial_hold(const Experiment& experiment) {
  return std::min(experiment.lease, Seconds(60));
}

PodWait::PodWait(const Experiment& experiment, const results::Trial& trial, std::string job,
                 const PodWatch& watch, Hooks hooks, std::stop_token stop)
    : experiment_(experiment),
      trial_(trial),
      job_(std::move(job)),
      watch_(watch),
      hooks_(std::move(hooks)),
      stop_(std::move(stop)),
      kubectl_(kubectl_for(experiment)),
      wanted_{.pods = trial.num_nodes,
              .nodes = settings_of<KubernetesSettings>(experiment).spread ? trial.num_nodes : 1,
              .is_pinned = !trial.hosts.empty()} {}

std::optional<std::vector<PodStatus>> PodWait::finish() {
  Seconds next_question = usual_wait;
  std::string told;
  for (std::size_t seen = 0;; watch_.await_news(seen, Seconds(0.5), stop_)) {
    remote::throw_if_stopped(stop_);
    auto pods = watch_.pods_of(job_);
    fail_if_ended();
    if (std::ssize(pods) >= wanted_.pods && slowest_pod(pods) == nullptr) return pods;
    const Seconds waited = Clock::now() - began_;
    if (waited >= next_question) {
      ask_cluster(pods);
      next_question = waited + std::clamp(waited / 2, usual_wait, Seconds(30));
    }
    const auto earlier = std::exchange(obstacle_, find_obstacle(pods));
    if (earlier.kind != obstacle_.kind) obstacle_since_ = Clock::now();
    const Seconds lasted = Clock::now() - obstacle_since_;
    if (obstacle_.kind == PodObstacle::Kind::no_node && lasted >= time_to_recover) {
      ask_cluster(pods);  // an autoscaler may have answered since the last question
      obstacle_ = find_obstacle(pods);
    }
    fail_if_hopeless(lasted);
    const bool is_news = obstacle_.kind != PodObstacle::Kind::none && obstacle_.text != told;
    if (is_news && lasted >= (told.empty() ? usual_wait : Seconds(1)))
      hooks_.tell_reason(told = obstacle_.text);
    if (has_held_part_too_long(pods)) return std::nullopt;
  }
}

void PodWait::fail_if_ended() const {
  const auto ending = watch_.ending_of_job(job_);
  if (!ending) return;
  if (ending->kind == PodEnding::Kind::cannot_start)
    throw std::runtime_error(ending->text + "; the image needs `sh`, as BusyBox has it");
  throw remote::HostGone(ending->text + " before its trial began");
}

// Why a Job has no pods, or a pod does not start, shows only in their events.
void PodWait::ask_cluster(const std::vector<PodStatus>& pods) {
  try {
    const auto* pod = slowest_pod(pods);
    const bool lacks_pods = std::ssize(pods) < wanted_.pods;
    if (!lacks_pods && pod == nullptr) return;
    if (lacks_pods) {
      job_object_ = find_job(kubectl_, job_, stop_);
      if (job_object_.is_null())
        throw remote::HostGone(fmt::format("job {} was deleted before its trial began", job_));
    }
    const auto subject = lacks_pods ? job_ : pod->name;
    events_ = events_about(kubectl_, subject, stop_);
    subject_of_events_ = subject;
    // Before version 1.33, the scheduler's words are the same for a small node and a full one.
    if (lacks_pods || !pod->node.empty() || has_too_few_nodes_.has_value()) return;
    const auto nodes = list_nodes(experiment_, stop_);
    const auto is_large_enough = [&](const ClusterNode& node) {
      return node.gpus >= gpus_of_pod(experiment_, trial_) || node.is_away;
    };
    has_too_few_nodes_ = nodes && std::ranges::count_if(*nodes, is_large_enough) < wanted_.nodes;
  } catch (const remote::HostGone&) {
    throw;
  } catch (const std::runtime_error&) {
    return;  // the watch tells of an API server that is away
  }
}

PodObstacle PodWait::find_obstacle(const std::vector<PodStatus>& pods) const {
  static const KubeObject none;
  const auto events_of = [&](const std::string& name) -> const KubeObject& {
    return name == subject_of_events_ ? events_ : none;
  };
  if (std::ssize(pods) < wanted_.pods)
    return obstacle_of_job(job_object_, events_of(job_), wanted_);
  const auto& pod = *slowest_pod(pods);
  auto obstacle = obstacle_of_pod(pod, events_of(pod.name), wanted_);
  if (!pod.node.empty() || obstacle.kind == PodObstacle::Kind::none) return obstacle;
  if (has_too_few_nodes_.value_or(false)) obstacle.kind = PodObstacle::Kind::no_node;
  if (awaits_new_node(events_of(pod.name))) obstacle.kind = PodObstacle::Kind::new_node;
  return obstacle;
}

void PodWait::fail_if_hopeless(Seconds lasted) const {
  using enum PodObstacle::Kind;
  const auto kind = obstacle_.kind;
  const auto say = [&](std::string_view what, std::string_view remedy) {
    return fmt::format("{} {} ({}); {}", what, describe_pods(experiment_, trial_), obstacle_.text,
                       remedy);
  };
  // A run that is under way waits for a quota which it has had before.
  if (kind == over_quota || (kind == quota && !watch_.has_seen_others(job_))) {
    throw remote::KubeRefusal(say("the namespace's quota has no room for",
                                  kind == quota
                                      ? "wait until its other pods are done, or have it raised"
                                      : "ask for less, or have it raised"));
  }
  if (kind == forbidden)
    throw remote::KubeRefusal(
        say("the cluster refuses", "change `pod` under `kubernetes`, or `mounts`"));
  if (kind == no_node && lasted >= time_to_recover) {
    const auto text =
        say("no nodes can ever take",
            "ask for fewer nodes or GPUs, or change `node_selector`, `spread` or `pod`");
    // That is a finding about those nodes, and the run goes on with others.
    if (wanted_.is_pinned) throw remote::HostGone(text);
    throw remote::KubeRefusal(text);
  }
  if (kind == bad_image || (kind == image && lasted >= time_to_recover)) {
    throw std::runtime_error(say("the image cannot be pulled for",
                                 "check its name, or give `imagePullSecrets` in `pod`"));
  }
  if ((kind == container && lasted >= time_to_recover) ||
      (kind == surroundings && lasted >= Seconds(300)))
    throw std::runtime_error(
        say("the nodes cannot start", "check `mounts`, and `pod` under `kubernetes`"));
  if (kind == silent_node && lasted >= time_for_a_node) throw remote::HostGone(obstacle_.text);
}

bool PodWait::has_held_part_too_long(const std::vector<PodStatus>& pods) {
  using enum PodObstacle::Kind;
  const auto placed =
      std::ranges::count_if(pods, [](const auto& pod) { return !pod.node.empty(); });
  if (placed >= wanted_.pods || obstacle_.kind == suspended) hooks_.on_placed();
  if (placed == 0 || placed >= wanted_.pods) {
    part_since_.reset();
    return false;
  }
  if (!part_since_) part_since_ = Clock::now();
  if (obstacle_.kind == none || obstacle_.kind == no_node) return false;
  const Seconds time_for_a_new_node(900);
  return Clock::now() - *part_since_ >=
         (obstacle_.kind == new_node ? time_for_a_new_node : longest_partial_hold(experiment_));
}

}  // namespace sweep
