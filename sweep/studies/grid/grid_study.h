#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "results/analysis/limits.h"
#include "results/analysis/searches.h"
#include "sweep/driver/interfaces/study.h"

namespace sweep {

// An ordinary sweep. Beyond a fixed grid, it bisects a searched axis and repeats noisy points.
class GridStudy : public Study {
 public:
  // This says which of a resumed folder's trials are to run.
  enum class Scope { whole_folder, own_grid };

  explicit GridStudy(const Experiment& experiment, Scope scope = Scope::whole_folder)
      : experiment_(experiment), scope_(scope) {}

  void plan(results::RunStart& start, int host_gpus, const results::Run& earlier) override;
  std::vector<results::Trial> more_trials(const results::Run& run, bool is_idle) override;
  std::optional<Seconds> time_limit(const results::Run& run, const results::Trial& trial) override;
  std::unordered_set<std::string> postponed() const override { return postponed_; }
  int conclude(const results::RunFolder& folder, const results::Run& run,
               Observer& observer) override;

 private:
  using Repeats = std::vector<results::Trial>;  // All the trials that a point may get.
  using Search = std::vector<Repeats>;          // Points that differ only in the searched axis.
  // For each candidate of a search that has any, the repeats that the run plans.
  using Planned = std::map<std::size_t, std::set<std::size_t>>;

  struct Place {
    std::size_t search = 0;
    std::size_t candidate = 0;
  };

  // How far the run has been read. It is only a cache, so that the end of one trial costs a look at
  // one search.
  struct Seen {
    std::size_t trials = 0;
    std::size_t changes = 0;
    std::vector<Planned> planned;     // parallel to searches_
    std::set<std::size_t> to_review;  // the searches that have changed since they were last asked
  };

  // What is known of a search so far.
  struct Progress {
    results::Bracket bracket;
    std::vector<std::size_t> unclear;      // These open candidates failed for another reason.
    bool rests_on_one_failure = false;     // No larger candidate has confirmed `too_large`.
    std::string objection;                 // It says why `too_large` is so, if that is for a limit.
    std::optional<std::size_t> too_close;  // This end of the bracket needs a further run.
  };

  void sort_into_searches(std::vector<results::Trial> trials);
  void forget_run();
  void catch_up(const std::vector<results::Trial>& planned, const results::Run& run);
  Progress progress_of(std::size_t search, const results::Run& run) const;
  std::vector<results::Trial> trials_due(const std::vector<results::Trial>& planned,
                                         const results::Run& run);
  std::size_t repeats_due(const Repeats& repeats, const results::Run& run) const;
  bool announce_answer(const Search& search, const Progress& progress, const results::Run& run,
                       Observer& observer) const;

  const Experiment& experiment_;
  Scope scope_;
  std::string searched_;
  std::string headline_;
  results::Limits limits_;
  // A fixed grid has none. If only repeats are added, each point is a search with one candidate.
  std::vector<Search> searches_;
  std::unordered_map<std::string, Place> places_;  // The key is the trial's id.
  std::unordered_set<std::string> postponed_;
  Seen seen_;
};

}  // namespace sweep
