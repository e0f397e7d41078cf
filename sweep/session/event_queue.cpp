#include "sweep/session/event_queue.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/time.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <csignal>
#include <string_view>
#include <system_error>
#include <utility>

#include "remote/clock.h"
#include "remote/last_moment.h"

namespace sweep {
namespace {

using SignalClock = std::chrono::steady_clock;
using std::chrono::milliseconds;

// A signal ends the program within 10 s, of which a process that ignores TERM takes 5. In turn,
// the run stops waiting for trials, for the teardown, for the hosts, and for anything at all.
constexpr std::array times_up{milliseconds(6500), milliseconds(8000)};
constexpr milliseconds time_for_hosts(9300);
constexpr timeval time_to_exit{.tv_sec = 9, .tv_usec = 800'000};

std::atomic<int> first_signal = 0;
std::atomic signalled_at = SignalClock::time_point::max();
std::atomic<int> signal_wake_fd = -1;
std::atomic<int> pending_signal = 0;
termios terminal_at_start;

// The run folder is made to outlast a driver that is killed at any point.
void exit_at_once(int /*alarm*/) {
  constexpr std::string_view text =
      "\nwarning: not everything ended in time; the lease ends what still runs, and `sweep resume` "
      "or `sweep clean` sees to the rest\n";
  pollfd terminal{STDERR_FILENO, POLLOUT, 0};
  if (poll(&terminal, 1, 0) > 0) {
    [[maybe_unused]] const auto written = write(STDERR_FILENO, text.data(), text.size());
  }
  _exit(128 + first_signal);
}

void start_countdown() {
  const auto now = SignalClock::now();
  signalled_at = now;
  remote::set_last_moment(now + time_for_hosts);
  std::signal(SIGALRM, exit_at_once);
  const itimerval timer{.it_value = time_to_exit};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

void on_signal(int number) {
  const int descriptor = signal_wake_fd;
  if (descriptor < 0) {
    // A passphrase prompt may have turned the echo off.
    if (tcgetpgrp(STDIN_FILENO) == getpgrp()) tcsetattr(STDIN_FILENO, TCSANOW, &terminal_at_start);
    _exit(128 + number);
  }
  const int saved_errno = errno;
  if (int none = 0; first_signal.compare_exchange_strong(none, number)) start_countdown();
  pending_signal = number;
  eventfd_write(descriptor, 1);
  errno = saved_errno;
}

}  // namespace

void catch_signals() {
  tcgetattr(STDIN_FILENO, &terminal_at_start);
  struct sigaction action {};
  sigaction(SIGHUP, nullptr, &action);
  const bool ignores_hangup = action.sa_handler == SIG_IGN;
  action = {};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  if (!ignores_hangup) sigaction(SIGHUP, &action, nullptr);
  // A closed pipe and a file-size limit are then errors that can be handled.
  action.sa_handler = SIG_IGN;
  sigaction(SIGPIPE, &action, nullptr);
  sigaction(SIGXFSZ, &action, nullptr);
  // Inherited as ignored, it would hide the exit status of children.
  action.sa_handler = SIG_DFL;
  sigaction(SIGCHLD, &action, nullptr);
}

EventQueue::EventQueue() : wake_fd_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (wake_fd_ < 0) throw std::system_error(errno, std::generic_category(), "eventfd");
  signal_wake_fd = wake_fd_;
}

EventQueue::~EventQueue() {
  signal_wake_fd = -1;
  close(wake_fd_);
}

void EventQueue::post(Event event) {
  // A stopped terminal must neither fill the memory nor hold up the thread that renews a lease.
  constexpr std::size_t most_echo_bytes = 32 << 20;
  const std::lock_guard lock(mutex_);
  if (auto* echo = std::get_if<EchoEvent>(&event)) {
    const bool was_dropping = std::exchange(dropping_echo_, echo_bytes_ > most_echo_bytes);
    if (dropping_echo_ && was_dropping) return;
    if (dropping_echo_) echo->lines = "(too much output to show; the log files have all of it)\n";
    echo_bytes_ += echo->lines.size();
  }
  events_.push_back(std::move(event));
  eventfd_write(wake_fd_, 1);
}

double EventQueue::now() { return remote::driver_time(); }

double EventQueue::seconds_until_time_up() const {
  const auto since = signalled_at.load();
  if (since == SignalClock::time_point::max() || times_up_told_ == times_up.size()) return INFINITY;
  return std::chrono::duration<double>(since + times_up.at(times_up_told_) - SignalClock::now())
      .count();
}

std::optional<Event> EventQueue::take() {
  if (const int number = pending_signal.exchange(0)) return SignalEvent{number};
  if (seconds_until_time_up() <= 0) return TimeUpEvent{times_up_told_++ == 0};
  const std::lock_guard lock(mutex_);
  if (events_.empty()) return std::nullopt;
  auto event = std::move(events_.front());
  events_.pop_front();
  if (const auto* echo = std::get_if<EchoEvent>(&event)) echo_bytes_ -= echo->lines.size();
  return event;
}

std::optional<Event> EventQueue::next(double deadline) {
  while (true) {
    if (auto event = take()) return event;
    const double left = deadline - now();
    if (left <= 0) return std::nullopt;
    pollfd wake{wake_fd_, POLLIN, 0};
    const double sleep = std::clamp(std::min(left, seconds_until_time_up()), 0.0, 60.0);
    poll(&wake, 1, static_cast<int>(std::ceil(sleep * 1000)));
    eventfd_t ignored = 0;
    eventfd_read(wake_fd_, &ignored);
  }
}

}  // namespace sweep
