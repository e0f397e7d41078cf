#include "sweep/commands/reading/settings_to_merge.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "results/analysis/lists.h"
#include "sweep/commands/reading/wider_runs.h"
#include "sweep/loader/save.h"

namespace sweep {
namespace {

std::string definition_of_metric(const results::Metric& metric) {
  const auto keys = results::mapped(settings_of_metric(metric),
                                    [](auto& key) { return key.first + "=" + key.second; });
  return fmt::to_string(fmt::join(keys, ", "));
}

// Runs are kept apart if they measure one name in different ways, or one lacks another's headline.
// The order of the metrics, and those that only some runs have, make no difference.
void add_metrics_to_settings(std::vector<results::RunToMerge>& runs,
                             const std::vector<std::optional<Experiment>>& experiments) {
  std::vector<std::map<std::string, std::string>> definitions(runs.size());
  std::map<std::string, std::set<std::string>> ways;
  std::set<std::string> headlines;
  for (std::size_t run = 0; run < runs.size(); ++run) {
    if (!experiments[run]) continue;
    for (const auto& metric : experiments[run]->metrics)
      definitions[run][metric.name] = definition_of_metric(metric);
    headlines.insert(experiments[run]->metrics.front().name);
    for (const auto& [name, definition] : definitions[run]) ways[name].insert(definition);
  }
  for (std::size_t run = 0; run < runs.size(); ++run) {
    for (const auto& [name, definition] : definitions[run]) {
      if (headlines.contains(name) || ways[name].size() > 1)
        runs[run].settings["metrics." + name] = definition;
    }
  }
}

}  // namespace

// A run whose trials all count under a wider run's experiment takes that run's words for them.
void add_settings_to_merge(std::vector<results::RunToMerge>& runs, bool has_same_metrics) {
  std::vector<std::optional<Experiment>> experiments;
  for (auto& [folder, run, settings] : runs) {
    const auto& experiment = experiments.emplace_back(experiment_in(results::RunFolder(folder)));
    if (experiment) {
      settings = settings_bearing_on_results(*experiment);
    } else if (!run.start().experiment.empty()) {
      settings["experiment"] = run.start().experiment;
    }
    std::erase_if(settings, [](const auto& entry) { return entry.first.starts_with("metrics"); });
  }
  if (!has_same_metrics) add_metrics_to_settings(runs, experiments);
  std::vector<std::size_t> widest_first;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    if (experiments[i]) widest_first.push_back(i);
  }
  std::ranges::stable_sort(widest_first, std::greater(),
                           [&](std::size_t i) { return experiments[i]->axes.size(); });
  for (const auto narrow : widest_first) {
    const auto wide = std::ranges::find_if(widest_first, [&](std::size_t i) {
      return has_more_axes(*experiments[i], *experiments[narrow]);
    });
    if (wide == widest_first.end()) continue;
    WiderPoints points(*experiments[*wide], runs[*wide].run.start().trials,
                       WiderPoints::Reach::beyond_them);
    if (!take_values_of_wider_run(runs[narrow].run, *experiments[narrow], points)) continue;
    auto& settings = runs[narrow].settings;
    std::erase_if(settings, [](const auto& entry) { return is_part_of_processes(entry.first); });
    for (const auto& entry : runs[*wide].settings) {
      if (is_part_of_processes(entry.first)) settings.insert(entry);
    }
  }
}

}  // namespace sweep
