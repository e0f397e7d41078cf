#pragma once

#include <vector>

#include "results/metrics/metric.h"
#include "results/store/run_folder.h"

namespace sweep {

// Reads the folder's logs by these metrics, and makes the result the run's own, for later reports
// and for resuming. The journal only gains a record, and previous/TIMESTAMP/ gets a copy of it as
// it was. Throws, with nothing changed, while a driver is at work, or if no result would be left.
void keep_reparse(const results::RunFolder& folder, std::vector<results::Metric> metrics);

}  // namespace sweep
