#include "sweep/driver/driver.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "results/text.h"
#include "sweep/errors.h"
#include "sweep/plan/render.h"

namespace sweep {
namespace {

constexpr double progress_interval = 1;
// After a signal, hosts out of reach are left to their lease.
constexpr double patience_after_signal = 10;

results::Failure lack_of_hosts(const results::Trial& trial, const Fleet& fleet) {
  for (const auto& host : trial.hosts) {
    const auto node = find_node(fleet.nodes, host);
    if (node && fleet.health[*node] != Health::down) continue;
    const bool is_explained = node && fleet.why_set_aside.contains(*node);
    return {.summary = fmt::format("{} cannot be used{}", host,
                                   is_explained ? ": " + fleet.why_set_aside.at(*node) : ""),
            .host = host};
  }
  return {.summary = "too few healthy hosts are left; `sweep resume` tries again"};
}

}  // namespace

Driver::Driver(const Experiment& experiment, Study& study, Fleet& fleet, EventSource& events,
               Recorder& recorder, Observer& observer)
    : experiment_(experiment),
      study_(study),
      fleet_(fleet),
      events_(events),
      recorder_(recorder),
      observer_(observer),
      schedule_(experiment, recorder.run()) {}

int Driver::run() {
  attach_to_open_attempts();
  while (true) {
    if (signal_ == 0 && (std::exchange(may_start_more_, false) || active_.empty())) {
      start_what_fits();
    }
    if (active_.empty() && (signal_ != 0 || schedule_.waiting().empty())) break;
    run_active();
  }
  tear_down();
  return signal_;
}

// Null where there is nothing to run.
std::shared_ptr<const Attempt> Driver::run_hooks(const std::string& name) {
  const bool is_setup = name == "setup";
  std::vector<std::size_t> targets;
  for (std::size_t node = 0; node < fleet_.nodes.size(); ++node) {
    const bool is_up = !fleet_.link_is_down[node] && fleet_.health[node] != Health::down;
    if (is_setup ? lacks_setup(node) : is_up) targets.push_back(node);
  }
  const int number = recorder_.unused_number(name);
  const auto render = is_setup ? render_setup : render_teardown;
  auto plan = render(experiment_, attempt_group(name, number), fleet_.nodes, targets);
  if (plan.empty()) return nullptr;
  auto hooks = std::make_shared<Attempt>(context(), name, number, std::move(plan), events_.now());
  if (signal_ != 0) hooks->interrupt();
  active_.push_back({hooks});
  while (!active_.empty()) run_active();
  return hooks;
}

// Returns whether there was nothing to do.
bool Driver::set_up() {
  if (!needs_setup(experiment_)) return true;
  const auto hooks = run_hooks("setup");
  if (!hooks) return true;
  const auto& end = hooks->end();
  if (signal_ != 0 || !end || !end->failure) return false;
  auto message = "the setup failed: " + end->failure->summary;
  for (const auto& line : end->failure->last_lines) message += "\n  " + line;
  const bool others_remain =
      std::ranges::count(fleet_.health, Health::down) + 1 < std::ssize(fleet_.health);
  if (recorder_.run().attempts().empty() && !(study_.tolerates_broken_hosts() && others_remain)) {
    tear_down();
    throw UsageError(message);
  }
  if (end->cause == "host_lost" || end->cause == "lease_expired") return false;
  const auto node = hooks->job()->plan()[end->failure->process.value()].node;
  unusable_.insert(node);
  set_aside(node, Health::down, message);
  return false;
}

void Driver::tear_down() {
  const auto hooks = run_hooks("teardown");
  if (!hooks || !hooks->end()) return;
  for (const auto& warning : hooks->end()->warnings) observer_.warn(warning);
}

void Driver::attach_to_open_attempts() {
  for (const auto& trial : recorder_.run().start().trials) {
    const auto* last = recorder_.run().last_attempt(trial.id);
    if (last == nullptr || last->end) continue;
    observer_.note("re-attaching to " + results::describe(trial.parameters));
    active_.push_back(
        {.attempt = std::make_shared<Attempt>(context(), trial, last->start, events_.now()),
         .started_here = false});
  }
}

bool Driver::lacks_setup(std::size_t node) const {
  return needs_setup(experiment_) && !fleet_.nodes[node].is_set_up &&
         fleet_.health[node] != Health::down;
}

void Driver::add_trials_due() {
  const bool is_idle = active_.empty() && schedule_.waiting().empty();
  const results::TrialsAdded added{study_.more_trials(recorder_.run(), is_idle)};
  if (added.trials.empty()) return;
  recorder_.append(added);
  for (const auto& trial : added.trials) schedule_.add(trial);
}

void Driver::start_what_fits() {
  add_trials_due();
  if (active_.empty() && !schedule_.waiting().empty() && !set_up()) return;
  // A setup runs alone, so the running trials have to end first.
  bool may_start = true;
  for (std::size_t node = 0; node < fleet_.nodes.size(); ++node) may_start &= !lacks_setup(node);
  while (may_start) {
    NodesHeld held;
    for (const auto& active : active_) {
      held.push_back(nodes_involved(experiment_, active.attempt->nodes(), fleet_.nodes));
    }
    auto next = next_trial(experiment_, schedule_, fleet_, held);
    may_start = next.has_value();
    if (next) start(std::move(*next));
  }
  for (const auto& active : active_) {
    active.attempt->limit_time(study_.time_limit(recorder_.run(), active.attempt->trial()));
  }
}

void Driver::start(NextTrial next) {
  const auto trial = schedule_.take(next.position);
  if (next.nodes) {
    active_.push_back(
        {std::make_shared<Attempt>(context(), trial, std::move(*next.nodes), contested_ports_)});
    return;
  }
  if (const auto size = schedule_.pruned_by(trial)) {
    skip(trial, "pruned", {fmt::format("batch size {} already ran out of GPU memory", *size)});
  } else {
    skip(trial, "too_few_hosts", lack_of_hosts(trial, fleet_));
  }
  add_trials_due();
}

void Driver::skip(const results::Trial& trial, const std::string& cause, results::Failure why) {
  const results::AttemptEnd end{.trial_id = trial.id,
                                .number = 0,
                                .status = results::Status::skipped,
                                .cause = cause,
                                .failure = std::move(why)};
  // Having been lost says more about a trial than that it could not be tried again.
  const auto* last = recorder_.run().last_attempt(trial.id);
  if (last == nullptr || last->end->status != results::Status::lost) recorder_.append(end);
  schedule_.settle(trial, end, true);
  observer_.trial_ended(trial, end);
}

// Lets the attempts do what is due, then waits for one event.
void Driver::run_active() {
  const double now = events_.now();
  double deadline = now + progress_interval;
  for (auto& active : active_) {
    auto& attempt = *active.attempt;
    deadline = std::min(deadline, attempt.advance(now));
    if (!active.announced && attempt.job() && !attempt.trial().id.empty()) {
      active.announced = true;
      show_progress(attempt, now);
      observer_.trial_started(attempt.trial(), attempt.start());
    }
    if (attempt.is_done()) reap(active);
  }
  if (active_.remove_if([](const Active& active) { return active.attempt->is_done(); }) > 0) {
    may_start_more_ = true;
    return;
  }
  if (active_.empty()) return;

  const auto out_of_reach = [&](const Active& active) {
    const auto& job = active.attempt->job();
    return job && job->waits_only_for_broken_links();
  };
  if (give_up_at_ && now >= *give_up_at_ && active_.remove_if(out_of_reach) > 0) return;

  show_progress(*active_.front().attempt, now);
  if (const auto event = events_.next(deadline)) dispatch(*event);
}

void Driver::reap(const Active& active) {
  const auto& attempt = *active.attempt;
  if (attempt.trial().id.empty()) return;
  if (!attempt.end()) {
    schedule_.put_back(attempt.trial());
    return;
  }
  const auto& end = *attempt.end();
  if (end.cause == "address_in_use") {
    for (const auto& process : attempt.job()->plan()) {
      contested_ports_[fleet_.nodes[process.node].address].insert(process.port);
    }
  }
  if (active.started_here) {
    seconds_spent_ += events_.now() - attempt.start().time;
    ++attempts_timed_;
  }
  const bool again = schedule_.settle(attempt.trial(), end, active.started_here);
  observer_.trial_ended(attempt.trial(), end);
  if (again && signal_ == 0) observer_.note("trying it again");
}

void Driver::dispatch(const Event& event) {
  if (const auto* host = std::get_if<HostEvent>(&event)) watch_host(*host);
  if (const auto* echo = std::get_if<EchoEvent>(&event)) observer_.echo(echo->lines);
  if (const auto* signal = std::get_if<SignalEvent>(&event)) interrupt(signal->number);
  for (auto& active : active_) active.attempt->handle(event, events_.now());
}

void Driver::watch_host(const HostEvent& event) {
  const auto node = event.node;
  const auto& name = fleet_.nodes[node].name;
  if (const auto* fault = std::get_if<remote::DriverFault>(&event.news)) {
    throw std::runtime_error(fault->reason);
  }
  if (const auto* down = std::get_if<remote::LinkDown>(&event.news)) {
    fleet_.link_is_down[node] = true;
    observer_.warn(fmt::format("{}: connection lost ({}); reconnecting", name, down->reason));
  } else if (std::holds_alternative<remote::LinkUp>(event.news)) {
    fleet_.link_is_down[node] = false;
    observer_.note(name + ": connected again");
  } else if (const auto* lost = std::get_if<remote::HostLost>(&event.news)) {
    set_aside(node, Health::down, lost->reason);
  } else if (const auto* setup = std::get_if<remote::SetupChanged>(&event.news)) {
    fleet_.nodes[node].is_set_up = setup->is_set_up;
  } else if (std::holds_alternative<remote::HostBack>(event.news)) {
    if (unusable_.contains(node)) return;
    fleet_.health[node] = Health::suspect;
    may_start_more_ = true;
    observer_.note(name + " is back, and will be used where nothing else fits");
  } else if (const auto* news = std::get_if<remote::ProcessNews>(&event.news)) {
    if (news->stuck) {
      unusable_.insert(node);
      set_aside(node, Health::down, "a process there could not be removed");
    } else if (news->end && news->end->how == remote::Ending::disk_full) {
      set_aside(node, Health::suspect, "its temporary folder is full");
    } else if (news->end && news->end->how == remote::Ending::engine_lost) {
      set_aside(node, Health::suspect, "its container engine went away");
    }
  }
}

void Driver::set_aside(std::size_t node, Health health, const std::string& why) {
  if (fleet_.health[node] >= health) return;
  may_start_more_ = true;
  fleet_.health[node] = health;
  fleet_.why_set_aside[node] = why;
  observer_.warn(fmt::format("{} is set aside: {}", fleet_.nodes[node].name, why));
}

void Driver::interrupt(int signal) {
  if (signal_ == 0) {
    signal_ = signal;
    give_up_at_ = events_.now() + patience_after_signal;
    observer_.note("interrupted; removing what this run has started");
  }
  for (auto& active : active_) active.attempt->interrupt();
}

void Driver::show_progress(const Attempt& attempt, double now) {
  const auto& job = attempt.job();
  Progress progress{.done = schedule_.done(), .total = schedule_.total()};
  const bool is_trial = !attempt.trial().id.empty();
  progress.activity =
      is_trial ? results::describe(attempt.trial().parameters) : attempt.start().trial_id;
  if (active_.size() > 1) progress.activity += fmt::format(" and {} more", active_.size() - 1);
  if (job) {
    progress.seconds = now - attempt.start().time;
    progress.rate = job->latest_rate();
    const double silence = now - job->last_new_output();
    const double worrying = std::min(120.0, experiment_.stall.value_or(Seconds(3600)).count() / 4);
    if (silence > worrying) progress.silent_for = silence;
  }
  if (attempts_timed_ > 0 && is_trial) {
    const double each = seconds_spent_ / attempts_timed_;
    progress.seconds_left = each * static_cast<double>(schedule_.waiting().size()) /
                                static_cast<double>(active_.size()) +
                            std::max(0.0, each - progress.seconds);
  }
  observer_.progress(progress);
}

}  // namespace sweep
