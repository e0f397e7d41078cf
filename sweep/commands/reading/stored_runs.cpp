#include "sweep/commands/reading/stored_runs.h"

#include "results/analysis/stored_run.h"
#include "sweep/cli/errors.h"
#include "sweep/experiment/metrics/metric_loader.h"
#include "sweep/loader/metrics_flag.h"

namespace sweep {

std::vector<Flag> with_reparse_flags(std::vector<Flag> flags) {
  flags.push_back({"reparse", 0, Flag::Takes::nothing, "",
                   "read the stored logs and traces again; the journal stays as it is"});
  flags.push_back({"metrics", 0, Flag::Takes::value, "PRESET|FILE.yaml",
                   "with --reparse: read these instead of the run's own", metric_preset_names()});
  return flags;
}

results::Run read_run(const results::RunFolder& folder, const Arguments& arguments) {
  if (!arguments.has("reparse")) {
    if (!arguments.has("metrics")) return results::read_stored_run(folder);
    throw UsageError("--metrics changes how the stored logs are read; add --reparse");
  }
  auto metrics = arguments.has("metrics") ? metrics_from_flag(arguments.values("metrics"))
                 : folder.has_journal()
                     ? load_metrics(read_yaml(folder.experiment_file()).require("metrics"))
                     : results::metrics_of_old_script();
  return results::reparse_stored_run(
      folder, std::make_shared<const results::LogRules>(std::move(metrics), builtin_causes()));
}

}  // namespace sweep
