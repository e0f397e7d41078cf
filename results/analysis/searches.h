#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "results/analysis/summary.h"

// The one rule for which value of a search fits: the driver probes by it, and reports tell of it.
namespace results {

// Whether it ran out of memory, or was pruned since a smaller batch had.
bool is_too_large(const AttemptEnd& end);

enum class Fit {
  untried,
  fits,
  too_large,
  unclear,  // it failed for a reason that says nothing of its size
};

// What the trials at one candidate of a search have shown.
class Probes {
 public:
  // For each planned trial, in any order; `last` is null if it has not begun.
  void add(const Trial& trial, const Attempt* last);

  Fit fit() const;
  bool is_under_way() const { return is_under_way_; }

 private:
  int ran_ = 0;
  int too_large_ = 0;
  int last_that_ran_ = -1;  // repeats
  int last_too_large_ = -1;
  bool failed_otherwise_ = false;
  bool is_under_way_ = false;
};

// The candidates below `fitting` fit, those from `too_large` on do not, and the rest are open.
struct Bracket {
  std::size_t fitting = 0;
  std::size_t too_large = 0;
  bool is_under_way = false;  // a trial that may move it has yet to end
};

// Of candidates in rising order. A size that fits refutes the failures of all smaller ones.
Bracket bracket_of(const std::vector<Probes>& candidates);

// A search plans its points in the order of its probes; this puts each search's in a row, rising,
// and marks its answer.
void arrange_searches(Summary& summary);

// Whether its search has ended without an answer, and this is the first point in doubt.
bool leaves_search_undetermined(const Summary& summary, const Point& point);
// A sentence for each such search.
std::vector<std::string> undetermined_searches(const Summary& summary);

}  // namespace results
