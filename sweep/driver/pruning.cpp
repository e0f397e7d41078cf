#include "sweep/driver/pruning.h"

#include <algorithm>
#include <functional>
#include <iterator>

#include "results/cause_names.h"
#include "results/parameters.h"
#include "results/text.h"

namespace sweep {
namespace {

// If this holds, `inner` also sorts no later than `outer`, which cuts the searches below short.
bool is_within(const std::vector<double>& inner, const std::vector<double>& outer) {
  return std::ranges::equal(inner, outer, std::less_equal());
}

}  // namespace

std::optional<Pruning::Point> Pruning::point_of(const results::Trial& trial) const {
  if (axes_.empty() || trial.profiled) return std::nullopt;
  Size size;
  results::Parameters own;
  auto others = trial.parameters;
  for (const auto& axis : axes_) {
    const auto* parameter = results::find_parameter(trial.parameters, axis);
    const auto value = parameter != nullptr ? results::number_of(*parameter) : std::nullopt;
    if (!value) return std::nullopt;
    size.push_back(*value);
    own.push_back(*parameter);
    others = results::without_parameter(std::move(others), axis);
  }
  return Point{results::point_key(others), std::move(size), results::describe(own)};
}

std::vector<results::Trial> Pruning::learn(const results::Trial& trial,
                                           const results::AttemptEnd& end) {
  const auto point = point_of(trial);
  if (!point) return {};
  auto& family = families_[point->family];
  if (end.cause == results::causes::pruned) {
    family.pruned.push_back(trial);
    return {};
  }
  const auto is_no_smaller = [&](const Size& size) { return is_within(point->size, size); };
  if (std::ranges::any_of(family.largest_that_ran, is_no_smaller)) return {};
  auto& failed = family.out_of_memory;
  if (end.status != results::Status::ok && end.status != results::Status::no_metric) {
    if (end.cause == results::causes::gpu_oom) failed.emplace(point->size, point->name);
    return {};
  }

  const auto is_no_larger = [&](const Size& size) { return is_within(size, point->size); };
  std::erase_if(family.largest_that_ran, is_no_larger);
  family.largest_that_ran.push_back(point->size);
  const auto failed_before = failed.size();
  for (auto each = failed.begin(); each != failed.end() && each->first <= point->size;) {
    each = is_no_larger(each->first) ? failed.erase(each) : std::next(each);
  }
  if (failed.size() == failed_before) return {};
  std::vector<results::Trial> freed;
  for (auto& pruned : std::exchange(family.pruned, {})) {
    (pruned_by(pruned) ? family.pruned : freed).push_back(std::move(pruned));
  }
  return freed;
}

std::optional<std::string> Pruning::pruned_by(const results::Trial& trial) const {
  const auto point = point_of(trial);
  const auto family = point ? families_.find(point->family) : families_.end();
  if (family == families_.end()) return std::nullopt;
  for (const auto& [size, name] : family->second.out_of_memory) {
    if (size >= point->size) break;
    if (is_within(size, point->size)) return name;
  }
  return std::nullopt;
}

}  // namespace sweep
