#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "results/analysis/summary.h"

// How the axes of a run hang together. In a merged run, a point may lack an axis that others have.
namespace results {

// Returns the names of all axes, outermost first, or with &Trial::derived of all derived values.
std::vector<std::string> axis_names(const Summary& summary,
                                    Parameters Trial::*which = &Trial::parameters);
// Returns the axes in which the points differ.
std::vector<std::string> varying_axis_names(const Summary& summary);
// Returns the point's values of these axes.
Parameters values_on(const Point& point, const std::vector<std::string>& axes);

// Returns the trial's value of that name, on its axes or derived, or null.
const Parameter* value_in_trial(const Trial& trial, std::string_view name);
// Tells whether the trial has all these values, on its axes or derived, and spelt the same.
bool has_values(const Trial& trial, const Parameters& wanted);

// Sets Summary::zipped, derives_nodes and size_axes.
void relate_axes(Summary& summary);
// Returns the axes that change with the size along a curve, apart from those that set it.
std::vector<std::string> axes_along_curves(const Summary& summary);
// Returns the axes that are settled once these values are: their own, and those that follow them.
std::set<std::string> axes_settled_by(const Summary& summary, const Parameters& values);

}  // namespace results
