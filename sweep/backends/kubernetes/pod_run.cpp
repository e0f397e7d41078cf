#include "sweep/backends/kubernetes/pod_run.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "remote/last_moment.h"
#include "remote/shell.h"
#include "sweep/backends/kubernetes/cluster_check.h"
#include "sweep/backends/kubernetes/cluster_view.h"
#include "sweep/backends/kubernetes/leftovers.h"
#include "sweep/backends/kubernetes/settings.h"
#include "sweep/backends/kubernetes/trial_pods.h"
#include "sweep/backends/shell/grouped_run.h"
#include "sweep/plan/keeping.h"

namespace sweep {
namespace {

class PodRun : public GroupedRun {
 public:
  PodRun(const BackendCall& call, bool studies_nodes)
      : GroupedRun(call, "`node_selector` under `kubernetes`"), studies_nodes_(studies_nodes) {
    const auto& experiment = call_.experiment;
    const auto keeps = [&](const Role& role) { return is_kept(experiment, role); };
    terms_ = {.per_trial = true,
              .most_at_once =
                  experiment.packs() ? settings_of<KubernetesSettings>(experiment).max_jobs : 1,
              .keeps_nodes = experiment.reuse || std::ranges::any_of(experiment.roles, keeps)};
  }

  int prepare(const results::Run& earlier, Findings& findings) override {
    check_driver_side(call_.experiment);
    lease_.emplace(call_.experiment, call_.run_id);
    if (earlier.start().run_id.empty())
      return check_cluster(call_, findings, CheckDepth::quick).gpus_per_node;
    // What the cluster would refuse now must not keep a running trial's result from being fetched.
    live_jobs_ = take_over_jobs(call_.experiment, earlier, *lease_);
    const auto& trials = earlier.start().trials;
    if (trials.empty()) return 1;
    return std::ranges::max(trials, {}, &results::Trial::gpus_per_node).gpus_per_node;
  }

  std::vector<results::HostFacts> facts(const results::Run& earlier) override {
    const auto& known = earlier.start().hosts;
    if (!studies_nodes_) return known;
    std::vector<results::HostFacts> hosts;
    for (const auto& server : call_.experiment.servers) {
      const auto old = std::ranges::find(known, server.name, &results::HostFacts::host);
      hosts.push_back(old == known.end() ? results::HostFacts{server.name} : *old);
    }
    return hosts;
  }

  void close(const results::RunWriter& writer, Findings& findings) override {
    if (!shared_) return;
    {
      const std::lock_guard lock(shared_->mutex);
      shared_->is_closing = true;
      shared_->changed.notify_all();
    }
    end_groups();
    lease_.reset();
    try {
      remove_objects();
    } catch (const std::runtime_error& error) {
      findings.warn("", fmt::format("could not remove the run's Jobs ({}); they go when the lease "
                                    "runs out, or with `sweep clean {}`",
                                    error.what(), remote::quote(writer.folder().root().string())));
    }
    shared_.reset();
  }

 private:
  Terms terms() const override { return terms_; }

  void open_site(EventSink& events, const results::RunWriter& /*writer*/) override {
    shared_.emplace(call_, *lease_, events);
    lease_->warn_through([&events](const std::string& text) {
      events.post(AllocationEvent{.kind = AllocationEvent::Kind::warning, .text = text});
    });
  }

  std::unique_ptr<HostGroup> new_group(const NodeRequest& request,
                                       std::optional<results::AttemptStart> earlier) override {
    return std::make_unique<TrialPods>(*shared_, request, std::move(earlier));
  }

  std::string why_gone(const std::string& job) override {
    return live_jobs_.contains(job) ? "" : "the run no longer has the pods of job " + job;
  }

  std::optional<AllocationEnd> why_ended(const std::string& job) override {
    const auto ending = shared_->watch.ending_of_job(job);
    if (!ending) return std::nullopt;
    lease_->doubt();
    if (ending->kind == PodEnding::Kind::out_of_memory) {
      return AllocationEnd{results::Status::failed, ending->cause, ending->text,
                           "lower the batch size, or raise the memory limit in `pod`"};
    }
    return AllocationEnd{.cause = ending->cause, .text = ending->text};
  }

  void remove_objects() {
    const auto& kubectl = shared_->kubectl;
    delete_run_objects(kubectl, call_.run_id);
    std::vector<std::string> stranded;
    for (const auto& pod : shared_->watch.await_removal(Seconds(20))) {
      if (pod.has_silent_node) stranded.push_back(pod.name);
    }
    if (!remote::is_after_last_moment()) delete_pods_at_once(kubectl, stranded);
  }

  bool studies_nodes_;
  Terms terms_;
  std::set<std::string> live_jobs_;  // those that an earlier driver left running
  std::optional<RunLease> lease_;
  std::optional<TrialPods::Shared> shared_;
};

}  // namespace

std::unique_ptr<BackendRun> pod_run(const BackendCall& call, bool studies_nodes) {
  return std::make_unique<PodRun>(call, studies_nodes);
}

}  // namespace sweep
