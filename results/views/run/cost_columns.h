#pragma once

#include "results/analysis/summary.h"
#include "results/document/columns.h"

namespace results {

// Adds each point's price, cost and work per dollar, if the run's hosts have prices.
void add_cost_columns(Columns<Point>& columns, const Summary& summary);

}  // namespace results
