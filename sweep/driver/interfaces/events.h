#pragma once

#include <optional>
#include <string>
#include <variant>

#include "remote/host.h"
#include "results/cause_names.h"

namespace sweep {

struct HostEvent {
  std::size_t node = 0;
  remote::HostNews news;
};

// A process has printed something.
struct OutputEvent {
  std::string key;
  bool is_new = false;  // and not just a line that it keeps repeating
  std::optional<double> rate;
  bool is_steady = false;  // its step rate has settled, as the experiment's `steady` asks
  bool is_ready = false;   // it has printed the line that its `ready` waits for
  bool has_step = false;   // it has printed a further value of a metric
};

// A process sends a line to another node of its trial.
struct RelayEvent {
  std::string group;
  std::size_t node_rank = 0;
  std::string text;
};

// Output to show under --verbose.
struct EchoEvent {
  std::string lines;
};

// The Allocator's news of one request.
struct AllocationEvent {
  enum class Kind {
    note,
    warning,
    queued,
    granted,
    rejected,     // asking again would not help
    unavailable,  // there are no such nodes for now, but others may be had
    unusable,     // the nodes failed the pre-flight
    ended,        // before or after it was granted
  };

  int ticket = 0;  // 0 for a note or a warning that is about no request in particular
  Kind kind = Kind::note;
  std::string text;
  std::string allocation;  // its name, as the journal and the user get to see it
  std::optional<double> queued_seconds;
  // What the trial is skipped for, if `ended` has used up its retries before it could begin.
  const char* cause = results::causes::allocation_ended;
};

struct SignalEvent {
  int number = 0;
};

// A signal has to end the run soon, so what is not over by now is left on the hosts.
struct TimeUpEvent {
  bool spares_time_for_teardown = false;  // it comes early, and only counts if there is one
};

using Event = std::variant<HostEvent, OutputEvent, RelayEvent, EchoEvent, AllocationEvent,
                           SignalEvent, TimeUpEvent>;

// Takes events from any thread.
class EventSink {
 public:
  virtual ~EventSink() = default;
  virtual void post(Event event) = 0;
};

// Tells the driver of all that happens outside it, the passing of time included.
class EventSource {
 public:
  virtual ~EventSource() = default;

  // Returns Unix seconds. They never jump, even if the clock is set.
  virtual double now() = 0;
  // Waits for an event, and returns nothing if `deadline` comes first.
  virtual std::optional<Event> next(double deadline) = 0;
};

}  // namespace sweep
