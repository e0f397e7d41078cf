#include "sweep/driver/trial/job.h"

#include <algorithm>
#include <limits>
#include <set>
#include <utility>

namespace sweep {
namespace {

using Phase = ProcessState::Phase;

constexpr double never = std::numeric_limits<double>::infinity();
// The process that failed first may be slower to exit than those it took down.
constexpr double time_to_settle = 1.0;
constexpr double port_check_interval = 0.1;
// It takes a second to learn anything, so it need not compete with the start of a trial.
constexpr double telemetry_delay = 0.5;
// A service may have printed that it is ready while no driver was there to read it.
constexpr double time_to_catch_up = 10;

}  // namespace

Job::Job(JobPlan plan, JobLimits limits, const Fleet& fleet, Executor& executor,
         OpenOutput open_output, double now)
    : plan_(std::move(plan)),
      limits_(limits),
      fleet_(fleet),
      executor_(executor),
      open_output_(std::move(open_output)),
      states_(plan_.size()),
      stage_entered_(now),
      stage_began_(now),
      last_new_output_(now) {
  for (std::size_t i = 0; i < plan_.size(); ++i) {
    by_key_[plan_[i].spec.key()] = i;
    has_kept_ = has_kept_ || plan_[i].is_kept();
    if (!fleet_.is_reachable[plan_[i].node]) lose(plan_[i].node, {"it cannot be reached"}, now);
  }
}

void Job::attach(bool needs_setup) {
  needs_setup_ = needs_setup;
  // An earlier driver may have fetched the last of their lines.
  has_news_for_stop_ = std::ranges::any_of(plan_, &PlannedProcess::prompts_stop);
  for (std::size_t i = 0; i < plan_.size(); ++i) attach_to(i);
}

void Job::take_over_services() {
  for (std::size_t i = 0; i < plan_.size(); ++i) {
    if (plan_[i].is_taken_over) attach_to(i);
  }
}

void Job::attach_to(std::size_t process) {
  if (lost_nodes_.contains(plan_[process].node)) return;
  states_[process].phase = Phase::attaching;
  executor_.attach(plan_[process], open_output_(process));
}

void Job::handle(const Event& event, double now) {
  if (const auto* host = std::get_if<HostEvent>(&event)) {
    handle_host(*host, now);
  } else if (const auto* output = std::get_if<OutputEvent>(&event)) {
    const auto found = by_key_.find(output->key);
    if (found == by_key_.end()) return;
    const auto& process = plan_[found->second];
    if (output->is_new && (process.is_workload() || process.ends_stage())) last_new_output_ = now;
    if (output->is_ready) states_[found->second].is_ready = true;
    if (output->rate) latest_rate_ = output->rate;
    if (output->has_step && process.is_workload()) note_step(now);
    if (output->is_steady || process.prompts_stop) has_news_for_stop_ = true;
  }
}

void Job::handle_host(const HostEvent& event, double now) {
  if (std::ranges::count(plan_, event.node, &PlannedProcess::node) == 0) return;
  if (const auto* news = std::get_if<remote::ProcessNews>(&event.news)) {
    update(*news, now);
  } else if (const auto* lost = std::get_if<remote::HostLost>(&event.news)) {
    lose(event.node, *lost, now);
  } else if (std::holds_alternative<remote::LinkUp>(event.news)) {
    last_new_output_ = now;
  } else if (const auto* ports = std::get_if<remote::PortsListed>(&event.news)) {
    next_port_check_[event.node] = now + port_check_interval;
    for (std::size_t i = 0; i < plan_.size(); ++i) {
      if (plan_[i].node != event.node || !states_[i].started) continue;
      states_[i].listening = states_[i].listening || ports->listening.contains(plan_[i].port);
    }
  }
}

void Job::update(const remote::ProcessNews& news, double now) {
  const auto found = by_key_.find(news.key);
  if (found == by_key_.end()) return;
  auto& state = states_[found->second];
  if (state.phase == Phase::gone) return;
  const auto& process = plan_[found->second];
  if (news.left) {
    state.phase = Phase::gone;
    state.left_running = true;
    state.ended = now;
    return;
  }
  if (!news.exists) {
    state.phase = Phase::waiting;
    if (process.is_taken_over || (needs_setup_ && !fleet_.nodes[process.node].is_set_up)) {
      state = {.phase = Phase::gone, .how = remote::Ending::vanished, .ended = now};
    }
    return;
  }
  state.phase = news.gone ? Phase::gone : Phase::running;
  if (!state.started) state.started = now - news.started_seconds_ago;
  if (process.is_workload() && process.after.empty()) {
    last_start_ = std::max(last_start_, *state.started);
  }
  if (news.sizes_at_stop) state.sizes_at_stop = news.sizes_at_stop;
  if (news.end && !state.how) {
    state.how = news.end->how;
    state.status = news.end->status;
    state.ended = now - news.end->seconds_ago;
  } else if (news.end && news.end->how == remote::Ending::vanished) {
    state.abandoned = true;
  }
  if (process.probes && state.succeeded()) states_[*process.probes].is_ready = true;
}

void Job::lose(std::size_t node, const remote::HostLost& loss, double now) {
  lost_nodes_.emplace(node, loss.reason);
  for (std::size_t i = 0; i < plan_.size(); ++i) {
    auto& state = states_[i];
    if (plan_[i].node != node || state.phase == Phase::gone) continue;
    // If the host comes back, nothing of this job may start or go on there.
    if (state.phase != Phase::waiting) executor_.stop(plan_[i]);
    state.phase = Phase::gone;
    state.abandoned = true;
    state.abandoned_as = loss.how;
    if (state.how) continue;
    state.how = remote::Ending::vanished;
    state.ended = now;
  }
}

void Job::interrupt() { ++interrupts_; }

void Job::skip(double now) {
  if (cutoff_ != Cutoff::none || failure_seen_ || stage_ == Stage::after) return;
  cutoff_ = Cutoff::skipped;
  cutoff_time_ = now;
}

// A step that arrives after the cutoff may have been made before it.
void Job::note_step(double now) {
  if (cutoff_ != Cutoff::none) {
    if (now < cutoff_time_ + time_to_settle) last_step_ = cutoff_time_;
    return;
  }
  if (last_step_) longest_pause_ = std::max(longest_pause_, now - *last_step_);
  last_step_ = now;
}

double Job::steps_missed_for() const {
  constexpr double time_between_polls = 1;
  if (cutoff_ != Cutoff::duration || !last_step_) return 0;
  const double silence = cutoff_time_ - *last_step_;
  const double usual = std::max(longest_pause_, time_between_polls);
  return silence > std::max(3 * usual, limits_.duration->count() / 10) ? silence : 0;
}

double Job::advance(double now) {
  wake_at_ = never;
  if (std::ranges::count(states_, Phase::attaching, &ProcessState::phase) > 0) return wake_at_;
  while (!done_ && advance_stage(now)) {
    done_ = stage_ == Stage::after;
    if (done_) break;
    stage_ = static_cast<Stage>(static_cast<int>(stage_) + 1);
    stopping_ = false;
    stage_entered_ = stage_began_ = last_new_output_ = now;
  }
  return wake_at_;
}

// Returns whether all of the stage is gone.
bool Job::advance_stage(double now) {
  stopping_ = stopping_ || stage_is_over(now);
  if (!stopping_) {
    start_what_is_ready(now);
    return false;
  }
  bool all_gone = true;
  const bool may_leave = has_kept_ && may_leave_services();
  for (std::size_t i = 0; i < plan_.size(); ++i) {
    auto& state = states_[i];
    if (plan_[i].stage != stage_ || state.phase != Phase::running) continue;
    all_gone = false;
    if (state.how || state.stop_sent) continue;
    state.stop_sent = true;
    if (may_leave && plan_[i].is_kept()) {
      executor_.leave(plan_[i]);
    } else {
      executor_.stop(plan_[i]);
    }
  }
  return all_gone;
}

// After a timeout or a stall, a service may hang or still be busy with this trial's requests.
bool Job::may_leave_services() const {
  const bool is_meant = cutoff_ == Cutoff::steady || cutoff_ == Cutoff::duration;
  if ((cutoff_ != Cutoff::none && !is_meant) || interrupts_ > 0) return false;
  for (std::size_t i = 0; i < plan_.size(); ++i) {
    if (plan_[i].is_workload() && states_[i].phase == Phase::waiting) return false;
    if (plan_[i].is_kept() && states_[i].how) return false;
  }
  return lost_nodes_.empty();
}

bool Job::stage_is_over(double now) {
  stop_clocks_for_services(now);
  bool all_ended = true;
  bool any_essential_runs = false;
  for (std::size_t i = 0; i < plan_.size(); ++i) {
    const auto& state = states_[i];
    if (plan_[i].is_essential() && state.how && !state.succeeded()) {
      failure_seen_ = failure_seen_.value_or(now);
    }
    if (plan_[i].stage != stage_ || state.how) continue;
    // It may have started under an earlier driver.
    if (!has_kept_ || plan_[i].ends_stage())
      stage_began_ = std::min(stage_began_, state.started.value_or(now));
    all_ended = all_ended && !plan_[i].ends_stage();
    any_essential_runs |= plan_[i].is_essential() && state.phase == Phase::running;
  }
  if (all_ended) return true;
  if (stage_ == Stage::after) return interrupts_ > 1 || limit_reached(now) != Cutoff::none;
  if (failure_seen_) {
    return !any_essential_runs || interrupts_ > 0 || reached(*failure_seen_ + time_to_settle, now);
  }
  if (cutoff_ == Cutoff::none) {
    cutoff_ = reason_to_cut_off(now);
    cutoff_time_ = now;
  }
  return cutoff_ != Cutoff::none;
}

Cutoff Job::reason_to_cut_off(double now) {
  if (interrupts_ > 0) return Cutoff::interrupted;
  for (const auto service : last_awaited_) {
    if (!gives_up_on(service, now)) continue;
    unready_ = service;
    return Cutoff::not_ready;
  }
  // Behind a broken link a process may have failed.
  const bool should_ask = std::exchange(has_news_for_stop_, false) && may_stop_ &&
                          stage_ == Stage::work && !any_link_is_down();
  if (should_ask && may_stop_()) return Cutoff::steady;
  return has_run_for_its_duration(now) ? Cutoff::duration : limit_reached(now);
}

// The hosts tell when each process started, so a resumed driver counts from the same moment.
bool Job::has_run_for_its_duration(double now) {
  if (!limits_.duration || stage_ != Stage::work || any_link_is_down()) return false;
  double last_start = 0;
  for (std::size_t i = 0; i < plan_.size(); ++i) {
    if (plan_[i].kind != results::ProcessKind::main) continue;
    if (!states_[i].started) return false;
    last_start = std::max(last_start, *states_[i].started);
  }
  return reached(last_start + limits_.duration->count(), now);
}

Cutoff Job::limit_reached(double now) {
  if (limits_.timeout && reached(stage_began_ + limits_.timeout->count(), now)) {
    return Cutoff::timeout;
  }
  // Behind a broken link there may be output that has not arrived.
  if (limits_.stall && !any_link_is_down() &&
      reached(last_new_output_ + limits_.stall->count(), now)) {
    return Cutoff::stalled;
  }
  return Cutoff::none;
}

void Job::start_what_is_ready(double now) {
  if (failure_seen_ && stage_ != Stage::after) return;
  for (std::size_t i = 0; i < plan_.size(); ++i) {
    const auto& process = plan_[i];
    if (process.stage != stage_ || states_[i].phase != Phase::waiting) continue;
    if (!is_ready(process, now)) continue;
    states_[i].phase = Phase::running;
    executor_.start(process, open_output_(i));
  }
}

bool Job::is_ready(const PlannedProcess& process, double now) {
  if (process.kind == results::ProcessKind::telemetry) {
    return reached(std::max(stage_began_, last_start_) + telemetry_delay, now);
  }
  if (process.probes) return states_[*process.probes].phase == Phase::running;
  if (process.after.empty()) return true;
  bool ready = true;
  for (std::size_t i = 0; i < plan_.size(); ++i) {
    const auto& state = states_[i];
    if (std::ranges::count(process.after, plan_[i].role) == 0) continue;
    if (has_become_ready(i)) continue;
    ready = false;
    if (plan_[i].ready) continue;
    auto& next_check = next_port_check_[plan_[i].node];
    if (!state.started || !reached(next_check, now)) continue;
    next_check = never;  // until the answer is in
    executor_.list_ports(plan_[i].node);
  }
  return ready;
}

bool Job::has_become_ready(std::size_t process) const {
  const auto& state = states_[process];
  const auto& ready = plan_[process].ready;
  if (plan_[process].is_taken_over) {
    // Only a probe can be repeated.
    return !state.how && (state.is_ready || !ready || ready->sign == Readiness::Sign::log);
  }
  return ready ? state.is_ready : state.listening || state.succeeded();
}

// Returns those with `ready` or `keep` that have started, and are not yet ready for those who wait.
std::vector<std::size_t> Job::awaited_services() const {
  std::vector<std::size_t> services;
  for (std::size_t i = 0; stage_ == Stage::work && i < plan_.size(); ++i) {
    const bool has_limit = plan_[i].ready || plan_[i].is_kept();
    if (has_limit && states_[i].phase != Phase::waiting && !has_become_ready(i))
      services.push_back(i);
  }
  if (services.empty()) return services;
  std::set<std::string> roles;
  for (std::size_t i = 0; i < plan_.size(); ++i) {
    if (states_[i].phase == Phase::waiting)
      roles.insert(plan_[i].after.begin(), plan_[i].after.end());
  }
  std::erase_if(services, [&](std::size_t i) { return !roles.contains(plan_[i].role); });
  return services;
}

// A model may load in silence, and the start of a kept service is no part of the trial's time.
void Job::stop_clocks_for_services(double now) {
  const auto services = awaited_services();
  for (const auto* list : {&services, &std::as_const(last_awaited_)}) {
    for (const auto i : *list) {
      last_new_output_ = now;
      if (plan_[i].is_kept()) stage_began_ = now;
    }
  }
  last_awaited_ = services;
}

// It does so once the service or its probe is gone, or its time is up.
bool Job::gives_up_on(std::size_t service, double now) {
  for (std::size_t i = 0; i < plan_.size(); ++i) {
    if (plan_[i].probes.value_or(i) == service && states_[i].phase == Phase::gone) return true;
  }
  if (any_link_is_down()) return false;
  const double limit = time_to_get_ready(plan_[service]).count();
  if (plan_[service].is_taken_over) return reached(stage_entered_ + limit, now);
  const double caught_up = stage_entered_ + std::min(limit, time_to_catch_up);
  return reached(std::max(states_[service].started.value_or(now) + limit, caught_up), now);
}

// Also sees to it that advance() is called at that time.
bool Job::reached(double time, double now) {
  if (time > now) wake_at_ = std::min(wake_at_, time);
  return time <= now;
}

bool Job::waits_only_for_broken_links() const {
  bool waits_for_others = false;
  for (std::size_t i = 0; i < plan_.size(); ++i) {
    const bool is_broken = fleet_.link_is_down[plan_[i].node];
    if (is_broken && states_[i].phase == Phase::attaching) return true;
    waits_for_others |= !is_broken && states_[i].phase == Phase::running;
  }
  return !waits_for_others && any_link_is_down();
}

bool Job::any_link_is_down() const {
  return std::ranges::any_of(
      plan_, [&](const PlannedProcess& process) { return fleet_.link_is_down[process.node]; });
}

}  // namespace sweep
