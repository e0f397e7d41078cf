#include "sweep/driver/runner.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "results/cause_names.h"
#include "results/text.h"
#include "sweep/driver/trial/crowding.h"
#include "sweep/plan/keeping.h"
#include "sweep/plan/render.h"
#include "sweep/plan/setup.h"
#include "sweep/plan/sharing.h"

namespace sweep {

Runner::Runner(LiveAttempt::Context context, Study& study, EventSource& events, Observer& observer)
    : context_(context),
      study_(study),
      events_(events),
      observer_(observer),
      schedule_(context.experiment, context.recorder.run(), study.postponed(),
                context.allocator.terms().rank),
      hosts_(context.fleet, observer, context.allocator.terms().per_trial),
      kept_(context.experiment, context.fleet, context.executor, observer) {
  for (const auto& obstacle : obstacles_to_keeping(context.experiment)) observer_.warn(obstacle);
}

void Runner::decide_on_sharing() {
  const bool nodes_show_host =
      std::ranges::any_of(context_.fleet.nodes, &Node::containers_see_all_gpus);
  shares_hosts_ = shares_hosts(context_.experiment, nodes_show_host);
  if (const auto obstacle = obstacle_to_sharing(context_.experiment, nodes_show_host);
      !obstacle.empty())
    observer_.warn(obstacle);
}

std::shared_ptr<LiveAttempt> Runner::add(Active active) {
  if (is_interrupted_) active.attempt->interrupt();
  return active_.emplace_back(std::move(active)).attempt;
}

std::shared_ptr<LiveAttempt> Runner::start_hooks(Hook hook, const std::vector<std::size_t>& nodes) {
  const auto& [experiment, fleet, allocator, executor, recorder] = context_;
  const bool is_setup = hook == Hook::setup;
  if (is_setup ? !needs_setup(experiment) : experiment.hooks.teardown.empty()) return nullptr;
  std::vector<std::size_t> targets;
  for (const auto node : nodes) {
    const bool is_up = !fleet.link_is_down[node] && fleet.health[node] != Health::down;
    if (is_setup ? lacks_setup(node) : is_up) targets.push_back(node);
  }
  if (targets.empty()) return nullptr;
  const std::string name = is_setup ? "setup" : "teardown";
  // The recorder knows of a number only once it has logs under it, and has to search for it.
  int& number = hook_numbers_[name];
  number = number == 0 ? recorder.unused_number(name) : number + 1;
  const auto render = is_setup ? render_setup : render_teardown;
  auto plan = render(experiment, attempt_group(name, number), fleet.nodes, targets);
  return add({std::make_shared<LiveAttempt>(context_, name, number, std::move(plan), now())});
}

std::shared_ptr<LiveAttempt> Runner::start_trial(const results::Trial& trial, const Grant& grant) {
  return add({std::make_shared<LiveAttempt>(context_, kept_, trial, grant, contested_ports_)});
}

std::shared_ptr<LiveAttempt> Runner::attach(const results::Trial& trial,
                                            const std::vector<std::size_t>& nodes) {
  observer_.note("re-attaching to " + results::describe(trial.parameters));
  const auto& start = context_.recorder.run().last_attempt(trial.id)->start;
  return add({.attempt = std::make_shared<LiveAttempt>(context_, kept_, trial, start, nodes, now()),
              .started_here = false});
}

void Runner::abandon(const results::Trial& trial, const std::string& why) {
  const auto& start = context_.recorder.run().last_attempt(trial.id)->start;
  const results::AttemptEnd end{
      .trial_id = trial.id,
      .number = start.number,
      .status = results::Status::lost,
      .cause = results::causes::allocation_ended,
      .failure = results::Failure{.summary = why},
      .processes = std::vector<results::ProcessOutcome>(start.processes.size())};
  context_.recorder.append(end);
  schedule_.settle(trial, end, false);
  observer_.trial_ended(trial, {}, end);
}

void Runner::skip(const results::Trial& trial, const std::string& cause, results::Failure why) {
  const results::AttemptEnd end{.trial_id = trial.id,
                                .number = 0,
                                .status = results::Status::skipped,
                                .cause = cause,
                                .failure = std::move(why)};
  // Having been lost says more about a trial than that it could not be tried again. Being
  // pruned is a result, though, which a search waits for.
  const auto* last = context_.recorder.run().last_attempt(trial.id);
  const bool was_lost = last != nullptr && last->end->status == results::Status::lost;
  if (!was_lost || cause == results::causes::pruned) context_.recorder.append(end);
  schedule_.settle(trial, end, true);
  observer_.trial_ended(trial, {}, end);
}

bool Runner::skip_if_pruned(const results::Trial& trial) {
  const auto smaller = schedule_.pruned_by(trial);
  if (smaller) skip(trial, results::causes::pruned, {*smaller + " already ran out of GPU memory"});
  return smaller.has_value();
}

void Runner::add_trials_due(bool awaits_nodes) {
  const bool is_over = is_idle() && !awaits_nodes && schedule_.waiting().empty();
  const auto due = study_.more_trials(context_.recorder.run(), is_over);
  if (due.empty()) return;
  results::TrialsAdded added;
  for (const auto& trial : due)
    (trial.profiled ? added.profiled_trials : added.trials).push_back(trial);
  context_.recorder.append(added);
  for (const auto& trial : due) schedule_.add(trial);
}

void Runner::apply_time_limits() {
  for (const auto& active : active_) {
    auto& attempt = *active.attempt;
    if (attempt.is_trial())
      attempt.limit_time(study_.time_limit(context_.recorder.run(), attempt.trial()));
  }
}

bool Runner::advance(double& wake_at) {
  const double time = now();
  for (auto& active : active_) {
    auto& attempt = *active.attempt;
    wake_at = std::min(wake_at, attempt.advance(time));
    if (!active.announced && attempt.job() && attempt.is_trial()) {
      active.announced = true;
      observer_.progress(progress_of(attempt));
      observer_.trial_started(attempt.trial(), attempt.start());
    }
    if (attempt.is_done()) settle(active);
  }
  if (is_interrupted_) kept_.stop_all();
  return active_.remove_if([](const Active& active) { return active.attempt->is_done(); }) > 0;
}

void Runner::settle(const Active& active) {
  const auto& attempt = *active.attempt;
  if (!attempt.end()) return;
  const auto& end = *attempt.end();
  if (attempt.is_teardown()) {
    for (const auto& warning : end.warnings) observer_.warn(warning);
  }
  if (!attempt.is_trial()) return;
  if (end.cause == results::causes::address_in_use) {
    for (const auto& process : attempt.job()->plan()) {
      contested_ports_[context_.fleet.nodes[process.node].address].insert(process.port);
    }
  }
  if (active.started_here) {
    seconds_spent_ += now() - attempt.start().time;
    ++attempts_timed_;
  }
  const bool is_crowded_out = was_crowded_out(end);
  const bool uses_a_retry =
      active.started_here && !is_crowded_out && end.cause != results::causes::stale_service;
  const bool again = schedule_.settle(attempt.trial(), end, uses_a_retry);
  observer_.trial_ended(attempt.trial(), attempt.start(), end);
  if (end.cause == cannot_share_cause && std::exchange(shares_hosts_, false)) {
    observer_.warn("pack: further trials share no host; " + end.failure->remedy);
  }
  if (again && !is_interrupted_) {
    observer_.note(is_crowded_out ? "trying it again on a host of its own" : "trying it again");
  }
}

bool Runner::handle(const Event& event) {
  const auto* host = std::get_if<HostEvent>(&event);
  const bool has_changed = host != nullptr && hosts_.handle(*host);
  const bool is_down = has_changed && context_.fleet.health[host->node] == Health::down;
  kept_.handle(event);
  for (auto& active : active_) {
    auto& attempt = *active.attempt;
    attempt.handle(event, now());
    // A neighbour's loss may hold the host back while this trial is still choosing its ports.
    if (is_down && !attempt.job() && !attempt.start().share.gpus.empty() &&
        attempt.involved_nodes().front() == host->node) {
      attempt.give_up();
    }
  }
  return has_changed;
}

void Runner::lose_nodes(const std::vector<std::size_t>& nodes, const std::string& why) {
  for (const auto node : nodes) handle(HostEvent{node, remote::HostLost{why}});
}

void Runner::interrupt() {
  is_interrupted_ = true;
  for (auto& active : active_) active.attempt->interrupt();
}

bool Runner::give_up_unreachable() {
  kept_.give_up_unreachable();
  return active_.remove_if([](const Active& active) {
    const auto& job = active.attempt->job();
    if (job && job->waits_only_for_broken_links()) active.attempt->give_up();
    return active.attempt->is_done();
  }) > 0;
}

bool Runner::lacks_setup(std::size_t node) const {
  return needs_setup(context_.experiment) && !context_.fleet.nodes[node].is_set_up &&
         context_.fleet.health[node] != Health::down;
}

std::vector<Held> Runner::held() const {
  std::vector<Held> all;
  for (const auto& active : active_)
    all.push_back({active.attempt->involved_nodes(), active.attempt->start().share.gpus});
  return all;
}

bool Runner::may_share(const results::Trial& trial) const {
  if (!shares_hosts_) return false;
  const auto* last = context_.recorder.run().last_attempt(trial.id);
  return last == nullptr || !last->end || !was_crowded_out(*last->end);
}

Progress Runner::progress() const {
  if (active_.empty()) {
    return {.done = schedule_.done(),
            .total = schedule_.total(),
            .activity = kept_.is_stopping() ? "stopping the kept services" : ""};
  }
  return progress_of(*active_.front().attempt);
}

Progress Runner::progress_of(const LiveAttempt& attempt) const {
  Progress progress{.done = schedule_.done(), .total = schedule_.total()};
  const auto& job = attempt.job();
  progress.activity =
      attempt.is_trial() ? results::describe(attempt.trial().parameters) : attempt.start().trial_id;
  if (attempt.trial().profiled) progress.activity += " (profiled)";
  if (active_.size() > 1) progress.activity += fmt::format(" and {} more", active_.size() - 1);
  if (job) {
    if (const auto services = job->awaited_services(); !services.empty())
      progress.activity += ", waiting for " + job->plan()[services.front()].role;
    progress.seconds = now() - attempt.start().time;
    progress.rate = job->latest_rate();
    const double silence = now() - job->last_new_output();
    const double stall = context_.experiment.stall.value_or(Seconds(3600)).count();
    if (silence > std::min(120.0, stall / 4)) progress.silent_for = silence;
  }
  if (attempts_timed_ > 0 && attempt.is_trial()) {
    const double each = seconds_spent_ / attempts_timed_;
    progress.seconds_left = each * static_cast<double>(schedule_.waiting().size()) /
                                static_cast<double>(active_.size()) +
                            std::max(0.0, each - progress.seconds);
  }
  return progress;
}

}  // namespace sweep
