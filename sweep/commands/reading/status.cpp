#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "remote/shell.h"
#include "results/analysis/searches.h"
#include "results/report/report.h"
#include "results/store/masking.h"
#include "results/text.h"
#include "sweep/backends/backends.h"
#include "sweep/cli/errors.h"
#include "sweep/commands/commands.h"
#include "sweep/experiment/host_list.h"
#include "sweep/session/console.h"
#include "sweep/session/event_queue.h"

namespace sweep {
namespace {

// Only the backend knows why a request has no nodes yet.
void show_waiting_requests(const results::RunFolder& folder, const results::Run& run) {
  try {
    const auto experiment = inspect_experiment(folder.experiment_file());
    for (const auto& request : backend_of(experiment).waiting(experiment, run.start().run_id)) {
      const auto* trial = run.find_trial(request.trial_id);
      const auto title =
          trial == nullptr ? "a trial" : trial->id + " " + results::describe(trial->parameters);
      std::cout << results::printable(fmt::format("{}: {}", title, request.text)) << '\n';
    }
  } catch (const UsageError& error) {
    Console().warn(error.what());
  }
}

int show_status(const Arguments& arguments) {
  const results::RunFolder folder(arguments.positionals.front());
  const bool is_live = folder.has_live_driver();
  const auto run = results::without_secrets(folder.read());
  auto trials = run.start().trials;
  trials.insert(trials.end(), run.start().profiled_trials.begin(),
                run.start().profiled_trials.end());
  const auto done = std::ranges::count_if(trials, [&](const results::Trial& trial) {
    return !results::will_run_again(run.last_attempt(trial.id));
  });
  std::string state = is_live ? "running" : "finished";
  if (!is_live && done < std::ssize(trials)) {
    state = "interrupted; go on with: sweep resume " + remote::quote(folder.root().string());
  }
  std::cout << results::printable(fmt::format("{}: {} of {} trials done, {}", run.start().name,
                                              done, trials.size(), state))
            << '\n';

  const double now = unix_time();
  for (const auto& trial : trials) {
    const auto* last = run.last_attempt(trial.id);
    if (last == nullptr || (last->end && !last->end->failure)) continue;
    const auto& job = last->start.allocation;
    const auto detail =
        last->end
            ? fmt::format("{}: {}", to_string(last->end->status), last->end->failure->summary)
            : fmt::format(
                  "started {} ago on {}{}", results::format_duration(now - last->start.time),
                  fold_hosts(results::hosts_of(last->start)), job.empty() ? "" : " in job " + job);
    std::cout << results::printable(fmt::format("{} {}: {}", trial.id,
                                                results::describe(trial.parameters), detail))
              << '\n';
  }
  if (is_live) show_waiting_requests(folder, run);
  std::cout << '\n';
  results::print_result(run, std::cout, isatty(STDOUT_FILENO) != 0, is_live);
  return 0;
}

}  // namespace

Command status_command() {
  return {.name = "status",
          .synopsis = "DIR",
          .summary = "Show how far a run has come, live or finished",
          .min_positionals = 1,
          .max_positionals = 1,
          .example = "sweep status runs/first",
          .run = show_status};
}

}  // namespace sweep
