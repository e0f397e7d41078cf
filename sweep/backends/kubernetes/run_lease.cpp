#include "sweep/backends/kubernetes/run_lease.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <utility>

#include "remote/clock.h"
#include "remote/text.h"
#include "results/text.h"
#include "sweep/backends/kubernetes/cluster_view.h"
#include "sweep/backends/kubernetes/objects.h"
#include "sweep/backends/kubernetes/pod_status.h"
#include "sweep/backends/kubernetes/settings.h"

namespace sweep {
namespace {

// Unlike the steady clock, it goes on while a laptop sleeps, as the cluster's does.
double seconds_since_boot() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) / 1e9;
}

bool has_run_out(const KubeObject& job) {
  if (!text_at(job, "/metadata/deletionTimestamp").empty()) return true;
  const auto& conditions = value_at(job, "/status/conditions");
  return std::any_of(conditions.begin(), conditions.end(), [](const KubeObject& condition) {
    return text_at(condition, "/type").starts_with("Fail");
  });
}

}  // namespace

Seconds renewal_interval(const Experiment& experiment) {
  return std::clamp<Seconds>(experiment.lease / 4, Seconds(1), Seconds(30));
}

RunLease::RunLease(const Experiment& experiment, std::string run_id)
    : experiment_(experiment),
      run_id_(std::move(run_id)),
      kubectl_(kubectl_for(experiment)),
      thread_([this](const std::stop_token& stop) { keep_renewing(stop); }) {}

// The margin is for a slow kubectl. Pods that run end with the keeper's lease, which has none.
long RunLease::deadline_from(double created) const {
  constexpr double margin = 10;
  return std::lround(seconds_since_boot() - created + experiment_.lease.count() + margin);
}

KubeObject RunLease::owners_for(const results::Trial& trial) {
  const std::lock_guard lock(mutex_);
  const bool is_overdue =
      value_at(job_, "/spec/activeDeadlineSeconds") < seconds_since_boot() - created_;
  if (!job_.is_null() && (is_in_doubt_ || is_overdue)) {
    const auto job = find_job(kubectl_, text_at(job_, "/metadata/name"));
    if (job.is_null() || has_run_out(job)) job_ = KubeObject();
  }
  is_in_doubt_ = false;
  if (job_.is_null()) {
    created_ = seconds_since_boot();
    const auto name = fmt::format("sweep-{}-lease-{}", run_id_, remote::random_hex(4));
    const auto job = lease_job(experiment_, trial, run_id_, name, deadline_from(created_));
    job_ = parse_answer(kubectl_.ask(
        {"create", "--filename=-", "--validate=false", "--output=json"}, object_text(job)));
  }
  // It is not their controller, or a queue would take them for its parts.
  auto owners = KubeObject::array();
  owners.push_back({{"apiVersion", "batch/v1"},
                    {"kind", "Job"},
                    {"name", text_at(job_, "/metadata/name")},
                    {"uid", text_at(job_, "/metadata/uid")}});
  return owners;
}

bool RunLease::is_suspended() {
  const std::lock_guard lock(mutex_);
  return value_at(job_, "/spec/suspend") == true;
}

void RunLease::renew(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  if (job_.is_null()) return;
  const auto name = text_at(job_, "/metadata/name");
  const KubeObject patch{{"spec", {{"activeDeadlineSeconds", deadline_from(created_)}}}};
  lock.unlock();
  const auto job = patch_job(kubectl_, name, patch, stop);
  lock.lock();
  if (text_at(job_, "/metadata/name") == name) job_ = has_run_out(job) ? KubeObject() : job;
}

void RunLease::warn_through(Warn warn) {
  const std::lock_guard lock(mutex_);
  warn_ = std::move(warn);
}

// When a login expires, the watch and the trials go on, and nothing else would tell of it.
void RunLease::warn_of(const std::string& complaint, double seconds_left) {
  const std::lock_guard lock(mutex_);
  if (!warn_) return;
  warn_(
      fmt::format("cannot renew the run's lease ({}); see that `kubectl get jobs` works, or "
                  "Kubernetes removes the run's pods in {}",
                  complaint, results::format_duration(std::max(0.0, seconds_left))));
}

void RunLease::keep_renewing(const std::stop_token& stop) {
  const Seconds usual = renewal_interval(experiment_);
  double renewed = seconds_since_boot();
  int failures = 0;
  for (auto pause = usual; remote::pause(pause, stop);) {
    try {
      renew(stop);
      renewed = seconds_since_boot();
      failures = 0;
      pause = usual;
    } catch (const std::exception& error) {
      if (++failures == 2 && !stop.stop_requested())
        warn_of(error.what(), renewed + experiment_.lease.count() - seconds_since_boot());
      pause = std::min(usual, Seconds(2));
    }
  }
}

}  // namespace sweep
