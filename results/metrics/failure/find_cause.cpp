#include "results/metrics/failure/find_cause.h"

#include <algorithm>

#include "results/metrics/compiled_rules.h"
#include "results/metrics/readings.h"
#include "results/text.h"

namespace results {
namespace {

// How much may follow a line that ended its program: without and with tracebacks and the like.
constexpr std::uint64_t quiet_ending_size = 4096;
constexpr std::uint64_t loud_ending_size = 65'536;
constexpr std::uint64_t last_word_size = 512;

enum class Standing { none, survived, fatal };

bool is_within(const std::vector<Ending::Span>& spans, std::uint64_t place) {
  return std::ranges::any_of(spans, [&](const Ending::Span& span) { return span.contains(place); });
}

bool is_far_from_the_end(const LogScanner& stream, const Sighting& seen) {
  const Readings& readings = stream.readings();
  const std::optional<Sighting>& epilogue = readings.signs[stream.rules().compiled().epilogue_sign];
  const bool is_loud = epilogue && epilogue->end >= seen.end;
  return readings.size - seen.end > (is_loud ? loud_ending_size : quiet_ending_size);
}

// `error` is what the process ended on, in either stream.
Standing standing_of(const Cause& cause, const Sighting& seen, const LogScanner& stream,
                     const Ending::Error* error) {
  const Ending& ending = stream.ending();
  if (is_within(ending.ignored, seen.end)) return Standing::none;
  if (!cause.warning.empty() || (ending.error && ending.error->span.contains(seen.end)))
    return Standing::fatal;
  if (tells_of_going_on(seen.line)) return Standing::none;
  const bool has_value_after = stream.readings().last_value_end > seen.end;
  // Of several ranks' tracebacks each counts.
  const bool is_raised = is_within(ending.tracebacks, seen.end) && !ending.obituary.empty();
  if (error != nullptr && (has_value_after || (error->is_mistake && !is_raised)))
    return Standing::none;
  if (cause.survivable && (has_value_after || is_far_from_the_end(stream, seen)))
    return Standing::none;
  return has_value_after ? Standing::survived : Standing::fatal;
}

const Ending::Error* final_error_of(const ProcessLogs& process) {
  for (const LogScanner* stream : {process.err, process.out}) {
    if (stream == nullptr) continue;
    const auto& error = stream->ending().error;
    if (error && !error->is_interruption) return &*error;
  }
  return nullptr;
}

}  // namespace

std::optional<Finding> find_cause(const ProcessLogs& process) {
  return find_cause(std::vector{process});
}

std::optional<Finding> find_cause(const std::vector<ProcessLogs>& processes) {
  std::optional<Finding> weightiest;
  for (const ProcessLogs& process : processes) {
    for (const LogScanner* stream : streams_of(process)) {
      const std::vector<Cause>& causes = stream->rules().causes();
      for (std::size_t index = 0; index < causes.size(); ++index) {
        const Cause& cause = causes[index];
        const std::optional<Sighting>& seen = stream->readings().signs[index];
        if (!seen) continue;
        const Standing standing = standing_of(cause, *seen, *stream, final_error_of(process));
        if (standing == Standing::none) continue;
        // One that values followed explains a failure only for want of any other.
        const std::size_t rank = index + (standing == Standing::survived ? causes.size() : 0);
        if (weightiest && weightiest->rank <= rank) continue;
        const bool is_last_word = standing == Standing::fatal && cause.warning.empty() &&
                                  stream->readings().size - seen->end < last_word_size;
        weightiest = {cause.name,      cause.title, cause.remedy,     printable(seen->line),
                      cause.secondary, rank,        cause.survivable, is_last_word};
      }
    }
  }
  return weightiest;
}

std::vector<std::string> excerpt_of(const ProcessLogs& process) {
  constexpr std::size_t least_of_other = 3;
  constexpr std::size_t usual_total = 8;
  std::vector<const LogScanner*> streams = streams_of(process);
  if (streams.empty()) return {};
  // Errors go to standard error, unless the command has sent them elsewhere.
  if (streams.front()->ending().error && !streams.back()->ending().error)
    std::ranges::reverse(streams);
  const std::vector<std::string>& last = streams.back()->ending().excerpt;
  if (streams.size() == 1) return last;
  std::vector<std::string> lines = streams.front()->ending().excerpt;
  const auto room = std::max(least_of_other, usual_total - std::min(usual_total, last.size()));
  if (lines.size() > room)
    lines.erase(lines.begin(), lines.end() - static_cast<std::ptrdiff_t>(room));
  lines.insert(lines.end(), last.begin(), last.end());
  return lines;
}

}  // namespace results
