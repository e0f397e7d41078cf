#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "results/analysis/summary.h"

// The rule for which value of a search fits. The study probes by it, and the reports follow it.
namespace results {

// Tells whether a trial has yet to come to an end of its own.
bool is_pending(const Run& run, const Trial& trial);
// Tells whether a trial, whose last attempt this is (or null), is left for this or a later driver.
bool will_run_again(const Attempt* last);
// Tells whether `sweep skip` ended the attempt. The driver itself skips only before one begins.
inline bool was_skipped_by_user(const AttemptEnd& end) {
  return end.status == Status::skipped && end.number > 0;
}
// Tells whether the attempt ran out of memory, or was pruned because a smaller point had.
bool is_too_large(const AttemptEnd& end);

// A value is `unclear` if it failed for a reason that says nothing of its size.
enum class Fit { untried, fits, too_large, unclear };

// What the trials at one candidate value of a search have shown.
class Probes {
 public:
  // Call it for each planned trial, in any order. `last` is null if the trial has not begun.
  void add(const Trial& trial, const Attempt* last);
  // A value that runs is still too large if it does not keep the limits.
  void add(const LimitVerdict& verdict) { keeps_limits_ = verdict.is_within(); }

  Fit fit() const;
  bool is_under_way() const { return is_under_way_; }

 private:
  int ran_ = 0;
  int too_large_ = 0;
  int last_that_ran_ = -1;  // These two are numbers of repeats.
  int last_too_large_ = -1;
  bool has_result_ = false;
  bool keeps_limits_ = true;
  bool failed_otherwise_ = false;
  bool is_under_way_ = false;
};

// The candidates below `fitting` fit, those from `too_large` on do not, and the rest are open.
struct Bracket {
  enum class Answer {
    pending,       // A trial that may move the bracket has yet to end.
    undetermined,  // Candidates are open, and the first of them is `fitting`.
    none_fits,
    found,  // The largest that fits is `fitting - 1`.
  };

  std::size_t fitting = 0;
  std::size_t too_large = 0;
  bool is_under_way = false;

  Answer answer() const;
};

// Takes the candidates in rising order. One that fits refutes the failures of all smaller ones.
Bracket bracket_of(const std::vector<Probes>& candidates);

// A search plans its points in the order of its probes. This puts the points of each search
// together in rising order, and marks its answer.
void arrange_searches(Summary& summary);

// Tells whether the point's search has ended without an answer, and this is its first open point.
bool leaves_search_undetermined(const Summary& summary, const Point& point);
// Returns a sentence for each such search.
std::vector<std::string> undetermined_searches(const Summary& summary);

}  // namespace results
