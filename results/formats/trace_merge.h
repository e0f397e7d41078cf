#pragma once

#include <filesystem>

#include "results/analysis/cluster_time.h"
#include "results/document/view.h"
#include "results/formats/trace_file.h"

namespace results {

// Says whether a profiler has left a file that the timeline would show.
bool has_traces_to_merge(const Run& run);

// Gives each such file of these attempts a track on the driver's clock. Returns notes on the clocks
// and on what is missing, which the closed file holds too.
Notes merge_traces_and_close(TraceFile& file, const std::filesystem::path& folder,
                             const std::vector<TimedAttempt>& attempts);

}  // namespace results
