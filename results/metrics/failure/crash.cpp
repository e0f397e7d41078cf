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
      const Ending& ending = stream->ending();
      messages.insert(ending.survived.begin(), ending.survived.end());
      if (ending.error && has_later_value(process, *stream)) messages.insert(ending.error->message);
    }
  }
  return messages;
}

bool prints_steps(const std::vector<ProcessLogs>& processes) {
  for (const ProcessLogs& process : processes)
    for (const LogScanner* stream : streams_of(process))
      if (const FormatReading* headline = stream->readings().printed(0))
        return std::cmp_greater(headline->tally.printed(), 2 * process.ranks);
  return false;
}

struct CrashContext {
  bool has_result = false;
  bool prints_steps = false;
  std::set<std::string> survived;
};

std::optional<Crash> crash_in(const LogScanner& stream, const ProcessLogs& process,
                              const CrashContext& context) {
  const Ending& ending = stream.ending();
  const auto& error = ending.error;
  const auto crash = [&](const std::string& evidence, bool is_certain = true) {
    return Crash{process.label,       evidence,   excerpt_of(process),
                 find_cause(process), is_certain, ending.says_it_finished};
  };
  if (error && error->is_interruption) return {};
  if (has_later_value(process, stream)) return {};
  if (!ending.obituary.empty()) return crash(error ? error->line : ending.obituary);

  const auto cause = stream.cause();
  const bool is_grave = cause && cause->is_last_word && !cause->survivable;
  if (!error && !is_grave && !(cause && cause->is_last_word && !context.has_result)) return {};
  const std::string& evidence = error ? error->line : cause->evidence;
  if (!context.has_result || has_values(stream)) return crash(evidence);

  // The values are in another stream, and may have come after the error.
  if (error && context.survived.contains(error->message)) return {};
  if (process.hides_exit_status || is_grave) return crash(evidence);
  if (context.prints_steps && !cause) return crash(evidence, false);
  return {};
}

}  // namespace

std::optional<Crash> find_crash(const std::vector<ProcessLogs>& processes, bool has_result) {
  const CrashContext context{has_result, prints_steps(processes), survived_errors(processes)};
  const auto weight = [](const Crash& crash) {
    return (crash.is_certain ? 4 : 0) + (!crash.cause ? 1 : crash.cause->secondary ? 0 : 2);
  };
  std::optional<Crash> weightiest;
  for (const ProcessLogs& process : processes) {
    // A service is stopped by us, and may well die loudly.
    if (!process.is_main) continue;
    for (const LogScanner* stream : streams_of(process)) {
      auto crash = crash_in(*stream, process, context);
      if (crash && (!weightiest || weight(*crash) > weight(*weightiest)))
        weightiest = std::move(crash);
    }
  }
  return weightiest;
}

}  // namespace results
