#include "sweep/session/process_log.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <charconv>
#include <fstream>

#include "results/store/disk.h"
#include "results/text.h"

namespace sweep {
namespace {

constexpr int append_flags = O_WRONLY | O_APPEND | O_CREAT;

results::LogScanner live_scanner(const std::shared_ptr<const results::LogRules>& rules,
                                 const ProcessLog::Settings& settings) {
  std::optional<results::StepWatch> watch;
  if (settings.steady) watch = {settings.steady->within, settings.ranks};
  return results::LogScanner(rules, results::LogScanner::Source::live, watch);
}

}  // namespace

ProcessLog::ProcessLog(const PlannedProcess& process, Settings settings,
                       const std::shared_ptr<const results::LogRules>& rules, EventQueue& events)
    : settings_(std::move(settings)),
      group_(process.spec.group),
      key_(process.spec.key()),
      is_telemetry_(process.kind == results::ProcessKind::telemetry),
      relays_(process.relay),
      events_(events),
      sides_{{{live_scanner(rules, settings_), StreamMask(settings_.secrets)},
              {live_scanner(rules, settings_), StreamMask(settings_.secrets)}}} {
  if (settings_.steady) steps_.emplace(settings_.steady->after.count());
  results::create_folders(settings_.files[0].parent_path());
  std::string block(1 << 16, '\0');
  for (std::size_t side = 0; side < sides_.size(); ++side) {
    const results::OpenFile created(settings_.files.at(side), append_flags);
    std::ifstream earlier(settings_.files.at(side), std::ios::binary);
    while (earlier.read(block.data(), std::ssize(block)).gcount() > 0) {
      sides_.at(side).size += earlier.gcount();
      const auto bytes = std::string_view(block).substr(0, earlier.gcount());
      scan(side, bytes, false);
      relay(side, bytes);
    }
  }
}

std::uint64_t ProcessLog::size(remote::Stream stream) const {
  const std::lock_guard lock(mutex_);
  return sides_.at(static_cast<std::size_t>(stream)).size;
}

void ProcessLog::append(remote::Stream stream, std::string_view bytes) {
  const auto side = static_cast<std::size_t>(stream);
  const std::lock_guard lock(mutex_);
  store(side, sides_.at(side).mask.feed(bytes));
  sides_.at(side).size += bytes.size();
  if (!finished_) relay(side, bytes);
}

// The file is opened each time, since hundreds of hosts would use up the descriptors.
void ProcessLog::store(std::size_t side, std::string_view masked) {
  if (masked.empty()) return;
  results::OpenFile(settings_.files.at(side), append_flags).write(masked);
  if (!finished_) scan(side, masked, true);
}

void ProcessLog::scan(std::size_t side, std::string_view bytes, bool is_live) {
  if (is_telemetry_) {
    if (side == 0) telemetry_.feed(bytes);
    return;
  }
  auto& scanner = sides_.at(side).scanner;
  const auto lines_before = scanner.new_lines();
  scanner.feed(bytes, is_live ? std::optional(events_.now()) : std::nullopt);
  const bool is_steady = steps_ && has_new_steady_steps();
  if (is_live) {
    events_.post(
        OutputEvent{key_, scanner.new_lines() > lines_before, scanner.latest_rate(), is_steady});
  }
  if (!settings_.verbose) return;
  std::string echo;
  sides_.at(side).lines.feed(bytes, [&](std::string_view line) { echo_line(line, echo); });
  if (is_live && !echo.empty()) events_.post(EchoEvent{std::move(echo)});
}

bool ProcessLog::has_new_steady_steps() {
  const double now = events_.now();
  const results::LogScanner& out = sides_[0].scanner;
  const auto progress =
      results::step_progress(out.rules(), {.out = &out, .err = &sides_[1].scanner});
  return steps_->observe(progress, now) && steps_->is_steady(now);
}

bool ProcessLog::objects_to_stopping(double now) const {
  const std::lock_guard lock(mutex_);
  return steps_ && steps_->has_steps() && !steps_->is_steady(now);
}

void ProcessLog::echo_line(std::string_view line, std::string& echo) const {
  echo += fmt::format("[{}] {}\n", settings_.label, results::printable(line));
}

void ProcessLog::relay(std::size_t side, std::string_view bytes) {
  if (!relays_) return;
  sides_.at(side).relayed.feed(bytes, [&](std::string_view line) {
    constexpr std::string_view relay_prefix = "sweep-relay ";
    if (!line.starts_with(relay_prefix)) return;
    line.remove_prefix(relay_prefix.size());
    std::size_t node_rank = 0;
    const auto [rest, error] = std::from_chars(line.begin(), line.end(), node_rank);
    if (error != std::errc() || rest == line.end()) return;
    events_.post(RelayEvent{group_, node_rank, std::string(rest + 1, line.end())});
  });
}

std::string ProcessLog::finish() {
  const std::lock_guard lock(mutex_);
  for (std::size_t side = 0; side < sides_.size(); ++side)
    store(side, sides_.at(side).mask.finish());
  finished_ = true;
  std::string echo;
  for (std::size_t side = 0; side < sides_.size(); ++side) {
    sides_.at(side).scanner.finish();
    sides_.at(side).lines.flush([&](std::string_view line) { echo_line(line, echo); });
    if (sides_.at(side).size > 0) results::OpenFile(settings_.files.at(side), append_flags).sync();
  }
  return echo;
}

const results::LogScanner& ProcessLog::scanner(remote::Stream stream) const {
  return sides_.at(static_cast<std::size_t>(stream)).scanner;
}

}  // namespace sweep
