#include "results/analysis/cost.h"

#include <algorithm>
#include <map>

#include "results/analysis/cluster_time.h"
#include "results/analysis/work.h"
#include "results/meaning/metric_meaning.h"
#include "results/name_words.h"
#include "results/parameters.h"

namespace results {
namespace {

constexpr double seconds_per_hour = 3600;

struct HostPrice {
  std::string type;
  std::optional<double> per_hour;
};
using HostPrices = std::map<std::string, HostPrice>;

HostPrices prices_of_hosts(const RunStart& start) {
  HostPrices prices;
  for (const auto& [host, facts] : start.hosts) {
    if (const auto type = facts.find("instance_type"); type != facts.end())
      prices[host].type = type->second;
    if (const auto price = facts.find("price_per_hour"); price != facts.end())
      prices[host].per_hour = finite_number(price->second);
  }
  return prices;
}

std::optional<double> price_of_attempt(const AttemptStart& start, const HostPrices& prices,
                                       std::set<std::string>& unpriced) {
  double sum = 0;
  for (const auto& host : hosts_held_by(start)) {
    const auto found = prices.find(host);
    if (found == prices.end()) return std::nullopt;
    const auto& [type, per_hour] = found->second;
    if (!per_hour && std::ranges::count(start.hosts, host) > 0) return std::nullopt;
    if (!per_hour) unpriced.insert(type);
    sum += per_hour.value_or(0);
  }
  return sum > 0 ? std::optional(sum) : std::nullopt;
}

std::optional<PointCost> cost_of_point(const Summary& summary, const Point& point,
                                       const HostPrices& prices, std::set<std::string>& unpriced) {
  const auto trials = summary.ok_trials_of(point);
  if (trials.empty()) return std::nullopt;
  PointCost cost;
  for (const TrialResult* trial : trials) {
    const auto price = price_of_attempt(trial->attempt->start, prices, unpriced);
    if (!price) return std::nullopt;
    cost.per_hour += *price;
    cost.per_trial += *price * trial->attempt->end->seconds / seconds_per_hour;
  }
  const auto count = static_cast<double>(trials.size());
  return PointCost{cost.per_hour / count, cost.per_trial / count};
}

// Elsewhere any unit of work will do. Here its time has to be known.
bool counts_work_per_second(const MetricInfo& metric) {
  return is_surely_rate_of_work(metric) &&
         NameWords(metric.unit.empty() ? metric.name : metric.unit).has("per (s|secs?|seconds?)");
}

}  // namespace

Costs costs_of(const Summary& summary) {
  const HostPrices prices = prices_of_hosts(summary.start());
  Costs costs;
  if (std::ranges::none_of(prices,
                           [](const auto& each) { return each.second.per_hour.has_value(); }))
    return costs;
  for (const Point& point : summary.points)
    costs.points.push_back(cost_of_point(summary, point, prices, costs.unpriced));

  const auto& metrics = summary.start().metrics;
  const auto rate = std::ranges::find_if(metrics, counts_work_per_second);
  if (rate == metrics.end()) return costs;
  const auto slash = rate->unit.find('/');
  costs.work_unit = slash == std::string::npos || slash == 0 ? "work" : rate->unit.substr(0, slash);
  const Work work = work_of(summary, *rate);
  for (std::size_t i = 0; i < work.per_second.size(); ++i) {
    auto& cost = costs.points[i];
    if (cost && work.per_second[i])
      cost->work_per_dollar = work.per_second[i]->mean * seconds_per_hour / cost->per_hour;
  }
  return costs;
}

}  // namespace results
