#include "sweep/backends/kubernetes/trial_pods.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "remote/text.h"
#include "results/text.h"
#include "sweep/backends/kubernetes/cluster_view.h"
#include "sweep/backends/kubernetes/objects.h"
#include "sweep/backends/kubernetes/pod_hosts.h"
#include "sweep/backends/kubernetes/pod_wait.h"
#include "sweep/backends/kubernetes/settings.h"

namespace sweep {

TrialPods::Shared::Shared(const BackendCall& call, RunLease& run_lease, EventSink& sink)
    : GroupSite(call, sink),
      kubectl(kubectl_for(call.experiment)),
      lease(run_lease),
      watch(kubectl, run_id, [this](const auto& text) { warn(text); }) {}

TrialPods::TrialPods(Shared& shared, const NodeRequest& request,
                     std::optional<results::AttemptStart> earlier)
    : HostGroup(shared, request, std::move(earlier)),
      shared_(shared),
      token_(request.token),
      job_(earlier_ ? earlier_->allocation : "") {
  if (earlier_) {
    shared_.watch.follow(job_);
  } else {
    const std::lock_guard lock(shared_.mutex);
    shared_.line.insert(ticket_);
  }
}

std::string TrialPods::spec_for(const results::Trial& trial) const {
  return object_text(trial_job(shared_.experiment, trial, shared_.run_id, "any")["spec"]);
}

// The pods that an earlier driver left serve only the trial that runs in them.
bool TrialPods::can_serve(const results::Trial& trial) const {
  return !earlier_ && trial.num_nodes == trial_.num_nodes && !shared_.watch.ending_of_job(job_) &&
         spec_for(trial) == spec_for(trial_);
}

void TrialPods::run() {
  try {
    const auto asked = Clock::now();
    auto pods = get_pods();
    const auto queued = earlier_ ? Clock::duration() : Clock::now() - asked;
    prepare(std::move(pods));
    grant(job_, queued);
  } catch (const remote::KubeRefusal& error) {
    const std::lock_guard lock(shared_.mutex);
    shared_.refusals.try_emplace(spec_for(trial_), error.what(), Clock::now());
    post(News::rejected, error.what());
  } catch (const remote::ConnectionError& error) {
    shared_.lease.doubt();
    post(News::ended, error.what());
  } catch (const std::exception& error) {
    // A node that cannot start a pod which is pinned to it does not stop the run.
    post(trial_.hosts.empty() ? News::unusable : News::ended, error.what());
  }
  leave_line();
  await_release();
  delete_job();
  disconnect();
}

void TrialPods::repeat_recent_refusal() {
  const std::lock_guard lock(shared_.mutex);
  std::erase_if(shared_.refusals, [](const auto& entry) {
    return Clock::now() - entry.second.second > std::chrono::minutes(5);
  });
  const auto found = shared_.refusals.find(spec_for(trial_));
  if (found != shared_.refusals.end()) throw remote::KubeRefusal(found->second.first);
}

void TrialPods::join_line() {
  std::unique_lock lock(shared_.mutex);
  shared_.line.insert(ticket_);
  shared_.changed.wait(lock, release_.get_token(),
                       [&] { return *shared_.line.begin() == ticket_; });
  throw_if_released();
}

void TrialPods::leave_line() {
  const std::lock_guard lock(shared_.mutex);
  if (shared_.line.erase(ticket_) > 0) shared_.changed.notify_all();
}

std::vector<PodStatus> TrialPods::get_pods() {
  if (earlier_) return await_pods().value();
  for (int round = 1;; ++round) {
    join_line();
    repeat_recent_refusal();
    create_job(round == 1 ? "sweep-" + token_ : fmt::format("sweep-{}-{}", token_, round));
    if (auto pods = await_pods()) {
      leave_line();
      return std::move(*pods);
    }
    delete_job();
    leave_line();
    // By chance, so that two runs which each had a part do not meet again.
    const auto chance = std::stoi(remote::random_hex(2), nullptr, 16) / 512.0;
    const auto time = longest_partial_hold(shared_.experiment) * (0.5 + chance);
    post(
        round == 1 ? News::note : News::queued,
        fmt::format(
            "only some pods of job {} found a node ({}); giving those back, and asking again in {}",
            job_, reason_, results::format_duration(time.count())));
    pause(time);
  }
}

std::optional<std::vector<PodStatus>> TrialPods::await_pods() {
  const auto tell = [this](const std::string& reason) {
    post(News::queued, fmt::format("job {} waits ({})", job_, reason));
  };
  PodWait wait(shared_.experiment, trial_, job_, shared_.watch, {tell, [this] { leave_line(); }},
               release_.get_token());
  auto pods = wait.finish();
  reason_ = wait.reason();
  return pods;
}

// An API server that has just started refuses everybody for a moment.
void TrialPods::create_job(const std::string& name) {
  job_ = name;
  shared_.watch.follow(job_);
  auto job = trial_job(shared_.experiment, trial_, shared_.run_id, job_);
  int refusals = 0;
  for (bool may_exist = false;; may_exist = true) {
    try {
      job["metadata"]["ownerReferences"] = shared_.lease.owners_for(trial_);
      // The pre-flight has validated one like it.
      shared_.kubectl.ask({"create", "--filename=-", "--validate=false"}, object_text(job));
      break;
    } catch (const remote::KubeRefusal& error) {
      if (may_exist && remote::mentions_any(error.what(), {"(AlreadyExists)"})) break;
      // Giving up would cost all of the trials that are left.
      const bool may_pass =
          shared_.watch.has_seen_others(job_) &&
          remote::mentions_any(error.what(), {"exceeded quota", "cannot create resource"});
      if (may_pass) {
        post(News::queued, fmt::format("job {} waits ({})", job_, error.what()));
      } else if (++refusals == 3) {
        throw remote::KubeRefusal(fmt::format("Kubernetes refuses {} ({}); see `sweep check`",
                                              describe_pods(shared_.experiment, trial_),
                                              error.what()));
      }
    } catch (const remote::ConnectionError& error) {
      shared_.warn(fmt::format("Kubernetes does not answer ({}); trying again", error.what()));
    }
    pause(Seconds(2));
    throw_if_released();
  }
  if (!shared_.lease.is_suspended()) return;
  shared_.warn(
      "a queue holds back the Job that stands for this run's lease; if this driver is "
      "killed, remove the Jobs that still wait with `sweep clean`");
}

// While the run lasts, nothing else would remove it. At its end, the run looks for what is left.
void TrialPods::delete_job() {
  if (job_.empty()) return;
  shared_.watch.forget(job_);
  while (true) {
    try {
      return delete_jobs(shared_.kubectl, {job_});
    } catch (const std::runtime_error&) {
      std::unique_lock lock(shared_.mutex);
      if (shared_.changed.wait_for(lock, Seconds(2), [&] { return shared_.is_closing; })) return;
    }
  }
}

void TrialPods::prepare(std::vector<PodStatus> pods) {
  sort_by_rank(pods, trial_);
  use_servers(servers_of_pods(pods), trial_);
  const auto deadline = Clock::now() + shared_.experiment.lease;
  while (true) {
    Findings findings;
    const auto errors = preflight_for_trial(
        pod_connector(experiment_, trial_, shared_.watch, release_.get_token()), findings);
    if (errors.empty()) return add_image_facts(cluster_->hosts(), pods, shared_.experiment, trial_);
    const auto text = fmt::format("in job {}: {}", job_, fmt::join(errors, "\n  "));
    // The pods have come through the queue, and outlast an API server that restarts.
    const bool may_pass = is_passing_exec_fault(text);
    pause(Seconds(1));
    if (const auto ending = shared_.watch.ending_of_job(job_))
      throw remote::HostGone(ending->text + (earlier_ ? "" : " before its trial began"));
    if (!may_pass || release_.stop_requested()) throw std::runtime_error(text);
    if (Clock::now() > deadline) throw remote::HostGone(text);
    shared_.warn(errors.front() + "; trying again");
  }
}

}  // namespace sweep
