#include "results/analysis/run_doubts.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/range/adaptor/reversed.hpp>
#include <set>

#include "results/analysis/lists.h"
#include "results/analysis/run_kind.h"
#include "results/analysis/trial_telemetry.h"
#include "results/text.h"

namespace results {
namespace {

void doubt_trial(TrialResult& trial, const std::string& text) {
  if (trial.status != Status::ok) return;
  add_once(trial.warnings, text);
  add_once(trial.doubts, text);
}

void doubt_point(Summary& summary, const Point& point, const std::string& text) {
  for (const std::size_t index : point.trials) doubt_trial(summary.trials[index], text);
}

// A GPU that shows no work may have been sampled at the wrong moments. So another must have been
// seen at work meanwhile, or the GPU must show that nothing used it.
void doubt_idle_gpus(TrialResult& trial) {
  if (trial.status != Status::ok) return;
  const auto samples = telemetry_by_host(*trial.attempt);
  const bool others_worked = std::ranges::any_of(samples, [](const HostTelemetry& host) {
    return value_at(host.values, "gpu_busy_seconds") >= 2;
  });
  double idle = 0;
  std::vector<std::string> hosts;
  for (const HostTelemetry& host : samples) {
    const double count =
        value_at(host.values, others_worked ? "gpus_idle" : "gpus_unused").value_or(0);
    idle += count;
    if (count > 0) hosts.push_back(host.host);
  }
  if (hosts.empty()) return;
  doubt_trial(
      trial,
      fmt::format("{:.0f} of its {} stayed idle (on {}{}): check that the program "
                  "uses every GPU, or ask for fewer",
                  idle, count_of(trial.trial->total_gpus(), "GPU"), hosts.front(),
                  hosts.size() > 1 ? " and " + count_of(hosts.size() - 1, "more host") : ""));
}

void doubt_earlier_code(Summary& summary) {
  std::optional<std::string> newest;
  for (auto& trial : boost::adaptors::reverse(summary.trials)) {
    const auto& upload = trial.attempt->upload;
    if (trial.status != Status::ok || !upload) continue;
    if (!newest) newest = upload;
    if (upload == newest) continue;
    doubt_trial(trial,
                "it ran other code than later trials, since the upload changed in between: for "
                "results of one code, start a new run");
  }
}

void doubt_other_threading(Summary& summary) {
  const auto had_limited_threads = [&](const Point& point) {
    return std::ranges::any_of(point.trials, [&](std::size_t index) {
      const TrialResult& trial = summary.trials[index];
      return trial.status == Status::ok && trial.attempt->end->threads_limited;
    });
  };
  for (const Point& point : summary.points) {
    if (!had_limited_threads(point)) continue;
    for (const auto& index : {point.smallest, point.baseline}) {
      if (!index) continue;
      const Point& baseline = summary.points[*index];
      if (baseline.first->total_gpus() >= point.first->total_gpus()) continue;
      if (had_limited_threads(baseline)) continue;
      doubt_point(summary, baseline,
                  "this baseline ran with other threading than the larger points, for which "
                  "torchrun set OMP_NUM_THREADS=1: set OMP_NUM_THREADS in `env`");
    }
  }
}

// Caches and noise give a little over 100%, and the noise of single runs is unknown.
bool is_well_above_ideal(const Ratio& efficiency) {
  if (!efficiency.interval) return efficiency.value > 1.25;
  return efficiency.value > 1.15 && efficiency.interval->low > 1;
}

void doubt_efficiency(Summary& summary, const Point& point) {
  const PointMetric* headline = summary.headline_of(point);
  if (headline == nullptr || !headline->efficiency) return;
  const Point& smallest = summary.smallest_of(point);
  if (point.size == smallest.size || !is_well_above_ideal(*headline->efficiency)) return;
  doubt_point(
      summary, point,
      fmt::format("an efficiency of {:.0f}% is well above 100%: check that no work is "
                  "counted twice, and that nothing slowed the run on {}",
                  100 * headline->efficiency->value, count_of(smallest.size, summary.size_unit())));
}

void doubt_survivors(Summary& summary, const Point& point) {
  if (!point.mostly_crashed()) return;
  std::set<std::string> causes;
  for (const std::size_t index : point.trials) {
    if (summary.trials[index].has_crashed()) causes.insert(summary.trials[index].outcome);
  }
  doubt_point(summary, point,
              fmt::format("{} of {} repeats gave no result ({})", point.crashed,
                          point.crashed + point.succeeded, fmt::join(causes, ", ")));
}

}  // namespace

void find_doubts(Summary& summary) {
  // A qualification looks for uneven results, and has its own verdicts on them.
  if (kind_of(summary.start()) == RunKind::sweep) {
    if (!summary.start().cpu) std::ranges::for_each(summary.trials, doubt_idle_gpus);
    doubt_earlier_code(summary);
    doubt_other_threading(summary);
    for (const Point& point : summary.points) {
      doubt_efficiency(summary, point);
      doubt_survivors(summary, point);
    }
  }
  for (Point& point : summary.points) {
    for (const std::size_t index : point.trials) {
      for (const std::string& doubt : summary.trials[index].doubts) add_once(point.doubts, doubt);
    }
  }
}

}  // namespace results
