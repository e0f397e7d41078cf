#include "sweep/driver/driver.h"

#include <utility>

#include "results/text.h"
#include "sweep/cli/errors.h"

namespace sweep {
namespace {

constexpr double progress_interval = 1;
// After a signal and so many seconds, hosts out of reach are left to their lease.
constexpr double wait_after_signal = 8;

}  // namespace

Driver::Driver(const Experiment& experiment, Study& study, Fleet& fleet, Allocator& allocator,
               Executor& executor, EventSource& events, Recorder& recorder, Observer& observer)
    : events_(events),
      observer_(observer),
      runner_({experiment, fleet, allocator, executor, recorder}, study, events, observer),
      supply_(allocator.terms().per_trial ? nodes_per_trial(runner_) : shared_nodes(runner_)) {}

int Driver::run() {
  supply_->begin();
  while (true) {
    fail_fast_if_due();
    if (!is_ending() && (std::exchange(may_start_more_, false) || is_idle())) {
      runner_.add_trials_due(supply_->is_busy());
      supply_->start_trials();
      runner_.apply_time_limits();
      fail_fast_if_due();  // a trial may have lacked hosts
    }
    if (is_idle() && (is_ending() || runner_.schedule().waiting().empty())) break;
    step();
  }
  if (is_stopping()) runner_.add_trials_due(false);  // or an interrupted search would look finished
  runner_.stop_kept_services();
  while (!is_idle()) step();
  supply_->finish();
  while (!is_idle()) step();
  if (!supply_->fatal_error().empty()) throw UsageError(supply_->fatal_error());
  return signal_;
}

// Lets the attempts do what is due. Unless one has ended, it then waits for one event.
void Driver::step() {
  const double now = events_.now();
  double wake_at = now + progress_interval;
  const bool has_waited_enough = give_up_at_ && now >= *give_up_at_;
  if (has_waited_enough) supply_->give_up();
  if (runner_.advance(wake_at) || (has_waited_enough && runner_.give_up_unreachable())) {
    may_start_more_ = true;
    supply_->advance();
    return;
  }
  if (is_idle()) return;
  auto progress = runner_.progress();
  supply_->describe(progress);
  observer_.progress(progress);
  if (const auto event = events_.next(wake_at)) dispatch(*event);
}

void Driver::dispatch(const Event& event) {
  if (const auto* allocation = std::get_if<AllocationEvent>(&event)) {
    supply_->handle(*allocation);
    may_start_more_ = true;
  } else if (const auto* echo = std::get_if<EchoEvent>(&event)) {
    observer_.echo(echo->lines);
  } else if (const auto* signal = std::get_if<SignalEvent>(&event)) {
    interrupt(signal->number);
  } else {
    may_start_more_ |= runner_.handle(event);
  }
}

void Driver::interrupt(int signal) {
  if (signal_ == 0) {
    signal_ = signal;
    observer_.note("interrupted; removing what this run has started");
    if (has_failed_fast_) return;  // Stopping them twice would cut their hooks short.
  }
  stop_trials();
}

void Driver::fail_fast_if_due() {
  const auto& failed = runner_.schedule().first_failure();
  if (!runner_.context().experiment.fail_fast || !failed || is_stopping()) return;
  has_failed_fast_ = true;
  observer_.warn("--fail-fast: ending the run, since " + results::describe(failed->parameters) +
                 " gave no result");
  stop_trials();
}

void Driver::stop_trials() {
  if (!give_up_at_) give_up_at_ = events_.now() + wait_after_signal;
  runner_.interrupt();
  supply_->withdraw();
}

}  // namespace sweep
