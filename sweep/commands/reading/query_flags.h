#pragma once

#include <vector>

#include "results/analysis/summary.h"
#include "sweep/cli/arguments.h"

// The flags with which `report` asks a run questions. They change nothing in its folder.
namespace sweep {

std::vector<Flag> with_query_flags(std::vector<Flag> flags);
// Applies --headline and --baseline, on which the figures depend.
results::Run with_headline_and_baseline(results::Run run, const Arguments& arguments);
// Applies --where, --sort and --top, which leave each point's figures as they are.
results::Summary selected_points(results::Summary summary, const Arguments& arguments);

}  // namespace sweep
