#include "sweep/plan/whole_grid.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <unordered_set>
#include <utility>

#include "results/analysis/lists.h"
#include "results/parameters.h"
#include "sweep/cli/errors.h"
#include "sweep/experiment/host_list.h"
#include "sweep/plan/grid.h"

namespace sweep {
namespace {

using results::Parameters;

[[noreturn]] void refuse_to_join(const std::string& why) {
  throw UsageError(fmt::format(
      "cannot resume: the folder's grid and this one make no single grid, since {}; start a new "
      "run, without --resume",
      why));
}

// Each once, in the order in which they were added.
class PointSet {
 public:
  void add(const std::vector<results::Trial>& trials) {
    for (const auto& trial : trials) {
      if (keys_.insert(results::point_key(trial.parameters)).second)
        points_.push_back(trial.parameters);
    }
  }
  bool contains(const Parameters& point) const { return keys_.contains(results::point_key(point)); }
  const std::vector<Parameters>& points() const { return points_; }

 private:
  std::unordered_set<std::string> keys_;
  std::vector<Parameters> points_;
};

// The points that it has beyond the wanted; nothing if it lacks one of those.
std::optional<std::vector<Parameters>> surplus_of(const Experiment& experiment,
                                                  const PointSet& wanted, int host_gpus) {
  std::vector<results::Trial> trials;
  try {
    trials = each_point_of(experiment, host_gpus);
  } catch (const UsageError&) {
    return std::nullopt;
  }
  std::vector<Parameters> surplus;
  for (auto& trial : trials) {
    if (!wanted.contains(trial.parameters)) surplus.push_back(std::move(trial.parameters));
  }
  if (trials.size() - surplus.size() < wanted.points().size()) return std::nullopt;
  return surplus;
}

Axis& axis_called(Experiment& experiment, const std::string& name) {
  return *std::ranges::find(experiment.axes, name, &Axis::name);
}

// Gives the axes the values that the points have. Zipped axes keep their values side by side.
void span_points(Experiment& experiment, const PointSet& wanted) {
  auto wheels = experiment.zip;
  for (auto& axis : experiment.axes) {
    axis.values.clear();
    const auto has_axis = [&](const auto& group) {
      return std::ranges::count(group, axis.name) > 0;
    };
    if (std::ranges::none_of(experiment.zip, has_axis)) wheels.push_back({axis.name});
  }
  double size = experiment.more_repeats ? experiment.more_repeats->max : experiment.repeats;
  for (const auto& wheel : wheels) {
    std::unordered_set<std::string> seen;
    for (const auto& point : wanted.points()) {
      const auto values = results::mapped(
          wheel, [&](const auto& name) { return *results::find_parameter(point, name); });
      if (!seen.insert(results::point_key(values)).second) continue;
      for (const auto& value : values) axis_called(experiment, value.name).values.push_back(value);
    }
    size *= static_cast<double>(seen.size());
  }
  if (size > max_trials) refuse_to_join("it would have over 1,000,000 trials");
}

// A search goes on as one, whatever single values were tried besides.
void keep_search(Experiment& whole, const Experiment& now, const Experiment& earlier) {
  for (auto& axis : whole.axes) axis.is_searched = false;
  for (const auto* source : {&now, &earlier}) {
    const auto searched = std::ranges::find_if(source->axes, &Axis::is_searched);
    if (searched == source->axes.end()) continue;
    auto& axis = axis_called(whole, searched->name);
    if (!std::ranges::all_of(axis.values, &results::Parameter::is_number))
      refuse_to_join(axis.name + " is searched, and would have a value that is no number");
    axis.is_searched = true;
    std::ranges::stable_sort(axis.values, {}, results::number_of);
    return;
  }
}

bool meets(const Parameters& point, const Parameters& conditions) {
  return std::ranges::all_of(conditions, [&](const results::Parameter& value) {
    return results::find_parameter(point, value.name)->text == value.text;
  });
}

std::string condition_on(const results::Parameter& value) {
  if (value.is_null) return value.name + " == null";
  const char quote = value.text.find('\'') == std::string::npos ? '\'' : '"';
  if (value.text.find(quote) != std::string::npos)
    refuse_to_join("`exclude` cannot name a value of " + value.name + " that has both quotes");
  return fmt::format("{0} == {1}{2}{1}", value.name, quote, value.text);
}

// Each names as few values of a surplus point as set it apart from all that are wanted.
std::vector<Sourced> rules_against(std::vector<Parameters> surplus, const PointSet& wanted) {
  std::vector<Sourced> rules;
  while (!surplus.empty()) {
    auto conditions = surplus.front();
    for (const auto& value : surplus.front()) {
      const auto fewer = results::without_parameter(conditions, value.name);
      const auto is_hit = [&](const Parameters& point) { return meets(point, fewer); };
      if (std::ranges::none_of(wanted.points(), is_hit)) conditions = fewer;
    }
    std::erase_if(surplus, [&](const Parameters& point) { return meets(point, conditions); });
    const auto parts = results::mapped(conditions, condition_on);
    rules.push_back({fmt::to_string(fmt::join(parts, " && ")), "--resume"});
  }
  return rules;
}

// A derived node count follows from the other values, so no rule must rest on it.
std::pair<std::vector<Parameters>, PointSet> without_node_counts(std::vector<Parameters> surplus,
                                                                 const PointSet& wanted) {
  PointSet bare_wanted;
  for (const auto& point : wanted.points())
    bare_wanted.add({{.parameters = results::without_parameter(point, "num_nodes")}});
  for (auto& point : surplus) point = results::without_parameter(point, "num_nodes");
  std::erase_if(surplus, [&](const Parameters& point) { return bare_wanted.contains(point); });
  return {std::move(surplus), std::move(bare_wanted)};
}

// Keeps the rules that people wrote where they still hold.
void exclude_surplus(Experiment& whole, const Experiment& now, const Experiment& earlier,
                     const PointSet& wanted, int host_gpus) {
  Experiment bare = whole;
  bare.derive.clear();
  bare.exclude.clear();
  bare.cpu = true;  // no point is to fail for its GPUs
  auto surplus = surplus_of(bare, wanted, host_gpus).value();
  whole.exclude.clear();
  for (const auto* source : {&now, &earlier}) {
    Experiment ruled = whole;
    ruled.exclude = source->exclude;
    auto left = surplus_of(ruled, wanted, host_gpus);
    if (!left || left->size() >= surplus.size()) continue;
    surplus = std::move(*left);
    whole = std::move(ruled);
  }
  std::pair gaps(std::move(surplus), wanted);
  if (derives_node_count(whole)) gaps = without_node_counts(std::move(gaps.first), wanted);
  const auto rules = rules_against(std::move(gaps.first), gaps.second);
  whole.exclude.insert(whole.exclude.begin(), rules.begin(), rules.end());
}

// A part may be run on fewer hosts than the rest needs.
void keep_enough_servers(Experiment& whole, const Experiment& earlier) {
  std::size_t needed = 0;
  for (const auto& value : axis_called(whole, "num_nodes").values)
    needed = std::max(needed, std::stoul(value.text));
  if (whole.can.chooses_nodes || whole.servers.size() >= needed) return;
  if (earlier.backend != whole.backend || whole.servers.front().is_this_machine) {
    static_cast<Site&>(whole) = earlier;
    return;
  }
  std::set<std::string> listed;
  for (const auto& server : whole.servers) listed.insert(destination_text(server));
  for (const auto& server : earlier.servers) {
    if (!listed.contains(destination_text(server))) whole.servers.push_back(server);
  }
}

}  // namespace

bool has_same_axes(const Experiment& one, const Experiment& other) {
  return std::ranges::is_permutation(one.axes, other.axes, {}, &Axis::name, &Axis::name);
}

Experiment with_whole_grid(const Experiment& now, const Experiment& earlier,
                           const std::vector<results::Trial>& planned, int host_gpus) {
  PointSet wanted;
  wanted.add(each_point_of(earlier, host_gpus));
  wanted.add(planned);
  const auto own = each_point_of(now, host_gpus);
  wanted.add(own);

  Experiment whole = now;
  whole.repeats = std::max(now.repeats, earlier.repeats);
  const bool is_part = own.size() < wanted.points().size();
  if (is_part && !whole.more_repeats) whole.more_repeats = earlier.more_repeats;
  if (auto& more = whole.more_repeats) more->max = std::max(more->max, whole.repeats);
  if (!is_part) return whole;

  whole.axes = earlier.axes;
  whole.zip = earlier.zip;
  whole.exclude = earlier.exclude;
  const auto surplus = surplus_of(whole, wanted, host_gpus);
  const bool is_within = surplus && surplus->empty();
  if (now.zip != earlier.zip && (!is_within || std::ranges::any_of(now.axes, &Axis::is_searched))) {
    whole.zip.clear();
  }
  const bool is_as_before = is_within && whole.zip == earlier.zip;
  if (!is_as_before) span_points(whole, wanted);
  keep_search(whole, now, earlier);
  keep_enough_servers(whole, earlier);
  if (!is_as_before) exclude_surplus(whole, now, earlier, wanted, host_gpus);
  return whole;
}

}  // namespace sweep
