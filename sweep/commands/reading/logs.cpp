#include <fmt/format.h>
#include <unistd.h>

#include <fstream>
#include <iostream>
#include <set>
#include <thread>

#include "results/store/run_folder.h"
#include "results/text.h"
#include "sweep/cli/errors.h"
#include "sweep/commands/commands.h"
#include "sweep/driver/schedule.h"
#include "sweep/plan/profiling.h"
#include "sweep/session/line_buffer.h"

namespace sweep {
namespace {

// Prints each line of a run's logs once, behind its process's name.
class LogPrinter {
 public:
  LogPrinter(results::RunFolder folder, std::string trial_id)
      : folder_(std::move(folder)), trial_id_(std::move(trial_id)) {}

  void print_news(const results::Run& run, bool is_last_call) {
    for (std::size_t index = 0; index < run.attempts().size(); ++index) {
      const auto& attempt = run.attempts()[index];
      if (!attempt.start.trial_id.starts_with(trial_id_) || complete_.contains(index)) continue;
      if (attempt.end) complete_.insert(index);
      if (attempt.start.processes.empty()) continue;
      if (introduced_.insert(index).second) introduce(run, attempt.start);
      for (const auto& process : attempt.start.processes) {
        if (process.kind == results::ProcessKind::telemetry || process.role == profile_watcher_role)
          continue;
        for (const auto stream : {results::LogStream::out, results::LogStream::err}) {
          print_file(folder_.log_file(attempt.start, process, stream),
                     fmt::format("[{}-{} {}] ", process.role, process.rank, process.host),
                     attempt.end || is_last_call);
        }
      }
    }
    std::cout.flush();
  }

 private:
  static void introduce(const results::Run& run, const results::AttemptStart& attempt) {
    const auto* trial = run.find_trial(attempt.trial_id);
    const auto parameters = trial == nullptr ? "" : results::describe(trial->parameters);
    std::cout << results::printable(fmt::format("== trial {} {}, attempt {}", attempt.trial_id,
                                                parameters, attempt.number))
              << '\n';
  }

  void print_file(const std::filesystem::path& file, const std::string& label, bool is_complete) {
    auto& [offset, lines] = positions_[file];
    const auto prefix = results::printable(label);
    const auto print_line = [&](std::string_view line) {
      std::cout << prefix << (to_terminal_ ? results::printable(line) : std::string(line)) << '\n';
    };
    std::ifstream in(file, std::ios::binary);
    in.seekg(offset);
    std::string block(1 << 16, '\0');
    while (std::cout && in.read(block.data(), std::ssize(block)).gcount() > 0) {
      offset += in.gcount();
      lines.feed(std::string_view(block).substr(0, in.gcount()), print_line);
    }
    if (is_complete) lines.flush(print_line);
  }

  results::RunFolder folder_;
  std::string trial_id_;
  bool to_terminal_ = isatty(STDOUT_FILENO) != 0;
  std::set<std::size_t> introduced_;
  std::set<std::size_t> complete_;
  std::map<std::filesystem::path, std::pair<std::streamoff, LineBuffer>> positions_;
};

std::string find_trial(const results::Run& run, const std::string& prefix) {
  std::set<std::string> matches;
  for (const auto* trial : run.all_trials()) {
    if (trial->id.starts_with(prefix)) matches.insert(trial->id);
  }
  if (matches.size() == 1) return *matches.begin();
  throw UsageError(
      fmt::format("{} trial's id starts with \"{}\"; `sweep report DIR --format json` "
                  "lists the ids",
                  matches.empty() ? "no" : "more than one", prefix));
}

int show_logs(const Arguments& arguments) {
  const results::RunFolder folder(arguments.positionals.front());
  const auto trial_id =
      arguments.positionals.size() > 1 ? find_trial(folder.read(), arguments.positionals[1]) : "";
  LogPrinter printer(folder, trial_id);
  while (true) {
    const bool is_live = folder.has_live_driver();
    const auto run = folder.read();
    const bool more_to_come =
        is_live && (trial_id.empty() || !is_finished(run.last_attempt(trial_id)));
    const bool goes_on = arguments.has("follow") && more_to_come;
    printer.print_news(run, !goes_on);
    if (!goes_on || !std::cout) return 0;
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
  }
}

}  // namespace

Command logs_command() {
  return {.name = "logs",
          .synopsis = "DIR [TRIAL] [-f]",
          .summary = "Print the output of a run's processes, or of one trial's",
          .flags = {{.name = "follow", .letter = 'f', .help = "go on printing while it runs"}},
          .min_positionals = 1,
          .max_positionals = 2,
          .example = "sweep logs runs/first 3f9a1c",
          .run = show_logs};
}

}  // namespace sweep
