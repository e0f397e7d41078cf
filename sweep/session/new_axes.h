#pragma once

#include <optional>
#include <string>

#include "results/store/run.h"
#include "sweep/driver/interfaces/observer.h"
#include "sweep/experiment/experiment.h"

// `--resume` with axes that the folder's run lacks.
namespace sweep {

// Says whether a key of the benchmark may change to the YAML `text`, because the new axes of `now`
// need that. Whether the earlier trials still count is then decided by their processes.
bool serves_new_axes(const Experiment& stored, const Experiment& now, const std::string& key,
                     const std::string& text);

// A folder's run as if it had always had the new axes.
struct WidenedRun {
  Experiment stored;
  results::Run run;
};

// Gives each trial those values of the new axes at which it would start the same processes, and
// tells the observer. A finished trial without such values becomes a former trial, which a later
// value may still claim. Returns nothing if there is neither a new axis nor a former trial.
std::optional<WidenedRun> widen_run(const Experiment& stored, const results::Run& earlier,
                                    const Experiment& now, int host_gpus, Observer& observer);

}  // namespace sweep
