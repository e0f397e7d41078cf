#include "sweep/session/console.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "remote/shell.h"
#include "remote/text.h"
#include "results/analysis/failures.h"
#include "results/analysis/searches.h"
#include "results/store/run.h"
#include "results/store/run_folder.h"
#include "results/text.h"
#include "sweep/experiment/host_list.h"

namespace sweep {
namespace {

constexpr std::string_view erase_line = "\r\033[K";

bool has_capable_terminal() {
  return isatty(STDERR_FILENO) != 0 && remote::environment_value("TERM") != "dumb";
}

std::string cut_to_width(std::string text, std::size_t columns) {
  while (results::display_width(text) > columns) {
    text.resize(results::start_of_character(text, text.size() - 1));
  }
  return text;
}

// A line that wraps could not be redrawn, so the parameters give way to the figures.
std::string status_line(const Progress& progress) {
  std::string figures = "  " + results::format_duration(progress.seconds);
  if (progress.rate) figures += "  latest " + results::format_value(*progress.rate);
  if (progress.silent_for) {
    figures += "  NO NEW OUTPUT for " + results::format_duration(*progress.silent_for);
  }
  if (progress.seconds_left) {
    figures += fmt::format("  about {} left", results::format_duration(*progress.seconds_left));
  }
  winsize size{};
  const bool known = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
  const std::size_t columns = (known ? size.ws_col : 80) - 1;
  const auto lead =
      fmt::format("[{}/{} done] {}", progress.done, progress.total, progress.activity);
  return cut_to_width(cut_to_width(lead, columns - std::min(columns / 2, figures.size())) + figures,
                      columns);
}

}  // namespace

Console::Console(bool quiet) : quiet_(quiet), is_live_(!quiet && has_capable_terminal()) {}

Console::~Console() { clear_status(); }

void Console::describe_run(const results::RunStart& start, const std::string& folder, bool repeats,
                           bool rents_nodes) {
  headline_ = start.metrics.front();
  limits_ = results::Limits(start);
  searches_ = !start.searched.empty();
  folder_ = folder;
  rents_nodes_ = rents_nodes;
  repeats_ = repeats || (searches_ && !limits_.empty());
}

// Errors are ignored: a run outlives its terminal.
void Console::print(const std::string& text) {
  const auto all = status_.empty() ? text : fmt::format("{}{}{}", erase_line, text, status_);
  std::fwrite(all.data(), 1, all.size(), stderr);
}

void Console::print_lines(const std::string& prefix, const std::string& text) {
  std::string lines;
  for (const auto& line : remote::split(prefix + text, '\n')) {
    lines += results::printable(line) + "\n";
  }
  print(lines);
}

void Console::clear_status() {
  if (!std::exchange(status_, "").empty()) print(std::string(erase_line));
}

void Console::progress(const Progress& progress) {
  const auto before = std::exchange(progress_, progress);
  if (!is_live_) {
    if (!progress.silent_for || before.silent_for) return;
    warn(fmt::format("{}: no new output for {}", progress.activity,
                     results::format_duration(*progress.silent_for)));
    return;
  }
  const auto now = std::chrono::steady_clock::now();
  if (progress.activity == before.activity &&
      now < status_drawn_ + std::chrono::milliseconds(100)) {
    return;
  }
  status_drawn_ = now;
  status_ = status_line(progress);
  print("");
}

std::string Console::title(const results::Trial& trial) const {
  if (trial.profiled) return results::describe(trial.parameters) + " (profiled)";
  return results::describe(trial.parameters) +
         (repeats_ ? fmt::format(" repeat={}", trial.repeat) : "");
}

void Console::trial_started(const results::Trial& trial, const results::AttemptStart& start) {
  ++running_;
  if (is_live_) return;
  note(fmt::format("start   {} on {}{}  [{}/{}]", title(trial),
                   fold_hosts(results::hosts_of(start)),
                   start.allocation.empty() || rents_nodes_ ? "" : " in job " + start.allocation,
                   progress_.done + running_, progress_.total));
}

// Returns the title of the first trial that failed in this way, unless that is this one.
const std::string* Console::earlier_equal_failure(const results::Trial& trial,
                                                  const results::AttemptStart& start,
                                                  const results::AttemptEnd& end) {
  if (!end.failure || end.status == results::Status::skipped) return nullptr;
  const auto [first, is_new] =
      first_failures_.try_emplace(results::failure_key(start, end), title(trial));
  return is_new ? nullptr : &first->second;
}

void Console::trial_ended(const results::Trial& trial, const results::AttemptStart& start,
                          const results::AttemptEnd& end) {
  if (end.number > 0 && running_ > 0) --running_;
  if (searches_ && !trial.profiled && end.failure && results::is_too_large(end)) {
    note(fmt::format("too big {}: {}", title(trial), end.failure->summary));
    return;
  }
  constexpr std::size_t lines_shown = 8;
  const std::string indent = "\n        ";
  auto text = fmt::format("{:<7} {}", to_string(end.status), title(trial));
  if (const auto value = end.metrics.find(headline_.name); value != end.metrics.end()) {
    text += fmt::format(
        ": {} in {}", remote::trimmed(results::format_value(value->second) + " " + headline_.unit),
        results::format_duration(end.seconds));
    if (!end.doubts.empty()) text += " (in doubt)";
    if (end.stopped_early) text += " (stopped early, estimated)";
    if (start.queued_seconds) {
      text += fmt::format(", after {} {}", results::format_duration(*start.queued_seconds),
                          waiting_words());
    }
    for (const auto& objection : limits_.judge(trial, {&end}).objections) text += "; " + objection;
  }
  if (!end.profile_files.empty()) {
    text += fmt::format(": {} in {}", results::count_of(end.profile_files.size(), "file"),
                        results::RunFolder(folder_).attempt_folder(trial.id, end.number).string());
  }
  if (end.failure) text += ": " + end.failure->summary;
  if (const auto* earlier = earlier_equal_failure(trial, start, end)) {
    text += fmt::format(" (as at {})", *earlier);
  } else if (const auto& failure = end.failure) {
    const auto& lines = failure->last_lines;
    const std::vector shown(lines.end() - std::min<std::ptrdiff_t>(std::ssize(lines), lines_shown),
                            lines.end());
    if (!failure->evidence.empty() && std::ranges::count(shown, failure->evidence) == 0) {
      text += indent + failure->evidence;
    }
    for (const auto& line : shown) text += fmt::format("{}| {}", indent, line);
    if (end.number > 0) {
      text += fmt::format("{}log: sweep logs {} {}", indent, remote::quote(folder_), trial.id);
    }
    if (!failure->remedy.empty()) text += indent + "next: " + failure->remedy;
  }
  if (!quiet_ || end.failure) print_lines("", text);
  for (const auto& warning : end.warnings) warn(title(trial) + ": " + warning);
}

void Console::note(const std::string& text) {
  if (!quiet_) print_lines("", text);
}

void Console::warn(const std::string& text) { print_lines("warning: ", text); }

void Console::error(const std::string& text) { print_lines("error: ", text); }

void Console::echo(const std::string& lines) { print(lines); }

void Console::show(const Findings& findings) {
  for (const auto& entry : findings.entries()) {
    print_lines(entry.level == Findings::Level::error ? "error: " : "warning: ", entry.line());
  }
}

}  // namespace sweep
