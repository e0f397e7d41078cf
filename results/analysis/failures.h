#pragma once

#include <string>
#include <vector>

#include "results/analysis/summary.h"

namespace results {

// Returns null if the failure names none of the attempt's processes.
const ProcessRecord* blamed_process(const AttemptStart& start, const Failure& failure);

// Returns the line of the log that best tells what went wrong, or an empty text.
std::string telling_line(const Failure& failure);

// Returns a text that is equal for attempts that went wrong in the same way. Hosts, ranks and the
// numbers in a log's lines do not count, but an exit status does.
std::string failure_key(const AttemptStart& start, const AttemptEnd& end);

// Trials that have ended without a result, all in the same way.
struct EqualFailures {
  std::vector<const TrialResult*> trials;
  std::vector<const Point*> points;

  const TrialResult& first() const { return *trials.front(); }
  // Returns null if the trials were interrupted.
  const Failure* failure() const;
};

// Returns the groups with the most trials first. They point into the summary.
std::vector<EqualFailures> equal_failures(const Summary& summary);

}  // namespace results
