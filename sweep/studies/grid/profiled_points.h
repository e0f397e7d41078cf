#pragma once

#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "results/store/run.h"
#include "sweep/experiment/experiment.h"

// Profiled trials follow all others, so they disturb no measurement and are spent only on results.
namespace sweep {

// Returns those that the run lacks: one for each chosen point that has a result. Of a search, only
// the answer is chosen, unless `where` says otherwise.
std::vector<results::Trial> profiled_trials_due(const Experiment& experiment,
                                                const results::Run& run,
                                                const std::unordered_set<std::string>& postponed);

// Returns those of an earlier driver that a resumed run keeps. The rest are asked for again.
std::vector<results::Trial> profiled_trials_kept(const Experiment& experiment,
                                                 const results::Run& earlier);

// A program that `steady` had to stop may run for ever if it never reaches its window.
std::optional<Seconds> profiled_time_limit(const Experiment& experiment, const results::Run& run,
                                           const results::Trial& trial);

}  // namespace sweep
