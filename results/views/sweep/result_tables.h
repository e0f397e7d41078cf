#pragma once

#include "results/analysis/summary.h"
#include "results/document/table.h"

namespace results {

// Between them, the two show each metric that any point has, with its unit and interval. Curves
// have tables of their own.
struct ResultTables {
  Table results;        // It has all metrics if they fit beside the headline in that width.
  Table other_metrics;  // Otherwise this has the rest.
};

ResultTables result_tables(const Summary& summary, std::size_t width);

}  // namespace results
