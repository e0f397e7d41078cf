#pragma once

#include "results/analysis/summary.h"
#include "results/document/columns.h"

namespace results {

// Returns all that the reports show of a point, so a new column is added here and nowhere else.
// A point without a result shows its cause or status, and never a number.
Columns<Point> point_columns(const Summary& summary);

// Returns a column for each of these axes, to begin another table of points with.
Columns<Point> axis_columns(const std::vector<std::string>& axes);

// Returns the point's value of that axis as people see it.
Cell axis_cell(const Point& point, const std::string& axis);

// Returns a parameter as CSV has it. The cell is empty for null, and for an axis that a point
// lacks.
Cell exported_cell(const Parameter* value);

// Returns half the width of the 95% interval, such as "±1.2%". Without repeats the cell is empty.
Cell margin_cell(const PointMetric& measured);

// Returns the mean of the point's headline, or else why it has none.
ReportJson headline_or_outcome(const Summary& summary, const Point& point);

// Returns the best point, unless it is the only one or is tied with another.
std::optional<std::size_t> clear_winner(const Summary& summary);

}  // namespace results
