#include "sweep/backends/kubernetes/pod_watch.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "remote/clock.h"
#include "remote/last_moment.h"
#include "sweep/backends/kubernetes/labels.h"

namespace sweep {

PodWatch::PodWatch(remote::Kubectl kubectl, std::string run_id, Warn warn)
    : kubectl_(std::move(kubectl)),
      run_id_(std::move(run_id)),
      warn_(std::move(warn)),
      thread_([this](const std::stop_token& stop) { watch(stop); }) {}

void PodWatch::watch(const std::stop_token& stop) {
  int failures = 0;
  for (bool may_have_missed = false; !stop.stop_requested(); may_have_missed = true) {
    const auto started = Clock::now();
    // A new watch lists the pods that exist, but says nothing of those that went meanwhile.
    const auto take = [&](std::string_view line) {
      if (may_have_missed && (!line.empty() || Clock::now() - started > Seconds(5))) {
        find_missing(stop);
        may_have_missed = false;
      }
      const auto event = KubeObject::parse(line, nullptr, false);
      if (!event.is_object() || text_at(event, "/object/kind") != "Pod") return;
      update(read_pod(event["object"]), text_at(event, "/type") == "DELETED");
    };
    std::string complaint;
    try {
      complaint = kubectl_.follow({"get", "pods", selector_of_run(run_id_), "--watch",
                                   "--output-watch-events", "--output=json"},
                                  take, stop);
    } catch (const std::exception& error) {
      complaint = error.what();
    }
    failures = Clock::now() - started > Seconds(30) ? 0 : failures + 1;
    if (failures == 5 && !stop.stop_requested())
      warn_(fmt::format("cannot watch the run's pods ({}); trying again", complaint));
    remote::pause(Seconds(std::min(0.5 * failures, 3.0)), stop);
  }
}

void PodWatch::find_missing(const std::stop_token& stop) {
  const auto names =
      "\n" + kubectl_.ask({"get", "pods", selector_of_run(run_id_), "--output=name"}, {}, stop);
  std::vector<PodStatus> missing;
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [name, pod] : pods_) {
      if (names.find("\npod/" + name + "\n") == std::string::npos) missing.push_back(pod.status);
    }
  }
  for (auto& status : missing) update(std::move(status), true);
}

void PodWatch::update(PodStatus status, bool is_gone) {
  const std::lock_guard lock(mutex_);
  ++news_;
  changed_.notify_all();
  if (first_jobs_.size() < 2) first_jobs_.insert(status.job);
  if (is_gone && !followed_.contains(status.job)) {
    pods_.erase(status.name);
    return;
  }
  auto& pod = pods_[status.name];
  if (!pod.status.has_silent_node) pod.silent_since = Clock::now();
  // Why it ended may no longer show once it is being removed.
  const auto& earlier = pod.status.ending;
  if (earlier && (!status.ending || status.ending->kind <= earlier->kind)) status.ending = earlier;
  if (is_gone && !status.ending) {
    status.ending = {PodEnding::Kind::deleted, fmt::format("the pod {} was deleted", status.name)};
  }
  pod.status = std::move(status);
  pod.is_gone = is_gone;
}

void PodWatch::follow(const std::string& job) {
  const std::lock_guard lock(mutex_);
  followed_.insert(job);
}

void PodWatch::forget(const std::string& job) {
  const std::lock_guard lock(mutex_);
  followed_.erase(job);
  std::erase_if(pods_, [&](const auto& entry) {
    return entry.second.is_gone && entry.second.status.job == job;
  });
}

std::vector<PodStatus> PodWatch::pods_of(const std::string& job) const {
  const std::lock_guard lock(mutex_);
  std::vector<PodStatus> found;
  for (const auto& [name, pod] : pods_) {
    if (pod.status.job == job) found.push_back(pod.status);
  }
  return found;
}

// After an outage of the control plane, sound nodes count as silent for a moment.
std::optional<PodEnding> PodWatch::ending_of(const Known& pod) {
  const auto& status = pod.status;
  if (status.ending || !status.has_silent_node || Clock::now() - pod.silent_since < Seconds(15))
    return status.ending;
  return PodEnding{PodEnding::Kind::disrupted,
                   fmt::format("the node {} was lost (NodeNotReady)", status.node), "node_failed"};
}

std::optional<PodEnding> PodWatch::ending_of_pod(const std::string& name,
                                                 bool is_out_of_reach) const {
  const std::lock_guard lock(mutex_);
  const auto found = pods_.find(name);
  if (found == pods_.end()) return std::nullopt;
  return is_out_of_reach ? ending_of(found->second) : found->second.status.ending;
}

std::optional<PodEnding> PodWatch::ending_of_job(const std::string& job) const {
  const std::lock_guard lock(mutex_);
  std::optional<PodEnding> best;
  for (const auto& [name, pod] : pods_) {
    if (pod.status.job != job) continue;
    const auto ending = ending_of(pod);
    if (ending && (!best || ending->kind > best->kind)) best = ending;
  }
  return best;
}

bool PodWatch::has_seen_others(const std::string& job) const {
  const std::lock_guard lock(mutex_);
  return first_jobs_.size() > first_jobs_.count(job);
}

void PodWatch::await_news(std::size_t& seen, Seconds at_most, const std::stop_token& stop) const {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, stop, at_most, [&] { return news_ != seen; });
  seen = news_;
}

std::vector<PodStatus> PodWatch::await_removal(Seconds at_most) const {
  const auto deadline = Clock::now() + at_most;
  const auto is_awaited = [](const auto& entry) {
    return !entry.second.is_gone && !entry.second.status.has_silent_node;
  };
  std::unique_lock lock(mutex_);
  while (std::ranges::any_of(pods_, is_awaited) && Clock::now() < deadline &&
         !remote::is_after_last_moment()) {
    changed_.wait_for(lock, remote::last_moment_check_interval);
  }
  std::vector<PodStatus> left;
  for (const auto& [name, pod] : pods_) {
    if (!pod.is_gone) left.push_back(pod.status);
  }
  return left;
}

}  // namespace sweep
