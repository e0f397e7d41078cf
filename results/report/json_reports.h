#pragma once

#include <iosfwd>

#include "results/analysis/comparison.h"
#include "results/analysis/summary.h"

namespace results {

void write_json_report(const Summary& summary, std::ostream& out);
void write_json_comparison(const Comparison& comparison, std::ostream& out);
// Chrome's trace events, for Perfetto: a track per host, and below it one per process.
void write_trace(const Summary& summary, std::ostream& out);

}  // namespace results
