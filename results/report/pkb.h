#pragma once

#include <iosfwd>

#include "results/analysis/summary.h"

namespace results {

// PerfKitBenchmarker's samples, one a line, for each metric of each trial that is ok.
void write_pkb_samples(const Summary& summary, std::ostream& out);

}  // namespace results
