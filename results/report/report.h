#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "results/store/run_folder.h"

namespace results {

// What `sweep run` prints at its end: a table for people, or tab-separated text into a pipe.
// `is_live`: a driver is at work, so an attempt without an end shows as running.
void print_result(const Run& run, std::ostream& out, bool to_terminal, bool is_live = false);

// What that result has no room for, and the run's progress has not told: for standard error.
struct ClosingRemarks {
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
};
ClosingRemarks remarks_after_result(const Run& run, bool to_terminal);

// Writes report.html. An earlier one moves to previous/TIMESTAMP/.
void write_final_report(const RunFolder& folder, const Run& run);

}  // namespace results
