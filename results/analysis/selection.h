#pragma once

#include <optional>
#include <string>
#include <vector>

#include "results/analysis/summary.h"

// Questions to a finished summary. Its points keep their figures, and the baselines that those are
// against stay in Summary::whole().
namespace results {

// Returns the run as if that metric had been its first. A trial whose processes ended well is ok if
// it has that metric.
Run with_headline(Run run, const std::string& metric);

// Returns the names that a condition or an order may use: metrics, axes, derived values, sizes,
// `speedup`, `efficiency` and `status`.
std::vector<std::string> figure_names(const Summary& summary);

struct Selection {
  std::string where;  // a condition; empty: all points
  std::string sort;   // a name; empty: the planned order, or with `top` that of the best point
  std::optional<std::size_t> top;
};

// Returns a summary of the chosen points and their trials. Its best point is the best for which
// `where` holds. Throws std::runtime_error if that condition can be worked out for no point.
Summary select_points(Summary whole, const Selection& selection);

}  // namespace results
