// A total against the sum of its processes' own rates: a metric's `sum_of`.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "results/metrics/evidence/objections.h"
#include "results/metrics/printed.h"

namespace results {
namespace {

// Wide, as a total and the step rates are timed over different steps.
constexpr double total_tolerance = 0.2;
constexpr double multiple_tolerance = 0.05;

}  // namespace

void check_total(Claim& claim, std::vector<Objection>& objections) {
  const Metric& metric = claim.metric();
  const auto part = claim.rules.index_of(metric.sum_of);
  if (!part) return;
  const auto totals = printed_numbers(claim.rules, claim.index, claim.processes);
  const auto parts = printed_numbers(claim.rules, *part, claim.processes);
  double sum = 0;
  double workers = 0;
  for (const Printed& total : totals) {
    const auto own = std::ranges::find(parts, total.process, &Printed::process);
    if (own == parts.end()) return;
    // The ranks under one mpirun share its stream, and each prints a total.
    const auto ranks = static_cast<double>(total.reading->tally.printed());
    sum += *own->value * ranks;
    workers += ranks;
  }
  if (sum <= 0) return;
  const double ratio = claim.value / sum;
  const auto is_near = [&](double expected, double tolerance = total_tolerance) {
    return std::abs(ratio - expected) <= tolerance * expected;
  };
  // A stream may also hold several runs of one worker.
  const bool is_one_worker =
      totals.size() == 1 && totals[0].process->ranks == 1 && is_near(1 / workers);
  // One worker's log of a larger job has a total of some multiple of its own rate.
  const bool is_part_of_job = claim.trial == nullptr && totals.size() == 1 && ratio > 1.5;
  if (is_near(1) || is_one_worker || is_part_of_job) return;

  const std::string text = fmt::format("{} {:g} contradicts {}, which adds up to {:g}", metric.name,
                                       claim.value, metric.sum_of, sum);
  if (workers > 1 && is_near(workers, multiple_tolerance)) {
    claim.value /= workers;
    objections.push_back(
        {Check::Action::correct,
         fmt::format("{}: the program counts each of its {:g} workers {:g} times, so it is divided "
                     "by that",
                     text, workers, workers)});
  } else if (workers > 1 && is_near(1 / workers)) {
    // Unless its step lines give the whole job's rate too.
    objections.push_back(
        {Check::Action::doubt,
         text + ": each worker's total is only its own rate, so they may not have joined; "
                "check the launcher and the program's flags for distributed runs"});
  } else if (ratio > 1.5 && is_near(std::round(ratio))) {
    objections.push_back(
        {Check::Action::withhold,
         fmt::format("{}: it is {:g} times too high; see how the program counts its workers", text,
                     std::round(ratio))});
  } else {
    objections.push_back({Check::Action::doubt, text});
  }
}

}  // namespace results
