#include "sweep/session/process_log.h"

#include <fmt/format.h>

#include "results/metrics/readings.h"
#include "results/text.h"

namespace sweep {

ProcessLog::ProcessLog(const PlannedProcess& process, const Settings& settings,
                       const std::shared_ptr<const results::LogRules>& rules, EventQueue& events)
    : label_(settings.label),
      key_(process.spec.key()),
      is_verbose_(settings.verbose),
      events_(events) {
  std::optional<results::StepWatch> watch;
  if (settings.steady) {
    watch = {settings.steady->within, settings.ranks};
    steps_.emplace(settings.steady->after.count());
  }
  if (process.kind == results::ProcessKind::telemetry) telemetry_.emplace();
  if (process.relay) relay_group_ = process.spec.group;
  for (std::size_t i = 0; i < settings.files.size(); ++i) {
    streams_.push_back({LogFile(settings.files.at(i), settings.secrets)});
    if (!telemetry_) streams_[i].scanner.emplace(rules, results::LogScanner::Source::live, watch);
    if (i < settings.offsets.size()) streams_[i].offset = settings.offsets[i];
  }
  if (process.ready && process.ready->sign == Readiness::Sign::log && !process.is_taken_over)
    ready_line_.emplace(process.ready->text, RE2::Quiet);
  for (StreamLog& log : streams_) {
    log.file.read_stored([&](std::string_view bytes) {
      scan(log, bytes, false);
      look_for_relay_requests(log, bytes);
    });
  }
}

std::uint64_t ProcessLog::size(remote::OutputStream stream) const {
  const std::lock_guard lock(mutex_);
  const StreamLog& log = streams_.at(static_cast<std::size_t>(stream));
  return log.offset + log.file.size();
}

void ProcessLog::append(remote::OutputStream stream, std::string_view bytes) {
  const std::lock_guard lock(mutex_);
  StreamLog& log = streams_.at(static_cast<std::size_t>(stream));
  const std::string masked = log.file.append(bytes);
  if (finished_) return;
  scan(log, masked, true);
  look_for_relay_requests(log, bytes);  // a command must arrive as it was printed
}

void ProcessLog::scan(StreamLog& log, std::string_view bytes, bool is_live) {
  if (bytes.empty()) return;
  if (telemetry_) {
    if (&log == &streams_.front()) telemetry_->feed(bytes);
    return;
  }
  if (ready_line_) look_for_ready_line(log, bytes);
  const auto lines_before = log.scanner->new_lines();
  const auto values_end = log.scanner->readings().last_value_end;
  log.scanner->feed(bytes, is_live ? std::optional(events_.now()) : std::nullopt);
  const bool is_steady = steps_ && has_new_steady_steps();
  if (is_live) {
    events_.post(OutputEvent{key_, log.scanner->new_lines() > lines_before,
                             log.scanner->latest_rate(), is_steady, false,
                             log.scanner->readings().last_value_end > values_end});
  }
  if (!is_verbose_) return;
  std::string echo;
  log.echoed.feed(bytes, [&](std::string_view line) { echo_line(line, echo); });
  if (is_live && !echo.empty()) events_.post(EchoEvent{std::move(echo)});
}

void ProcessLog::look_for_ready_line(StreamLog& log, std::string_view bytes) {
  log.searched.feed(bytes, [&](std::string_view line) {
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (!ready_line_ || !RE2::PartialMatch({line.data(), line.size()}, *ready_line_)) return;
    ready_line_.reset();
    events_.post(OutputEvent{.key = key_, .is_ready = true});
  });
}

// By "sweep-relay NODE_RANK COMMAND", a launcher asks for a command to be started on another node.
void ProcessLog::look_for_relay_requests(StreamLog& log, std::string_view bytes) {
  if (!relay_group_) return;
  static const RE2 request(R"(sweep-relay (\d+) (.*))", RE2::Latin1);
  log.relayed.feed(bytes, [&](std::string_view line) {
    RelayEvent event{*relay_group_};
    if (RE2::FullMatch({line.data(), line.size()}, request, &event.node_rank, &event.text))
      events_.post(std::move(event));
  });
}

bool ProcessLog::has_new_steady_steps() {
  const double now = events_.now();
  const results::LogScanner& out = *streams_[0].scanner;
  const auto progress =
      results::step_progress(out.rules(), {.out = &out, .err = &*streams_[1].scanner});
  return steps_->observe(progress, now) && steps_->is_steady(now);
}

bool ProcessLog::objects_to_stopping(double now) const {
  const std::lock_guard lock(mutex_);
  return steps_ && steps_->has_steps() && !steps_->is_steady(now);
}

void ProcessLog::echo_line(std::string_view line, std::string& echo) const {
  echo += fmt::format("[{}] {}\n", label_, results::printable(line));
}

std::string ProcessLog::finish() {
  const std::lock_guard lock(mutex_);
  for (StreamLog& log : streams_) scan(log, log.file.finish(), true);
  finished_ = true;
  std::string echo;
  for (StreamLog& log : streams_) {
    if (log.scanner) log.scanner->finish();
    log.echoed.flush([&](std::string_view line) { echo_line(line, echo); });
  }
  return echo;
}

results::ProcessLogs ProcessLog::logs(const results::ProcessRecord& record,
                                      bool has_infiniband) const {
  return results::logs_of_process(record, &*streams_[0].scanner, &*streams_[1].scanner,
                                  has_infiniband);
}

}  // namespace sweep
