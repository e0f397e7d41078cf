#include "sweep/commands/reading/stored_runs.h"

#include <set>
#include <utility>

#include "results/analysis/merge.h"
#include "results/analysis/stored_run.h"
#include "sweep/cli/errors.h"
#include "sweep/commands/reading/kept_reparse.h"
#include "sweep/commands/reading/settings_to_merge.h"
#include "sweep/experiment/embedded.h"
#include "sweep/experiment/metrics/metric_loader.h"
#include "sweep/loader/load.h"
#include "sweep/loader/metrics_flag.h"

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
