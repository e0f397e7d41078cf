#include "sweep/commands/reading/picked_trials.h"

#include <fmt/format.h>

#include "results/analysis/axes.h"
#include "sweep/cli/errors.h"
#include "sweep/commands/reading/picked_points.h"

namespace sweep {

std::vector<const results::Trial*> picked_trials(const results::Run& run,
                                                 const std::vector<std::string>& words) {
  auto trials = run.all_trials();
  if (words.empty()) return trials;
  if (words.size() > 1 || words.front().find('=') != std::string::npos) {
    const auto wanted = wanted_values(run, words, "cannot find the trial");
    std::erase_if(trials, [&](const auto* trial) { return !results::has_values(*trial, wanted); });
    return trials;
  }
  std::erase_if(trials, [&](const auto* trial) { return !trial->id.starts_with(words.front()); });
  if (trials.size() == 1) return trials;
  throw UsageError(fmt::format(
      "{} trial's id starts with \"{}\"; name a point as AXIS=VALUE,..., or take an id from `sweep "
      "report DIR --format json`",
      trials.empty() ? "no" : "more than one", words.front()));
}

}  // namespace sweep
