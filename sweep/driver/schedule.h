#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "results/store/run.h"
#include "sweep/driver/interfaces/allocator.h"
#include "sweep/driver/pruning.h"
#include "sweep/driver/waiting_trials.h"
#include "sweep/experiment/experiment.h"
#include "sweep/plan/keeping.h"

namespace sweep {

// Returns whether the trial has its final result, so that a resumed run leaves it alone.
bool is_finished(const results::Attempt* last_attempt);
// Returns whether `sweep resume` would run anything.
bool has_trials_left(const Experiment& experiment, const results::Run& run);

// Returns the attempts that an earlier driver left running. The run plans the trial of each.
std::vector<const results::AttemptStart*> open_attempts(const results::Run& run);

// Knows which trials remain and which comes next. It starts nothing.
class Schedule {
 public:
  // Trials that are still open in the journal count as taken. The `postponed` are left to a later
  // driver.
  Schedule(const Experiment& experiment, const results::Run& run,
           std::unordered_set<std::string> postponed = {}, TrialRank rank = {});

  void add(const results::Trial& trial);
  results::Trial take(std::size_t position = 0) { return waiting_.take(position); }
  void put_back(const results::Trial& trial);
  // Returns whether the trial was put back for another try. One that this driver did not start
  // uses up no retry. Pruned trials wait again once a result refutes what pruned them.
  bool settle(const results::Trial& trial, const results::AttemptEnd& end, bool started_here);
  // Names the smaller point whose running out of GPU memory rules this trial out.
  std::optional<std::string> pruned_by(const results::Trial& trial) const {
    return pruning_.pruned_by(trial);
  }
  // Returns the first trial that this driver has settled without a result, for another reason than
  // a lack of memory.
  const std::optional<results::Trial>& first_failure() const { return first_failure_; }

  std::size_t total() const { return total_; }
  std::size_t done() const { return done_; }
  // They stand in the planned order. With `pack`, the largest by size_for_packing come first.
  // A `rank` overrides both. Those that can have the same kept services stand together.
  const WaitingTrials& waiting() const { return waiting_; }

 private:
  WaitingTrials::Size size_in_line(const results::Trial& trial);
  void insert_last(const results::Trial& trial);
  void add_pruned_if_due();

  const Experiment& experiment_;
  ServiceOrder services_;
  TrialRank rank_;
  WaitingTrials waiting_;
  std::map<std::string, int> retries_used_;
  Pruning pruning_;
  // With `pack`, the pruned trials of --retry-failed wait for these ends, which may prune them
  // again.
  std::unordered_set<std::string> retries_under_way_;
  std::vector<results::Trial> pruned_before_;
  std::optional<results::Trial> first_failure_;
  std::unordered_set<std::string> postponed_;
  std::size_t total_ = 0;
  std::size_t done_ = 0;
};

}  // namespace sweep
