#include "results/analysis/host_effects.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "results/analysis/axes.h"
#include "results/analysis/lists.h"
#include "results/text.h"

namespace results {
namespace {

using HostNames = std::set<std::string>;

constexpr double sharp_loss = 0.15;
// Without another step to compare with, some loss is simply the price of the network.
constexpr double sharp_loss_of_only_step = 0.3;

std::string some_host_names(const HostNames& hosts) {
  constexpr std::size_t most = 8;
  if (hosts.size() <= most) return fmt::format("{}", fmt::join(hosts, ", "));
  return fmt::format("{} and {} more",
                     fmt::join(hosts.begin(), std::next(hosts.begin(), most), ", "),
                     hosts.size() - most);
}

struct RepeatOnHosts {
  std::vector<std::string> hosts;
  double speed = 0;
};

std::vector<RepeatOnHosts> repeats_with_results(const Summary& summary, const Point& point) {
  std::vector<RepeatOnHosts> repeats;
  for (const TrialResult* trial : summary.ok_trials_of(point)) {
    if (!trial->doubts.empty()) continue;
    if (!trial->shared_with.empty()) continue;  // a neighbour may be what slowed it
    const double value = value_at(trial->attempt->end->metrics, summary.headline.name).value_or(0);
    if (!(value > 0)) continue;
    repeats.push_back(
        {hosts_of(trial->attempt->start), summary.headline.lower_is_better ? 1 / value : value});
  }
  return repeats;
}

// Where a point's repeats ran on different hosts, this names the hosts that only slow ones had.
std::optional<std::string> hint_from_repeats(const Summary& summary) {
  std::map<std::string, int> in_slow;
  HostNames cleared;
  for (const Point& point : summary.points) {
    const auto repeats = repeats_with_results(summary, point);
    if (repeats.empty()) continue;
    const double best = std::ranges::max(repeats, {}, &RepeatOnHosts::speed).speed;
    std::map<std::string, std::size_t> appearances;
    for (const auto& repeat : repeats) {
      for (const std::string& host : repeat.hosts) ++appearances[host];
    }
    for (const auto& repeat : repeats) {
      for (const std::string& host : repeat.hosts) {
        if (appearances[host] == repeats.size()) continue;
        if (repeat.speed < (1 - sharp_loss) * best) {
          ++in_slow[host];
        } else {
          cleared.insert(host);
        }
      }
    }
  }
  std::erase_if(in_slow, [&](const auto& entry) { return cleared.contains(entry.first); });
  int most = 0;
  for (const auto& entry : in_slow) most = std::max(most, entry.second);
  HostNames hosts;
  for (const auto& [host, count] : in_slow) {
    if (count == most) hosts.insert(host);
  }
  if (hosts.empty()) return std::nullopt;
  return fmt::format("Repeats on {} were over {:.0f}% slower than those on other hosts",
                     some_host_names(hosts), 100 * sharp_loss);
}

struct ScalingStep {
  const Point* from = nullptr;
  const Point* to = nullptr;
  Ratio before;
  Ratio after;

  double loss() const { return 1 - after.value / before.value; }
  bool is_within_noise() const {
    return before.interval && after.interval && after.interval->high >= before.interval->low;
  }
};

std::vector<ScalingStep> scaling_steps(const Summary& summary, const Curve& curve) {
  std::vector<ScalingStep> steps;
  const Point* previous = nullptr;
  for (const Point* point : curve.points) {
    const PointMetric* headline = summary.headline_of(*point);
    if (headline == nullptr || !headline->efficiency || !point->doubts.empty()) continue;
    if (previous != nullptr && point->first->num_nodes > previous->first->num_nodes) {
      steps.push_back(
          {previous, point, *summary.headline_of(*previous)->efficiency, *headline->efficiency});
    }
    previous = point;
  }
  return steps;
}

// Returns a step that loses far more than the others. A workload that scales badly has none.
std::optional<ScalingStep> sharp_drop_in(std::vector<ScalingStep> steps) {
  if (steps.empty()) return std::nullopt;
  std::ranges::sort(steps, std::greater(), &ScalingStep::loss);
  const double least =
      steps.size() == 1 ? sharp_loss_of_only_step : std::max(sharp_loss, 2 * steps[1].loss());
  const ScalingStep& worst = steps.front();
  return worst.loss() >= least && !worst.is_within_noise() ? std::optional(worst) : std::nullopt;
}

HostNames hosts_that_join(const Summary& summary, const ScalingStep& step) {
  HostNames hosts;
  for (const auto& repeat : repeats_with_results(summary, *step.to)) {
    hosts.insert(repeat.hosts.begin(), repeat.hosts.end());
  }
  for (const auto& repeat : repeats_with_results(summary, *step.from)) {
    for (const std::string& host : repeat.hosts) hosts.erase(host);
  }
  return hosts;
}

std::optional<std::string> hint_from_scaling(const Summary& summary) {
  // What changes with the size is then as likely a cause as the hosts that join.
  if (!axes_along_curves(summary).empty()) return std::nullopt;
  std::optional<ScalingStep> worst;
  for (const Curve& curve : curves_of(summary)) {
    const auto drop = sharp_drop_in(scaling_steps(summary, curve));
    if (!drop || hosts_that_join(summary, *drop).empty()) continue;
    if (!worst || drop->loss() > worst->loss()) worst = drop;
  }
  if (!worst) return std::nullopt;
  const HostNames hosts = hosts_that_join(summary, *worst);
  return fmt::format("Efficiency drops from {} to {} at {}, when {} join{}",
                     format_percent(worst->before.value), format_percent(worst->after.value),
                     describe(worst->to->parameters()), some_host_names(hosts),
                     hosts.size() == 1 ? "s" : "");
}

}  // namespace

std::optional<std::string> hint_at_slow_hosts(const Summary& summary) {
  auto hint = hint_from_repeats(summary);
  if (!hint) hint = hint_from_scaling(summary);
  if (hint) *hint += "; `sweep qualify --pairs` tells whether a node or a link is slow.";
  return hint;
}

}  // namespace results
