#pragma once

#include "results/analysis/summary.h"
#include "results/report/table.h"

// A summary as tables. A cell without a result holds its cause or status, never a number.
namespace results {

// For people: a row per point with the headline, its interval, speed-up and efficiency.
Table headline_table(const Summary& summary);
// For people: the other metrics' means. Without rows where there are none.
Table other_metrics_table(const Summary& summary);
// For people. Without rows where nothing was sampled.
Table telemetry_table(const Summary& summary);

// For programs: a row per point with every metric.
Table data_table(const Summary& summary);
// For programs: the old script's table where the axes are its two, else data_table().
Table pipe_table(const Summary& summary);
// What the cells of the old script's table are, where that is not its images per second; else
// empty.
std::string describe_pipe_table(const Summary& summary);

// "throughput (images/s)".
std::string metric_title(const MetricInfo& metric);

}  // namespace results
