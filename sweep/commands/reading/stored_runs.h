#pragma once

#include "results/store/run_folder.h"
#include "sweep/cli/arguments.h"

// How `report` and `compare` get their runs.
namespace sweep {

// Adds --reparse and --metrics to `flags`.
std::vector<Flag> with_reparse_flags(std::vector<Flag> flags);
// Reads the run as those flags ask. Without --metrics, no preset has a part in its numbers.
results::Run read_run(const results::RunFolder& folder, const Arguments& arguments);

struct ReportedRun {
  results::Run run;  // without secrets
  bool is_live = false;
  results::RunFolder folder;  // of several, the one that -o lies in, or else the first
};

// Reads the runs that the positionals name, and merges them if there are several. With --keep it
// first stores what --reparse finds in each.
ReportedRun read_reported_run(const Arguments& arguments);

}  // namespace sweep
