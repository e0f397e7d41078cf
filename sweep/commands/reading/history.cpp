#include <fmt/format.h>

#include <algorithm>
#include <iostream>
#include <limits>

#include "results/analysis/lists.h"
#include "results/views/history/history_view.h"
#include "sweep/backends/backends.h"
#include "sweep/cli/errors.h"
#include "sweep/cli/suggest.h"
#include "sweep/commands/commands.h"
#include "sweep/commands/reading/comparing.h"
#include "sweep/commands/standard_output.h"
#include "sweep/loader/save.h"
#include "sweep/plan/placement.h"
#include "sweep/plan/trial_images.h"
#include "sweep/session/console.h"

namespace sweep {
namespace {

// A run whose stored experiment is damaged still has its numbers.
std::optional<results::PastSettings> settings_of_past_run(
    const results::PastRun& run, const std::vector<std::string>& further_metrics) {
  try {
    const auto experiment = inspect_experiment(results::RunFolder(run.folder).experiment_file());
    results::PastSettings settings{settings_bearing_on_results(experiment, further_metrics)};
    for (const results::Point& point : run.summary.points) {
      for (const Role& role : experiment.roles) {
        if (!role.is_left_out())
          settings.images[&point].insert(image_at(image_of(experiment, role), *point.first));
      }
    }
    return settings;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

std::vector<std::string> followed_metrics(const Arguments& arguments,
                                          const results::PastRuns& past) {
  std::vector<std::string> known;
  for (const results::PastRun& run : past.runs) {
    for (const auto& metric : run.summary.start().metrics) results::add_once(known, metric.name);
  }
  std::vector<std::string> names;
  for (const std::string& name : arguments.values("metric")) {
    require_known(name, known, "--metric: no run has a metric");
    results::add_once(names, name);
  }
  return names;
}

int show_history(const Arguments& arguments) {
  const auto write = chosen_writer(arguments);
  const double threshold = percentage_flag(arguments, "threshold", 0.02);
  const auto page = chosen_page(arguments);
  const results::PastRuns past =
      results::read_past_runs({arguments.positionals.begin(), arguments.positionals.end()});
  for (const auto& [folder, reason] : past.passed_over) {
    Console().warn(fmt::format("{} is passed over, since {}", folder.string(), reason));
  }
  if (past.runs.empty()) {
    throw UsageError("there is no finished run; name runs, or the folder that directly holds them");
  }
  const auto followed = followed_metrics(arguments, past);
  std::vector<const results::RunStart*> starts;  // of the runs that show in the history
  for (const results::PastRun& run : past.runs) {
    const auto is_followed = [&](auto& metric) {
      return std::ranges::count(followed, metric.name) > 0;
    };
    if (followed.empty() || std::ranges::any_of(run.summary.start().metrics, is_followed))
      starts.push_back(&run.summary.start());
  }
  const auto further_metrics = further_metrics_of(starts);
  const results::History history = results::trace_history(
      past, followed, threshold,
      [&](const results::PastRun& run) { return settings_of_past_run(run, further_metrics); });
  if (history.series.empty()) {
    throw UsageError(fmt::format("no run has a value of {}; `sweep report DIR` says why",
                                 arguments.has("metric") ? "that metric" : "its headline"));
  }
  const results::HistoryView view(history);
  if (page) write_page(view.page(), *page);
  write(view, std::cout);
  return finish_output();
}

}  // namespace

Command history_command() {
  return {"history",
          "DIR... [--metric NAME] [--json] [-o FILE.html]",
          "Show each point over many runs, and the run at which its level changed",
          with_writer_flags({{"metric", 0, Flag::Takes::value_each_time, "NAME",
                              "follow this metric instead of the headline"},
                             {"threshold", 0, Flag::Takes::value, "PERCENT",
                              "the smallest change that matters (default: 2%)"},
                             {"output", 'o', Flag::Takes::value, "FILE.html",
                              "also write a page with a chart of each point"}}),
          1,
          std::numeric_limits<std::size_t>::max(),
          "sweep history runs/nightly -o history.html",
          show_history};
}

}  // namespace sweep
