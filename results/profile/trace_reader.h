#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

// Reads a file in Chrome's trace format, plain or gzipped, one event at a time.
namespace results {

// Its message names the file, the cause and the remedy.
class TraceError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// All of its texts are valid UTF-8, and last only until the next event is read.
struct TraceEvent {
  struct Member {
    std::string_view key;
    std::string_view json;
  };

  std::string_view phase;  // "X" for an event with a duration
  std::string_view category;
  std::string_view name;
  // These three are JSON text, since a pid or a tid may be a number or a string. Empty: absent.
  std::string_view pid;
  std::string_view tid;
  std::string_view args;
  // Nanoseconds. They are absent unless they are numbers of a credible size, and a duration is
  // never negative. Adding the header's base time to `start` and `duration` cannot overflow.
  std::optional<std::int64_t> start;
  std::optional<std::int64_t> duration;
  std::vector<Member> members;  // all of them, the above included, in the file's order
};

// What a trace says beside its events. Any of it may stand after them in the file.
struct TraceHeader {
  std::optional<int> rank;
  std::optional<int> world_size;
  std::string host;
  std::int64_t base_time = 0;  // nanoseconds since the epoch at which `start` is 0, if it is stated
  // The file is a bare list that breaks off. The format allows that, and Horovod's timeline uses
  // it.
  bool is_unclosed = false;
};

enum class TraceCheck {
  fields,  // what is not looked at may be any text
  whole,   // each member is valid JSON, so that it can be copied into another file
};

// Calls `on_event` for each event that has a phase. Without one, it reads only the header, which
// takes about half of the time. Bytes that JSON forbids in a string are replaced, and NaN becomes
// null. Throws TraceError, possibly after some events.
TraceHeader read_trace(const std::filesystem::path& file,
                       const std::function<void(const TraceEvent&)>& on_event = {},
                       TraceCheck check = TraceCheck::whole);

}  // namespace results
