#pragma once

#include <vector>

#include "results/analysis/summary.h"
#include "results/document/svg.h"
#include "results/document/table.h"

// Each metric with `by` gets a table and a chart, with a column and a line for each point.
namespace results {

std::vector<Table> curve_tables(const Summary& summary);
std::vector<Chart> curve_charts(const Summary& summary);

}  // namespace results
