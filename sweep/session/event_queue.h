#pragma once

#include <chrono>
#include <deque>
#include <mutex>

#include "sweep/driver/interfaces/events.h"

namespace sweep {

inline double unix_time() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

// Delivers the events that other threads post, and signals. Only one may exist at a time.
class EventQueue : public EventSource, public EventSink {
 public:
  EventQueue();
  ~EventQueue() override;
  EventQueue(const EventQueue&) = delete;
  EventQueue& operator=(const EventQueue&) = delete;

  void post(Event event) override;
  double now() override;
  std::optional<Event> next(double deadline) override;

 private:
  std::optional<Event> take();
  double seconds_until_time_up() const;

  int wake_fd_;
  std::mutex mutex_;
  std::deque<Event> events_;
  std::size_t echo_bytes_ = 0;
  std::size_t times_up_told_ = 0;
  bool dropping_echo_ = false;
};

// From now on INT, TERM and HUP (unless ignored, as under nohup) are events while an EventQueue
// exists. At other times nothing runs on the hosts, and they end the program with 128 + N.
void catch_signals();

}  // namespace sweep
