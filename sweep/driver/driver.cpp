#include "sweep/driver/driver.h"

#include <fmt/format.h>

#include <algorithm>

#include "results/text.h"
#include "sweep/errors.h"
#include "sweep/plan/render.h"

namespace sweep {
namespace {

constexpr double progress_interval = 1;
// After a signal, hosts out of reach are left to their lease.
constexpr double patience_after_signal = 10;

}  // namespace

Driver::Driver(const Experiment& experiment, Fleet& fleet, EventSource& events, Recorder& recorder,
               Observer& observer)
    : experiment_(experiment),
      fleet_(fleet),
      events_(events),
      recorder_(recorder),
      observer_(observer),
      schedule_(experiment, recorder.run()) {}

int Driver::run() {
  attach_to_open_attempts();
  while (!active_.empty() || (signal_ == 0 && schedule_.waiting() > 0)) {
    if (active_.empty() && set_up()) start_next();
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
    const bool wanted = is_setup ? !fleet_.nodes[node].is_set_up : !fleet_.link_is_down[node];
    if (wanted && fleet_.health[node] != Health::down) targets.push_back(node);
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
  if (recorder_.run().attempts().empty()) {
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

void Driver::start_next() {
  const auto trial = *schedule_.take();
  if (const auto size = schedule_.pruned_by(trial)) {
    skip(trial, "pruned", fmt::format("batch size {} already ran out of GPU memory", *size));
  } else if (auto nodes = place(experiment_, trial, fleet_.nodes, fleet_.health)) {
    active_.push_back(
        {std::make_shared<Attempt>(context(), trial, std::move(*nodes), contested_ports_)});
  } else {
    skip(trial, "too_few_hosts", "too few healthy hosts are left; `sweep resume` tries again");
  }
}

void Driver::skip(const results::Trial& trial, const std::string& cause, const std::string& why) {
  const results::AttemptEnd end{.trial_id = trial.id,
                                .number = 0,
                                .status = results::Status::skipped,
                                .cause = cause,
                                .failure = results::Failure{.summary = why}};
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
  active_.remove_if([](const Active& active) { return active.attempt->is_done(); });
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
  fleet_.health[node] = health;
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
  if (job) {
    progress.seconds = now - attempt.start().time;
    progress.rate = job->latest_rate();
    const double silence = now - job->last_new_output();
    const double worrying = std::min(120.0, experiment_.stall.value_or(Seconds(3600)).count() / 4);
    if (silence > worrying) progress.silent_for = silence;
  }
  if (attempts_timed_ > 0 && is_trial) {
    const double each = seconds_spent_ / attempts_timed_;
    progress.seconds_left =
        each * static_cast<double>(schedule_.waiting()) + std::max(0.0, each - progress.seconds);
  }
  observer_.progress(progress);
}

}  // namespace sweep
