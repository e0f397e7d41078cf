#include "sweep/commands/reading/stored_runs.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "results/analysis/merge.h"
#include "results/analysis/stored_run.h"
#include "sweep/cli/errors.h"
#include "sweep/commands/reading/kept_reparse.h"
#include "sweep/commands/reading/wider_runs.h"
#include "sweep/experiment/embedded.h"
#include "sweep/experiment/metrics/metric_loader.h"
#include "sweep/loader/load.h"
#include "sweep/loader/metrics_flag.h"
#include "sweep/loader/save.h"

namespace sweep {
namespace {

std::vector<results::Metric> metrics_to_reparse(const results::RunFolder& folder,
                                                const Arguments& arguments) {
  if (arguments.has("metrics")) return metrics_from_flag(arguments.values("metrics"));
  if (!folder.has_journal()) return results::metrics_of_old_script();
  return load_metrics(read_yaml(folder.experiment_file(), max_saved_bytes).require("metrics"));
}

// It ends in a slash.
std::filesystem::path resolved_folder(const std::filesystem::path& path) {
  std::error_code ignored;
  return weakly_canonical(absolute(path, ignored), ignored) / "";
}

// Maps the name of each metric to the settings that would bear on results if it were the headline.
std::map<std::string, std::string> metric_definitions(Experiment experiment) {
  std::map<std::string, std::string> definitions;
  for (results::Metric& metric : std::exchange(experiment.metrics, {})) {
    metric.guards_headline = false;  // It only says that another metric was put first.
    experiment.metrics = {metric};
    std::vector<std::string> keys;
    for (const auto& [setting, value] : settings_bearing_on_results(experiment)) {
      if (setting.starts_with("metrics."))
        keys.push_back(fmt::format("{}={}", setting.substr(setting.find('.') + 1), value));
    }
    definitions[metric.name] = fmt::to_string(fmt::join(keys, ", "));
  }
  return definitions;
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
    definitions[run] = metric_definitions(*experiments[run]);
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

}  // namespace

std::vector<Flag> with_reparse_flags(std::vector<Flag> flags) {
  flags.push_back({"reparse", 0, Flag::Takes::nothing, "",
                   "read the stored logs and traces again; the journal stays as it is"});
  flags.push_back({"metrics", 0, Flag::Takes::value, "PRESET|FILE.yaml",
                   "with --reparse: read these instead of the run's own", preset_names("metrics")});
  return flags;
}

results::Run read_run(const results::RunFolder& folder, const Arguments& arguments) {
  if (!arguments.has("reparse")) {
    if (!arguments.has("metrics"))
      return results::with_former_trials(results::read_stored_run(folder));
    throw UsageError("--metrics changes how the stored logs are read; add --reparse");
  }
  return results::with_former_trials(results::reparse_stored_run(
      folder, std::make_shared<const results::LogRules>(metrics_to_reparse(folder, arguments),
                                                        builtin_causes())));
}

ReportedRun read_reported_run(const Arguments& arguments) {
  std::vector<results::RunFolder> folders;
  std::set<std::filesystem::path> seen;
  for (const std::string& path : arguments.positionals) {
    if (seen.insert(resolved_folder(path)).second) folders.emplace_back(path);
  }
  const bool keeps = arguments.has("keep");
  if (keeps && !arguments.has("reparse"))
    throw UsageError("--keep stores what --reparse finds; add --reparse");
  ReportedRun reported{.folder = folders.front()};
  const auto output = resolved_folder(arguments.value("output").value_or("/"));
  std::vector<results::RunToMerge> runs;
  for (const auto& folder : folders) {
    if (keeps) keep_reparse(folder, metrics_to_reparse(folder, arguments));
    reported.is_live |= folder.has_live_driver();
    runs.push_back({folder.root(), read_run(folder, keeps ? Arguments() : arguments)});
    if (output.native().starts_with(resolved_folder(folder.root()).native()))
      reported.folder = folder;
  }
  if (runs.size() == 1) {
    reported.run = results::without_secrets(std::move(runs.front().run));
  } else {
    add_settings_to_merge(runs, arguments.has("metrics"));
    reported.run = results::merge_runs(runs);
  }
  return reported;
}

}  // namespace sweep
