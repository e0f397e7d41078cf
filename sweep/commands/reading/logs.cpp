#include <fmt/format.h>
#include <unistd.h>

#include <cstdint>
#include <fstream>
#include <iostream>
#include <set>
#include <thread>

#include "results/analysis/searches.h"
#include "results/store/run_folder.h"
#include "results/text.h"
#include "sweep/commands/commands.h"
#include "sweep/commands/reading/picked_points.h"
#include "sweep/commands/standard_output.h"
#include "sweep/plan/profiling.h"
#include "sweep/session/console.h"
#include "sweep/session/line_buffer.h"

namespace sweep {
namespace {

// Prints each line of a run's logs once, behind its process's name.
class LogPrinter {
 public:
  explicit LogPrinter(results::RunFolder folder) : folder_(std::move(folder)) {}

  bool has_printed() const { return !introduced_.empty(); }

  // Without `trial_ids`, it prints all.
  void print_news(const results::Run& run, const std::set<std::string>& trial_ids,
                  bool is_last_call) {
    for (std::size_t index = 0; index < run.attempts().size(); ++index) {
      const auto& attempt = run.attempts()[index];
      const bool is_wanted = trial_ids.empty() || trial_ids.contains(attempt.start.trial_id);
      if (!is_wanted || complete_.contains(index)) continue;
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
    while (!output_is_closed() && in.read(block.data(), std::ssize(block)).gcount() > 0) {
      offset += in.gcount();
      lines.feed(std::string_view(block).substr(0, in.gcount()), print_line);
    }
    if (is_complete) lines.flush(print_line);
  }

  results::RunFolder folder_;
  bool to_terminal_ = isatty(STDOUT_FILENO) != 0;
  std::set<std::size_t> introduced_;
  std::set<std::size_t> complete_;
  std::map<std::filesystem::path, std::pair<std::streamoff, LineBuffer>> positions_;
};

int show_logs(const Arguments& arguments) {
  const results::RunFolder folder(arguments.positionals.front());
  const std::vector words(arguments.positionals.begin() + 1, arguments.positionals.end());
  LogPrinter printer(folder);
  while (true) {
    const bool is_live = folder.has_live_driver();
    const auto run = folder.read();
    // A point may gain repeats while the run goes on.
    std::set<std::string> trial_ids;
    bool more_to_come = words.empty();
    if (!words.empty()) {
      for (const auto* trial : picked_trials(run, words)) {
        trial_ids.insert(trial->id);
        more_to_come = more_to_come || results::will_run_again(run.last_attempt(trial->id));
      }
    }
    const bool goes_on = arguments.has("follow") && is_live && more_to_come;
    printer.print_news(run, trial_ids, !goes_on);
    if (!goes_on || output_is_closed()) break;
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
  }
  if (!printer.has_printed()) {
    Console().note(words.empty() ? "there are no logs, since no trial has started"
                                 : "there are no logs, since no such trial has started");
  }
  return finish_output();
}

}  // namespace

Command logs_command() {
  return {.name = "logs",
          .synopsis = "DIR [TRIAL | AXIS=VALUE,...] [-f]",
          .summary = "Print the output of a run's processes, or of one trial's or point's",
          .flags = {{.name = "follow", .letter = 'f', .help = "go on printing while it runs"}},
          .min_positionals = 1,
          .max_positionals = SIZE_MAX,
          .example = "sweep logs runs/first batch_size=64,num_nodes=2",
          .run = show_logs};
}

}  // namespace sweep
