#include "sweep/backends/kubernetes/trial_pods.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "remote/attended.h"
#include "remote/text.h"
#include "results/text.h"
#include "sweep/backends/kubernetes/cluster_view.h"
#include "sweep/backends/kubernetes/objects.h"
#include "sweep/backends/kubernetes/pod_hosts.h"
#include "sweep/backends/kubernetes/pod_wait.h"
#include "sweep/backends/kubernetes/settings.h"
#include "sweep/backends/shell/granted_hosts.h"
#include "sweep/backends/shell/preflight.h"
#include "sweep/plan/render.h"

namespace sweep {

using PodNews = AllocationEvent::Kind;

TrialPods::Shared::Shared(const BackendCall& call, RunLease& run_lease, EventSink& sink)
    : experiment(call.experiment),
      run_id(call.run_id),
      share(call.share),
      kubectl(kubectl_for(call.experiment)),
      lease(run_lease),
      events(sink),
      watch(kubectl, run_id, [this](const auto& text) { post_once(PodNews::warning, text); }) {}

void TrialPods::Shared::post_once(PodNews kind, const std::string& text) {
  const std::lock_guard lock(mutex);
  if (told.insert(text).second) events.post(AllocationEvent{.kind = kind, .text = text});
}

TrialPods::TrialPods(Shared& shared, const NodeRequest& request,
                     std::optional<results::AttemptStart> earlier)
    : shared_(shared),
      ticket_(request.ticket),
      token_(request.token),
      trial_(request.trial.value()),
      earlier_(std::move(earlier)),
      job_(earlier_ ? earlier_->allocation : "") {
  if (earlier_) {
    shared_.watch.follow(job_);
  } else {
    const std::lock_guard lock(shared_.mutex);
    shared_.line.insert(ticket_);
  }
  thread_ = std::thread([this] { run(); });
}

TrialPods::~TrialPods() {
  TrialPods::release();
  thread_.join();
}

std::vector<std::size_t> TrialPods::join(Fleet& fleet, HostExecutor& executor) {
  const auto groups = earlier_ ? groups_of(*earlier_) : std::set<std::string>();
  links_.emplace(shared_.experiment, cluster_.value(), std::vector(groups.begin(), groups.end()),
                 shared_.events, fleet, executor);
  return links_->nodes();
}

std::string TrialPods::spec_for(const results::Trial& trial) const {
  return object_text(trial_job(shared_.experiment, trial, shared_.run_id, "any")["spec"]);
}

bool TrialPods::can_serve(const results::Trial& trial) const {
  return trial.num_nodes == trial_.num_nodes && !shared_.watch.ending_of_job(job_) &&
         spec_for(trial) == spec_for(trial_);
}

bool TrialPods::pause(Seconds time) {
  std::unique_lock lock(shared_.mutex);
  shared_.changed.wait_for(lock, release_.get_token(), time, [] { return false; });
  return !release_.stop_requested();
}

void TrialPods::post(PodNews kind, const std::string& text) const {
  shared_.events.post(AllocationEvent{ticket_, kind, text, job_, queued_seconds_});
}

void TrialPods::run() {
  try {
    prepare(get_pods());
    post(PodNews::granted, "");
  } catch (const remote::KubeRefusal& error) {
    const std::lock_guard lock(shared_.mutex);
    shared_.refusals.try_emplace(spec_for(trial_), error.what(), std::chrono::steady_clock::now());
    post(PodNews::rejected, error.what());
  } catch (const remote::ConnectionError& error) {
    shared_.lease.doubt();
    post(PodNews::ended, error.what());
  } catch (const std::exception& error) {
    // A node that cannot start a pod which is pinned to it does not stop the run.
    post(trial_.hosts.empty() ? PodNews::unusable : PodNews::ended, error.what());
  }
  leave_line();
  while (pause(Seconds(3600))) {
  }
  delete_job();
  links_.reset();
  cluster_.reset();
  is_over_ = true;
}

void TrialPods::repeat_recent_refusal() {
  const std::lock_guard lock(shared_.mutex);
  std::erase_if(shared_.refusals, [](const auto& entry) {
    return std::chrono::steady_clock::now() - entry.second.second > std::chrono::minutes(5);
  });
  const auto found = shared_.refusals.find(spec_for(trial_));
  if (found != shared_.refusals.end()) throw remote::KubeRefusal(found->second.first);
}

void TrialPods::join_line() {
  std::unique_lock lock(shared_.mutex);
  shared_.line.insert(ticket_);
  shared_.changed.wait(lock, release_.get_token(),
                       [&] { return *shared_.line.begin() == ticket_; });
  remote::throw_if_stopped(release_.get_token());
}

void TrialPods::leave_line() {
  const std::lock_guard lock(shared_.mutex);
  if (shared_.line.erase(ticket_) > 0) shared_.changed.notify_all();
}

std::vector<PodStatus> TrialPods::get_pods() {
  if (earlier_) return await_pods().value();
  const auto asked = std::chrono::steady_clock::now();
  for (int round = 1;; ++round) {
    join_line();
    repeat_recent_refusal();
    create_job(round == 1 ? "sweep-" + token_ : fmt::format("sweep-{}-{}", token_, round));
    if (auto pods = await_pods()) {
      leave_line();
      queued_seconds_ = Seconds(std::chrono::steady_clock::now() - asked).count();
      return std::move(*pods);
    }
    delete_job();
    leave_line();
    // By chance, so that two runs which each had a part do not meet again.
    const auto chance = std::stoi(remote::random_hex(2), nullptr, 16) / 512.0;
    const auto time = patience_with_part(shared_.experiment) * (0.5 + chance);
    post(
        round == 1 ? PodNews::note : PodNews::queued,
        fmt::format(
            "only some pods of job {} found a node ({}); giving those back, and asking again in {}",
            job_, reason_, results::format_duration(time.count())));
    pause(time);
  }
}

std::optional<std::vector<PodStatus>> TrialPods::await_pods() {
  const auto tell = [this](const std::string& reason) {
    post(PodNews::queued, fmt::format("job {} waits ({})", job_, reason));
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
        post(PodNews::queued, fmt::format("job {} waits ({})", job_, error.what()));
      } else if (++refusals == 3) {
        throw remote::KubeRefusal(fmt::format("Kubernetes refuses {} ({}); see `sweep check`",
                                              describe_pods(shared_.experiment, trial_),
                                              error.what()));
      }
    } catch (const remote::ConnectionError& error) {
      shared_.post_once(PodNews::warning,
                        fmt::format("Kubernetes does not answer ({}); trying again", error.what()));
    }
    pause(Seconds(2));
    remote::throw_if_stopped(release_.get_token());
  }
  if (!shared_.lease.is_suspended()) return;
  shared_.post_once(
      PodNews::warning,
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
  experiment_ =
      for_one_trial(shared_.experiment, trial_, servers_of_pods(pods), earlier_.has_value());
  PreflightOptions options{
      .run_id = shared_.run_id,
      .share = shared_.share,
      .change_nothing = earlier_.has_value(),
      .tells_of_uploads = false,  // each trial's pods get one anew
      .trials = {trial_},
      .note = [this](const std::string& text) { shared_.post_once(PodNews::note, text); },
      .stop = release_.get_token()};
  if (earlier_) options.busy_with_this_run = {earlier_->hosts.begin(), earlier_->hosts.end()};

  const auto deadline = std::chrono::steady_clock::now() + shared_.experiment.lease;
  while (true) {
    cluster_.emplace(experiment_,
                     pod_connector(experiment_, trial_, shared_.watch, release_.get_token()));
    Findings findings;
    run_preflight(experiment_, *cluster_, options, findings);
    const auto errors = errors_after_warning(
        findings, [this](const auto& line) { shared_.post_once(PodNews::warning, line); });
    if (errors.empty()) return add_image_facts(cluster_->hosts(), pods, shared_.experiment, trial_);
    const auto text = fmt::format("in job {}: {}", job_, fmt::join(errors, "\n  "));
    // The pods have come through the queue, and outlast an API server that restarts.
    const bool may_pass = is_passing_exec_fault(text);
    pause(Seconds(1));
    if (const auto ending = shared_.watch.ending_of_job(job_))
      throw remote::HostGone(ending->text + (earlier_ ? "" : " before its trial began"));
    if (!may_pass || release_.stop_requested()) throw std::runtime_error(text);
    if (std::chrono::steady_clock::now() > deadline) throw remote::HostGone(text);
    shared_.post_once(PodNews::warning, errors.front() + "; trying again");
  }
}

}  // namespace sweep
