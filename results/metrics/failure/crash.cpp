#include "results/metrics/failure/crash.h"

#include <algorithm>
#include <set>
#include <utility>

#include "results/metrics/failure/find_cause.h"
#include "results/metrics/readings.h"

namespace results {
namespace {

// Hosts are polled each second, and a pipe may hold lines back for a moment.
constexpr double seconds_out_of_order = 2.5;

bool has_values(const LogScanner& stream) { return stream.readings().last_value_end > 0; }

// Only their arrival tells in which order the lines of two streams were printed.
bool has_later_value(const ProcessLogs& process, const LogScanner& stream) {
  const auto ended = stream.readings().last_arrival;
  return ended && std::ranges::any_of(streams_of(process), [&](const LogScanner* other) {
           return other->readings().last_value_arrival > *ended + seconds_out_of_order;
         });
}

// An error that one rank got over is harmless also in a rank that prints nothing after it.
std::set<std::string> survived_errors(const std::vector<ProcessLogs>& processes) {
  std::set<std::string> messages;
  for (const ProcessLogs& process : processes) {
    for (const LogScanner* stream : streams_of(process)) {
      const LogEnding& ending = stream->ending();
      messages.insert(ending.survived.begin(), ending.survived.end());
      if (ending.error && has_later_value(process, *stream)) messages.insert(ending.error->message);
    }
  }
  return messages;
}

// The error came while the steps were under way, so it is no caught one of the start-up.
bool came_after_first_value(const ProcessLogs& process, const LogScanner& stream) {
  const auto ended = stream.readings().last_arrival;
  return ended && std::ranges::any_of(streams_of(process), [&](const LogScanner* other) {
           const auto first = other->readings().first_value_arrival;
           return first && *first + seconds_out_of_order < *ended;
         });
}

enum class Crashed { no, maybe, yes };

// For a stream that ends on an error, or else on the line of a cause.
class CrashJudge {
 public:
  CrashJudge(const LogScanner& stream, const ProcessLogs& process, ResultSeen result,
             const std::set<std::string>& survived)
      : stream_(stream),
        process_(process),
        result_(result),
        survived_(survived),
        error_(stream.ending().error),
        cause_(find_cause(stream)) {}

  Crashed crashed() const {
    if (is(Kind::stopped) || has_later_value(process_, stream_)) return Crashed::no;
    if (!stream_.ending().launcher_report.empty()) return Crashed::yes;
    if (is(Kind::broken_pipe) && !process_.hides_exit_status) return Crashed::no;
    if (!error_ && !(cause_ && cause_->is_at_end)) return Crashed::no;
    if (result_ == ResultSeen::none)
      return is_near_end() || is_fatal() || process_.hides_exit_status ? Crashed::yes : Crashed::no;
    if (!error_ && !is_fatal()) return Crashed::no;
    return has_values(stream_) ? after_values() : beside_values();
  }

  std::string evidence() const {
    if (error_) return error_->line;
    return stream_.ending().launcher_report.empty() ? cause_.value().evidence
                                                    : stream_.ending().launcher_report;
  }

 private:
  using Kind = LogEnding::Error::Kind;

  bool is(Kind kind) const { return error_ && error_->kind == kind; }
  bool is_near_end() const { return error_ && error_->is_near_end; }
  bool is_fatal() const { return cause_ && cause_->is_fatal; }
  // A summary is whole whatever came after it; steps may have been cut short.
  Crashed in_doubt() const { return result_ == ResultSeen::steps ? Crashed::maybe : Crashed::no; }

  Crashed after_values() const {
    if (process_.hides_exit_status) {
      const bool is_clear = !error_ || is_near_end() || cause_ || result_ == ResultSeen::steps;
      return is_clear ? Crashed::yes : Crashed::maybe;
    }
    // The status may be the program's own, so only a plain case overrules it.
    if (error_ && !is_near_end() && !is_fatal()) return Crashed::no;
    if (is(Kind::raised)) return error_->lines_after == 0 || is_fatal() ? Crashed::yes : in_doubt();
    if (error_ && is_fatal() && error_->message.find("Killed") == std::string::npos)
      return Crashed::yes;
    return in_doubt();
  }

  // The values are in another stream, and may have come after the error.
  Crashed beside_values() const {
    if (error_ && survived_.contains(error_->message)) return Crashed::no;
    if (is(Kind::raised) && is_near_end() && result_ == ResultSeen::steps &&
        came_after_first_value(process_, stream_))
      return Crashed::yes;
    // Optional modules are tried before the first step.
    const bool is_import = error_ && (error_->message.starts_with("ImportError") ||
                                      error_->message.starts_with("ModuleNotFoundError"));
    if (process_.hides_exit_status && (is_fatal() || (is_near_end() && !is_import)))
      return Crashed::yes;
    return is(Kind::raised) && !is_import && (is_near_end() || is_fatal()) ? in_doubt()
                                                                           : Crashed::no;
  }

  const LogScanner& stream_;
  const ProcessLogs& process_;
  ResultSeen result_;
  const std::set<std::string>& survived_;
  const std::optional<LogEnding::Error>& error_;
  std::optional<Finding> cause_;
};

}  // namespace

std::optional<Crash> find_crash(const std::vector<ProcessLogs>& processes, ResultSeen result) {
  const std::set<std::string> survived = survived_errors(processes);
  const auto weight = [](const Crash& crash) {
    return (crash.is_certain ? 4 : 0) + (!crash.cause ? 1 : crash.cause->secondary ? 0 : 2);
  };
  std::optional<Crash> weightiest;
  for (const ProcessLogs& process : processes) {
    // A service is stopped by us, and may well die loudly.
    if (!process.is_main) continue;
    for (const LogScanner* stream : streams_of(process)) {
      const CrashJudge judge(*stream, process, result, survived);
      const Crashed crashed = judge.crashed();
      if (crashed == Crashed::no) continue;
      Crash crash{process.label,       judge.evidence(),        excerpt_of(process),
                  find_cause(process), crashed == Crashed::yes, stream->ending().says_it_finished};
      if (!weightiest || weight(crash) > weight(*weightiest)) weightiest = std::move(crash);
    }
  }
  return weightiest;
}

}  // namespace results
