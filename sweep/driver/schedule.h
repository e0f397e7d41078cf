#pragma once

#include <deque>
#include <map>
#include <optional>

#include "results/store/run.h"
#include "sweep/experiment/experiment.h"

namespace sweep {

// Whether a resumed run leaves the trial alone.
bool is_finished(const results::Attempt* last_attempt);
// The opposite, except that a pruned trial will only be pruned again.
bool is_left_to_do(const results::Attempt* last_attempt);

// Knows which trials remain and which comes next. It starts nothing.
class Schedule {
 public:
  // Trials that are still open in the journal count as taken.
  Schedule(const Experiment& experiment, const results::Run& run);

  void add(const results::Trial& trial);
  results::Trial take(std::size_t position = 0);
  void put_back(const results::Trial& trial);
  // Returns whether the trial was put back for another try. One that this driver did not start
  // uses up no retry.
  bool settle(const results::Trial& trial, const results::AttemptEnd& end, bool started_here);
  // The smaller batch size that ran out of GPU memory at the same point, unless one as large as
  // this has run there.
  std::optional<double> pruned_by(const results::Trial& trial) const;

  std::size_t total() const { return total_; }
  std::size_t done() const { return done_; }
  // In planned order; with `pack`, those of the most nodes first.
  const std::deque<results::Trial>& waiting() const { return waiting_; }

 private:
  void note_what_fits(const results::Trial& trial, const results::AttemptEnd& end);

  const Experiment& experiment_;
  std::deque<results::Trial> waiting_;
  std::map<std::string, int> retries_used_;
  std::map<std::string, double> smallest_out_of_memory_;
  std::map<std::string, double> largest_that_ran_;
  std::size_t total_ = 0;
  std::size_t done_ = 0;
};

}  // namespace sweep
