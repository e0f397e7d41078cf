#include "sweep/session/continuation.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "remote/shell.h"
#include "results/analysis/differences.h"
#include "results/analysis/run_kind.h"
#include "results/analysis/searches.h"
#include "results/cause_names.h"
#include "results/parameters.h"
#include "results/text.h"
#include "sweep/backends/backends.h"
#include "sweep/cli/errors.h"
#include "sweep/driver/schedule.h"
#include "sweep/loader/save.h"
#include "sweep/plan/grid.h"
#include "sweep/plan/grid_notes.h"
#include "sweep/plan/placement.h"
#include "sweep/plan/whole_grid.h"
#include "sweep/session/earlier_release.h"
#include "sweep/session/new_axes.h"

namespace sweep {
namespace {

[[noreturn]] void refuse_to_resume(const std::string& difference) {
  throw UsageError(fmt::format(
      "cannot resume: {}; undo that change, or start a new run, without --resume", difference));
}

std::set<std::string> fact_values(const results::RunStart& start, const std::string& key) {
  std::set<std::string> values;
  for (const auto& host : start.hosts) {
    if (host.facts.contains(key)) values.insert(host.facts.at(key));
  }
  return values;
}

void keep_finished_trials(std::vector<results::Trial>& trials, const results::Run& earlier) {
  const auto axes_of = [](const results::Trial& trial) {
    std::set<std::string> names;
    for (const auto& parameter : trial.parameters) names.insert(parameter.name);
    return names;
  };
  std::set<std::string> planned;
  for (const auto& trial : trials) planned.insert(trial.id);
  std::vector<results::Trial> kept;
  for (const auto& trial : earlier.start().trials) {
    if (planned.contains(trial.id) || !is_finished(earlier.last_attempt(trial.id))) continue;
    const auto axes = axes_of(trials.front());
    for (const auto& name : axes_of(trial)) {
      if (!axes.contains(name))
        refuse_to_resume("the folder's results have the axis " + name + ", which this grid lacks");
    }
    if (axes_of(trial) != axes) refuse_to_resume("the folder's results have other axes");
    kept.push_back(trial);
  }
  trials.insert(trials.begin(), kept.begin(), kept.end());
}

// The same trials, with the GPU counts and derived values that the experiment gives them.
std::vector<results::Trial> as_planned_by(const Experiment& experiment, int host_gpus,
                                          std::vector<results::Trial> trials) {
  std::unordered_map<std::string, results::Trial> points;
  for (auto& point : each_point_of(experiment, host_gpus))
    points[results::point_key(point.parameters)] = std::move(point);
  for (auto& trial : trials) {
    auto point = points.at(results::point_key(trial.parameters));
    point.id = trial.id;
    point.repeat = trial.repeat;
    trial = std::move(point);
  }
  return trials;
}

// Points are told apart by their values' texts, and the text of a map is only its name.
void check_same_meanings(const Experiment& experiment, const Experiment& stored) {
  const auto flags = names_given_as_flags(experiment);
  for (const auto& axis : experiment.axes) {
    const auto earlier = std::ranges::find(stored.axes, axis.name, &Axis::name);
    if (earlier == stored.axes.end()) continue;
    std::unordered_map<std::string, const results::Parameter*> by_text;
    for (const auto& value : earlier->values) by_text[value.text] = &value;
    for (const auto& value : axis.values) {
      const auto same = by_text.find(value.text);
      if (same == by_text.end()) continue;
      const auto& was = *same->second;
      if (was.is_switch != value.is_switch && std::ranges::count(flags, axis.name) > 0) {
        refuse_to_resume(
            fmt::format("{{{{{0}|flag}}}} gave other words for {1}, which was written {2} quotes",
                        axis.name, value.text, was.is_switch ? "without" : "as if in"));
      }
      if (was.is_null == value.is_null && std::ranges::is_permutation(was.fields, value.fields))
        continue;
      refuse_to_resume(fmt::format("{} meant something else for the folder's results{}",
                                   results::describe({value}),
                                   was.fields.empty() ? "" : ": " + results::describe(was.fields)));
    }
  }
}

void check_same_images(const results::RunStart& start, const results::RunStart& earlier) {
  const auto known = results::image_contents(earlier.hosts);
  for (const auto& host : start.hosts) {
    for (const auto& [image, contents] : results::image_contents({host})) {
      if (!known.contains(image) || std::ranges::includes(known.at(image), contents)) continue;
      refuse_to_resume(
          fmt::format("the image on {} is not the one that made the folder's results", host.host));
    }
  }
}

}  // namespace

void check_same_benchmark(const Experiment& experiment, const results::RunFolder& folder,
                          const results::Run& earlier) {
  const auto stored = load_experiment(folder.experiment_file());
  auto measured = stored;
  // Its preset may have been corrected since, and its logs are read again.
  if (is_of_another_version(earlier) &&
      experiment.metrics.front().name == stored.metrics.front().name)
    measured.metrics = experiment.metrics;
  check_same_meanings(experiment, stored);
  const auto may_change = [&](const std::string& key, const std::string& text) {
    return serves_new_axes(stored, experiment, key, text);
  };
  if (const auto lines = benchmark_difference(measured, experiment, may_change)) {
    refuse_to_resume(
        fmt::format("the folder's results were made with {}, not {}", lines->first, lines->second));
  }
  const auto servers = all_servers(experiment);
  for (const auto* attempt : open_attempts(earlier)) {
    const auto is_listed = [&](const results::ProcessRecord& process) {
      return experiment.can.chooses_nodes ||
             std::ranges::count(servers, process.host, &Server::name) > 0;
    };
    if (stored.telemetry != experiment.telemetry || stored.backend != experiment.backend ||
        !std::ranges::all_of(attempt->processes, is_listed)) {
      throw UsageError(
          fmt::format("cannot resume with other hosts or telemetry while trial {} may "
                      "still be running; first run `sweep resume {}`",
                      attempt->trial_id, remote::quote(folder.root().string())));
    }
  }
}

Experiment keep_rest_of_run(results::RunStart& start, const Experiment& experiment, int host_gpus,
                            const Experiment& stored, const results::Run& earlier) {
  const auto& before = earlier.start();
  if (kind_of(start) != results::RunKind::sweep || kind_of(before) != results::RunKind::sweep ||
      !has_same_axes(experiment, stored)) {
    keep_finished_trials(start.trials, earlier);
    return experiment;
  }
  auto whole = with_whole_grid(experiment, stored, before.trials, host_gpus);
  const auto rest = as_planned_by(whole, host_gpus, before.trials);
  std::unordered_set<std::string> ids;
  for (const auto& trial : start.trials) ids.insert(trial.id);
  const auto is_own = [&](const results::Trial& trial) { return ids.contains(trial.id); };
  if (std::ranges::all_of(rest, is_own)) return whole;

  ids.clear();
  for (const auto& trial : rest) ids.insert(trial.id);
  std::erase_if(start.trials, is_own);
  start.trials.insert(start.trials.begin(), rest.begin(), rest.end());
  return whole;
}

void check_same_gpu_counts(const std::vector<results::Trial>& trials, const results::Run& earlier) {
  for (const auto& trial : trials) {
    const auto* was = earlier.find_trial(trial.id);
    if (was == nullptr || was->total_gpus() == trial.total_gpus()) continue;
    throw UsageError(
        fmt::format("cannot resume: the folder counts {} for {}, but its processes would get {}; "
                    "start a new run",
                    results::count_of(was->total_gpus(), "GPU"), results::describe(was->parameters),
                    trial.total_gpus()));
  }
}

void retry_failed_trials(results::RunStart& start, const results::Run& earlier,
                         const std::unordered_set<std::string>& postponed, Observer& observer) {
  using enum results::Status;
  std::size_t failures = 0;
  std::size_t without_metric = 0;
  for (const auto& trial : start.trials) {
    const auto* last = earlier.last_attempt(trial.id);
    if (last == nullptr || !last->end || postponed.contains(trial.id)) continue;
    const auto status = last->end->status;
    // A longer `duration` may give a rate, which no other reading of the logs could.
    const bool was_cut_short = status == no_metric && last->end->timed;
    const bool has_failed = status == failed || status == timeout || status == stalled ||
                            was_cut_short || results::was_skipped_by_user(*last->end);
    if (has_failed || last->end->cause == results::causes::pruned)
      start.retried.push_back(trial.id);
    failures += has_failed ? 1 : 0;
    without_metric += status == no_metric && !was_cut_short ? 1 : 0;
  }
  for (const auto& trial : start.profiled_trials) {
    const auto& end = earlier.last_attempt(trial.id)->end;
    if (!end || (end->status == ok && !end->profile_files.empty())) continue;
    start.retried.push_back(trial.id);
    ++failures;
  }
  observer.note(failures == 0 ? "no trial has failed, timed out or stalled, so none is retried"
                              : "retrying " + results::count_of(failures, "failed trial"));
  if (without_metric == 0) return;
  observer.note(
      fmt::format("not retrying {} that ended as no_metric; after correcting the metric, use "
                  "`sweep report DIR --reparse --metrics FILE --keep`, and after changing the "
                  "command, a new folder",
                  results::count_of(without_metric, "trial")));
}

std::vector<std::string> check_same_conditions(const results::RunStart& start,
                                               const results::Run& earlier) {
  std::map<std::string, const results::Trial*> planned;
  for (const auto& trial : start.trials) planned[trial.id] = &trial;
  for (const auto& trial : earlier.start().trials) {
    const auto* last = earlier.last_attempt(trial.id);
    const auto same = planned.find(trial.id);
    if (last == nullptr) continue;
    if (same == planned.end()) {
      if (!last->end)
        refuse_to_resume("the grid lacks trial " + trial.id + ", which may be running");
    } else if (same->second->gpus_per_node != trial.gpus_per_node) {
      refuse_to_resume(fmt::format("the folder's results were made with {} GPUs per node, not {}",
                                   trial.gpus_per_node, same->second->gpus_per_node));
    } else if (same->second->total_gpus() != trial.total_gpus()) {
      refuse_to_resume(fmt::format("the folder's results were counted with {} GPUs, not {}",
                                   trial.total_gpus(), same->second->total_gpus()));
    } else if (same->second->derived != trial.derived) {
      refuse_to_resume("the folder's results were made with other `derive` values");
    }
  }

  if (!earlier.attempts().empty()) check_same_images(start, earlier.start());
  const auto known = fact_values(earlier.start(), "upload");
  if (known.empty() || std::ranges::includes(known, fact_values(start, "upload"))) return {};
  return {"the upload has changed since the earlier trials ran"};
}

}  // namespace sweep
