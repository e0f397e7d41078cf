#include "results/analysis/selection.h"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <numeric>
#include <stdexcept>
#include <tuple>
#include <utility>

#include "results/analysis/axes.h"
#include "results/analysis/lists.h"
#include "results/analysis/trade_off.h"
#include "results/expression.h"
#include "results/parameters.h"
#include "results/text.h"

namespace results {
namespace {

using Places = std::vector<std::size_t>;

// A value of a point that can be asked for by name.
struct Figure {
  std::optional<Parameter> value;
  bool lower_comes_first = true;
};

// As in a limit, a metric hides a parameter of the same name.
Figure figure_of(const Summary& summary, const Point& point, const std::string& name) {
  const auto number = [&](double value) { return Parameter{name, fmt::format("{}", value), true}; };
  const auto& metrics = summary.start().metrics;
  if (const auto metric = std::ranges::find(metrics, name, &MetricInfo::name);
      metric != metrics.end()) {
    const PointMetric* measured = point.metric(name);
    if (measured == nullptr) return {};
    return {number(measured->sample.mean), metric->lower_is_better};
  }
  if (const Parameter* found = value_in_trial(*point.first, name)) return {*found};
  for (const Parameter& size : size_parameters(*point.first))
    if (size.name == name) return {size};
  if (name == "status") return {Parameter{name, point.status()}};
  const PointMetric* headline = summary.headline_of(point);
  if (headline == nullptr || (name != "speedup" && name != "efficiency")) return {};
  const auto& ratio = name == "speedup" ? headline->speedup : headline->efficiency;
  return ratio ? Figure{number(ratio->value), false} : Figure{};
}

// A point that lacks a figure is kept only if the rest of the condition settles the matter. So
// `tp == 8 || throughput > 100` keeps a failed point with tp=8, and `throughput < 100` keeps none.
bool holds_at(const Expression& condition, const Summary& summary, const Point& point,
              const std::vector<std::string>& by_spelling) {
  Parameters values;
  bool has_all = true;
  for (const std::string& name : condition.names()) {
    if (auto value = figure_of(summary, point, name).value) {
      values.push_back(std::move(*value));
    } else if (const auto* map = find_parameter(point.parameters(), name.substr(0, name.find('.')));
               map != nullptr && map->name != name) {
      values.push_back({.name = name, .text = "null", .is_null = true});
    } else {
      values.push_back({.name = name, .is_number = true});  // Without a text, it is unmeasured.
      has_all = false;
    }
  }
  try {
    return condition.holds(values, by_spelling);
  } catch (const std::runtime_error&) {
    if (has_all) throw;
    return false;
  }
}

Places places_where(const Summary& summary, const std::string& text) {
  const Expression condition(text);
  const std::vector<std::string> by_spelling(summary.text_axes.begin(), summary.text_axes.end());
  Places places;
  std::string problem;
  bool has_worked = false;
  for (const Point& point : summary.points) {
    try {
      if (holds_at(condition, summary, point, by_spelling)) places.push_back(point.place);
      has_worked = has_worked || summary.has_result(point) || !places.empty();
    } catch (const std::runtime_error& error) {
      problem = error.what();  // An axis may have a text such as "auto" among its numbers.
    }
  }
  if (!has_worked && !problem.empty()) throw std::runtime_error(problem);
  return places;
}

Places places_in_order(const Summary& summary, const std::string& name) {
  const auto ranks = mapped(summary.points, [&](const Point& point) {
    using Rank = std::tuple<int, double, std::string>;
    if (name.empty()) {
      const bool may_be_best = point.doubts.empty() && point.limits.is_within();
      return Rank(!summary.has_result(point) ? 2 : (may_be_best ? 0 : 1), -summary.merit_of(point),
                  "");
    }
    const auto [value, lower_comes_first] = figure_of(summary, point, name);
    if (!value) return Rank(2, 0, "");
    const auto number = number_of(*value);
    return number ? Rank(0, lower_comes_first ? *number : -*number, "") : Rank(1, 0, value->text);
  });
  Places order(ranks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](auto a, auto b) { return ranks[a] < ranks[b]; });
  return order;
}

// `indices` are into the points of `from`. The trials stay in the order in which they started.
Summary with_only(const Summary& from, const Places& indices) {
  Summary part = from;
  auto points = std::exchange(part.points, {});
  std::vector<std::optional<std::size_t>> new_index(points.size());
  for (const std::size_t index : indices) {
    new_index[index] = part.points.size();
    part.points.push_back(std::move(points[index]));
    part.points.back().trials.clear();
  }
  for (auto* list : {&part.trials, &part.profiled}) {
    std::erase_if(*list, [&](const TrialResult& trial) { return !new_index[trial.point]; });
    for (TrialResult& trial : *list) trial.point = *new_index[trial.point];
  }
  for (std::size_t i = 0; i < part.trials.size(); ++i)
    part.points[part.trials[i].point].trials.push_back(i);
  for (std::size_t i = 0; i < part.profiled.size(); ++i)
    part.points[part.profiled[i].point].profiled = i;
  if (part.best) part.best = new_index[*part.best];
  return part;
}

}  // namespace

Run with_headline(Run run, const std::string& metric) {
  RunStart start = run.start();
  const auto found = std::ranges::find(start.metrics, metric, &MetricInfo::name);
  if (found == start.metrics.begin() || found == start.metrics.end()) return run;
  std::rotate(start.metrics.begin(), found, found + 1);
  for (const Trial& trial : start.trials) {
    const Attempt* last = run.last_attempt(trial.id);
    if (last == nullptr || !last->end) continue;
    AttemptEnd end = *last->end;
    if (end.status != Status::no_metric || end.cause || !end.metrics.contains(metric)) continue;
    if (end.failure) end.warnings.push_back(end.failure->summary);
    end.status = Status::ok;
    end.failure.reset();
    run.apply(std::move(end));
  }
  run.restate(std::move(start));
  return run;
}

std::vector<std::string> figure_names(const Summary& summary) {
  auto names =
      mapped(summary.start().metrics, [](const MetricInfo& metric) { return metric.name; });
  for (const std::string& axis : axis_names(summary)) add_once(names, axis);
  for (const std::string& name : axis_names(summary, &Trial::derived)) add_once(names, name);
  for (const Parameter& size : size_parameters({})) add_once(names, size.name);
  for (const char* name : {"speedup", "efficiency", "status"}) add_once(names, name);
  return names;
}

Summary select_points(Summary whole, const Selection& selection) {
  const auto& [where, sort, top] = selection;
  if (where.empty() && sort.empty() && !top) return whole;
  const auto all = std::make_shared<const Summary>(std::move(whole));
  auto scope = all;
  std::string said;
  if (!where.empty()) {
    Summary part = with_only(*all, places_where(*all, where));
    part.unselected = all;
    said = printable(fmt::format("This report is about the {} of {} where {}.", part.points.size(),
                                 count_of(all->points.size(), "point"), where));
    part.selection = said;
    find_best_point(part);
    for (Point& point : part.points) point.is_on_front = false;
    find_front(part);
    if (sort.empty() && !top) return part;
    scope = std::make_shared<const Summary>(std::move(part));
  }
  Places order = places_in_order(*scope, sort);
  order.resize(std::min(order.size(), top.value_or(order.size())));
  Summary shown = with_only(*scope, order);
  shown.unselected = all;
  shown.uncut = scope;
  if (order.size() < scope->points.size()) {
    shown.selection = printable(fmt::format(
        "{}{}The report lists the top {} of {} by {}.", said, said.empty() ? "" : " ", order.size(),
        count_of(scope->points.size(), "point"), sort.empty() ? all->headline.name : sort));
  }
  return shown;
}

}  // namespace results
