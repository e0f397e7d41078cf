#include <fmt/format.h>

#include <chrono>
#include <cstdint>
#include <iostream>
#include <thread>

#include "remote/shell.h"
#include "results/analysis/searches.h"
#include "results/text.h"
#include "sweep/cli/errors.h"
#include "sweep/commands/commands.h"
#include "sweep/commands/reading/picked_points.h"
#include "sweep/session/console.h"
#include "sweep/session/skip_request.h"

namespace sweep {
namespace {

std::string id_and_point(const results::Trial& trial) {
  return results::printable(trial.id + " " + results::describe(trial.parameters));
}

const results::Trial& trial_to_skip(const results::Run& run,
                                    const std::vector<std::string>& words) {
  auto trials = picked_trials(run, words);
  const results::Trial* named = words.empty() || trials.size() != 1 ? nullptr : trials.front();
  std::erase_if(trials, [&](const results::Trial* trial) {
    const auto* last = run.last_attempt(trial->id);
    return last == nullptr || last->end;
  });
  if (trials.size() == 1) return *trials.front();
  if (trials.size() > 1) {
    std::string list;
    for (const auto* trial : trials) list += "\n  " + id_and_point(*trial);
    throw UsageError(fmt::format(
        "{} trials are running; name one, by its id or as AXIS=VALUE,...:{}", trials.size(), list));
  }
  std::string problem = words.empty() ? "no trial is running just now" : "no such trial is running";
  if (named != nullptr) {
    const auto* last = run.last_attempt(named->id);
    problem =
        fmt::format("trial {} is not running: it has {}", id_and_point(*named),
                    last == nullptr ? "not started, so skip it once it has, or interrupt the run "
                                      "and name the points that you want with `-o DIR --resume`"
                                    : fmt::format("ended as {}", to_string(last->end->status)));
  }
  throw UsageError(problem + "; `sweep status DIR` shows what runs");
}

// Returns nothing if the driver is gone first, or takes too long.
std::optional<results::AttemptEnd> await_end_of(const results::RunFolder& folder,
                                                const results::AttemptStart& attempt) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  std::uintmax_t size_read = 0;
  while (true) {
    const bool is_last_look =
        !folder.has_live_driver() || std::chrono::steady_clock::now() > deadline;
    if (const auto size = file_size(folder.journal_file()); size != size_read) {
      size_read = size;
      const auto run = folder.read();
      for (const auto& each : run.attempts()) {
        if (each.start.trial_id == attempt.trial_id && each.start.number == attempt.number &&
            each.end)
          return each.end;
      }
    }
    if (is_last_look) return std::nullopt;
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
}

int skip_trial(const Arguments& arguments) {
  const results::RunFolder folder(arguments.positionals.front());
  const auto run = folder.read();
  const auto name = remote::quote(folder.root().string());
  if (!folder.has_live_driver()) {
    throw UsageError(
        fmt::format("no sweep is running in {0}, so no trial can be skipped; `sweep resume {0}` "
                    "goes on with an "
                    "interrupted run, and `sweep clean {0}` ends what it left running",
                    name));
  }
  const auto& trial =
      trial_to_skip(run, {arguments.positionals.begin() + 1, arguments.positionals.end()});
  const auto& attempt = run.last_attempt(trial.id)->start;
  request_skip(folder, attempt);
  const auto end = await_end_of(folder, attempt);
  if (end && results::was_skipped_by_user(*end)) {
    std::cout << "skipped " << id_and_point(trial) << '\n';
    return 0;
  }
  Console().warn(fmt::format(
      "trial {} {}", id_and_point(trial),
      end ? fmt::format("ended as {} before it could be skipped", to_string(end->status))
      : folder.has_live_driver()
          ? fmt::format("has not ended after a minute; the request stands, see `sweep status {}`",
                        name)
          : fmt::format("has lost its driver; `sweep resume {}` will skip it", name)));
  return 1;
}

}  // namespace

Command skip_command() {
  return {.name = "skip",
          .synopsis = "DIR [TRIAL | AXIS=VALUE,...]",
          .summary = "End one running trial as skipped; the run goes on",
          .min_positionals = 1,
          .max_positionals = SIZE_MAX,
          .example = "sweep skip runs/first",
          .run = skip_trial};
}

}  // namespace sweep
