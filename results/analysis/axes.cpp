#include "results/analysis/axes.h"

#include <algorithm>
#include <map>

#include "results/parameters.h"
#include "results/store/stored_experiment.h"

namespace results {
namespace {

bool counts_devices(const Summary& summary, const std::string& axis) {
  return axis == "num_nodes" || (axis == "gpus_per_node" && !summary.start().cpu);
}

// Tells whether points that are equal in the leading axes are equal in this one too.
bool follows_from(const Summary& summary, const std::string& axis,
                  const std::vector<std::string>& leading) {
  std::map<std::string, std::string> values;
  return std::ranges::all_of(summary.points, [&](const Point& point) {
    const Parameter* value = find_parameter(point.parameters(), axis);
    if (value == nullptr) return false;
    return values.try_emplace(point_key(values_on(point, leading)), value->text).first->second ==
           value->text;
  });
}

bool differs_among_points(const Summary& summary, const std::string& axis) {
  return std::ranges::adjacent_find(summary.points, [&](const Point& a, const Point& b) {
           const Parameter* here = find_parameter(a.parameters(), axis);
           const Parameter* there = find_parameter(b.parameters(), axis);
           return here != nullptr && there != nullptr ? here->text != there->text : here != there;
         }) != summary.points.end();
}

}  // namespace

std::vector<std::string> axis_names(const Summary& summary, Parameters Trial::*which) {
  std::vector<std::string> names;
  std::set<std::string_view> seen;
  for (const Point& point : summary.points) {
    for (const Parameter& parameter : point.first->*which)
      if (seen.insert(parameter.name).second) names.push_back(parameter.name);
  }
  return names;
}

std::vector<std::string> varying_axis_names(const Summary& summary) {
  std::vector<std::string> names = axis_names(summary);
  std::erase_if(names, [&](const auto& name) { return !differs_among_points(summary, name); });
  return names;
}

Parameters values_on(const Point& point, const std::vector<std::string>& axes) {
  Parameters values;
  for (const std::string& axis : axes)
    if (const Parameter* value = find_parameter(point.parameters(), axis)) values.push_back(*value);
  return values;
}

const Parameter* value_in_trial(const Trial& trial, std::string_view name) {
  const Parameter* value = find_parameter(trial.parameters, name);
  return value != nullptr ? value : find_parameter(trial.derived, name);
}

bool has_values(const Trial& trial, const Parameters& wanted) {
  return std::ranges::all_of(wanted, [&](const Parameter& one) {
    const Parameter* found = value_in_trial(trial, one.name);
    return found != nullptr && found->text == one.text;
  });
}

void relate_axes(Summary& summary) {
  StoredGrid grid = grid_of_experiment(summary.start());
  summary.zipped = std::move(grid.zip);
  summary.derives_nodes = grid.derives_nodes;
  summary.size_axes = {"num_nodes"};
  if (!summary.start().cpu) summary.size_axes.insert("gpus_per_node");
  // A partner with two values at one size is a setting of its own, and so names a curve.
  const auto add_followers = [&](const auto& axes, const std::vector<std::string>& leading) {
    for (const std::string& axis : axes) {
      if (differs_among_points(summary, axis) && follows_from(summary, axis, leading))
        summary.size_axes.insert(axis);
    }
  };
  for (const auto& group : summary.zipped) {
    std::vector<std::string> leading = group;
    std::erase_if(leading, [&](const auto& axis) { return !counts_devices(summary, axis); });
    if (!leading.empty()) add_followers(group, leading);
  }
  if (!summary.derives_nodes || summary.points.empty()) return;
  // A count, such as that of the replicas, scales one job. Another model is another job.
  std::vector<std::string> counts;
  for (const Parameter& parameter : summary.points.front().parameters())
    if (parameter.is_number) counts.push_back(parameter.name);
  add_followers(counts, {"num_nodes"});
}

std::vector<std::string> axes_along_curves(const Summary& summary) {
  std::vector<std::string> axes;
  for (const std::string& axis : summary.size_axes)
    if (!counts_devices(summary, axis)) axes.push_back(axis);
  return axes;
}

std::set<std::string> axes_settled_by(const Summary& summary, const Parameters& values) {
  std::set<std::string> settled;
  for (const Parameter& value : values) settled.insert(value.name);
  if (summary.derives_nodes && settled.contains("num_nodes"))
    settled.insert(summary.size_axes.begin(), summary.size_axes.end());
  if (summary.derives_nodes) settled.insert("num_nodes");
  for (const auto& group : summary.zipped) {
    const auto is_named = [&](const std::string& axis) { return find_parameter(values, axis); };
    if (std::ranges::none_of(group, is_named)) continue;
    std::map<std::string, std::set<std::string>> partners;
    for (const Point& point : summary.points) {
      if (!has_values(*point.first, values)) continue;
      for (const Parameter& value : values_on(point, group))
        partners[value.name].insert(value.text);
    }
    for (const auto& [axis, texts] : partners)
      if (texts.size() == 1) settled.insert(axis);
  }
  return settled;
}

}  // namespace results
