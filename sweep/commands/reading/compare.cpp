#include <fmt/format.h>

#include <algorithm>
#include <iostream>

#include "results/analysis/lists.h"
#include "results/views/comparison/comparison_view.h"
#include "sweep/backends/backends.h"
#include "sweep/cli/errors.h"
#include "sweep/cli/suggest.h"
#include "sweep/commands/commands.h"
#include "sweep/commands/reading/comparing.h"
#include "sweep/commands/reading/stored_runs.h"
#include "sweep/commands/reading/wider_runs.h"
#include "sweep/commands/standard_output.h"
#include "sweep/loader/save.h"

namespace sweep {
namespace {

// The grid and the servers show in the comparison anyway.
auto differing_settings(const results::RunFolder& old_folder, const results::RunFolder& new_folder,
                        const std::vector<std::string>& further_metrics, bool has_same_metrics) {
  auto before = inspect_experiment(old_folder.experiment_file());
  const auto after = inspect_experiment(new_folder.experiment_file());
  if (has_same_metrics) before.metrics = after.metrics;
  const bool both_stop_early =
      (before.steady || before.duration) && (after.steady || after.duration);
  const auto settings_of = [&](const Experiment& experiment) {
    auto settings = settings_bearing_on_results(experiment, further_metrics);
    if (both_stop_early) settings.merge(settings_for_stopping(experiment));
    return settings;
  };
  return results::differences_between(settings_of(before), settings_of(after));
}

// An axis with a single value needs no such help, since the comparison passes over it.
void match_further_axes(results::Run& run, const std::optional<Experiment>& own,
                        const results::Run& other_run, const std::optional<Experiment>& other) {
  if (!own || !other || !has_more_axes(*other, *own)) return;
  const auto is_further_choice = [&](const Axis& axis) {
    return axis.values.size() > 1 && std::ranges::count(own->axes, axis.name, &Axis::name) == 0;
  };
  if (std::ranges::none_of(other->axes, is_further_choice)) return;
  WiderPoints points(*other, other_run.start().trials, WiderPoints::Reach::given_points);
  take_values_of_wider_run(run, *own, points);
}

// After the comparison, which must still show that a secret differs.
void hide_secrets(results::Comparison& comparison, const results::Run& old_run,
                  const results::Run& new_run) {
  results::SecretMask mask;
  mask.learn(old_run.start());
  mask.learn(new_run.start());
  results::hide_secrets_in(comparison.environment, mask);
  for (results::ComparedPoint& point : comparison.points) {
    for (std::string& remark : point.remarks) mask.hide_in(remark);
  }
}

// A misspelled name must not leave the gate open.
std::vector<std::string> gated_metrics(const Arguments& arguments, const results::Run& old_run,
                                       const results::Run& new_run) {
  std::vector<std::string> known;
  for (const results::Run* run : {&old_run, &new_run}) {
    for (const auto& metric : run->start().metrics) results::add_once(known, metric.name);
  }
  for (const std::string& name : arguments.values("gate"))
    require_known(name, known, "--gate: neither run has a metric");
  return arguments.values("gate");
}

int compare_folders(const Arguments& arguments) {
  const auto write = chosen_writer(arguments);
  const double threshold = percentage_flag(arguments, "threshold", 0.03);
  const double noise = percentage_flag(arguments, "noise", results::usual_noise);
  const results::RunFolder old_folder(arguments.positionals.at(0));
  const results::RunFolder new_folder(arguments.positionals.at(1));
  results::Run old_run = read_run(old_folder, arguments);
  results::Run new_run = read_run(new_folder, arguments);
  const auto old_experiment = experiment_in(old_folder);
  const auto new_experiment = experiment_in(new_folder);
  match_further_axes(old_run, old_experiment, new_run, new_experiment);
  match_further_axes(new_run, new_experiment, old_run, old_experiment);
  const results::Summary before = results::summarize(old_run, old_folder.has_live_driver());
  const results::Summary after = results::summarize(new_run, new_folder.has_live_driver());
  if (!before.has_result()) {
    throw UsageError(fmt::format("{} has no result to compare with; name a run that has one",
                                 old_folder.root().string()));
  }

  results::Comparison comparison = results::compare_runs(
      before, after, threshold, noise, gated_metrics(arguments, old_run, new_run));
  if (exists(old_folder.experiment_file()) && exists(new_folder.experiment_file())) {
    const auto settings = differing_settings(
        old_folder, new_folder, further_metrics_of({&old_run.start(), &new_run.start()}),
        arguments.has("metrics"));
    comparison.environment.insert(comparison.environment.begin(), settings.begin(), settings.end());
  }
  hide_secrets(comparison, old_run, new_run);
  write(results::ComparisonView(comparison), std::cout);
  finish_output();
  return comparison.passes() ? 0 : 1;
}

}  // namespace

Command compare_command() {
  return {"compare",
          "OLD NEW [--gate METRIC...] [--threshold 3%] [--noise 5%] [--json]",
          "Compare two runs point by point; exit 1 on a regression",
          with_reparse_flags(with_writer_flags(
              {{"gate", 0, Flag::Takes::list, "METRIC...",
                "also exit 1 on a regression in these metrics, besides the headline"},
               {"threshold", 0, Flag::Takes::value, "PERCENT",
                "the smallest change that matters (default: 3%)"},
               {"noise", 0, Flag::Takes::value, "PERCENT",
                "the deviation assumed where neither run has repeats (default: 5%)"}})),
          2,
          2,
          "sweep compare runs/last-week runs/today --format md",
          compare_folders};
}

}  // namespace sweep
