#pragma once

#include <optional>
#include <string>
#include <vector>

#include "results/expression.h"
#include "results/metrics/measure/measure.h"

// What the source files behind measure.h share.
namespace results {

// A metric's value, or the reason why it has none.
struct MetricOutcome {
  std::optional<double> value;
  std::string unit;
  std::string problem;
  bool is_unprinted = false;  // which is no fault where the metric is optional
  double error = 0;           // of an estimate, as a share of it
  MetricCurve curve;          // of a metric with `by`, whose value is the best of it
};

inline MetricOutcome without_value(std::string problem, bool is_unprinted = false) {
  return {{}, "", std::move(problem), is_unprinted};
}

// One measurement under way: what it reads, and what it has found so far.
struct Measuring {
  const LogRules& rules;
  const std::vector<ProcessLogs>& processes;
  Parameters known;
  const Trial* trial = nullptr;  // null for logs made elsewhere
  bool is_estimate = false;      // the trial was stopped early
  bool is_timed = false;         // it was ended after its `duration`

  std::vector<MetricOutcome> outcomes;  // by metric
  // The job was not what it should be, so none of its numbers count.
  std::optional<std::string> void_because;
  Measurement result;

  // Adds a warning, which is also a doubt if the headline depends on the metric.
  void doubt(std::size_t metric, std::string text);
  bool must_be_positive(std::size_t metric) const;
  // Says whether the metric's value is made from steps, and so is no figure that was printed.
  bool is_from_steps(std::size_t metric) const;
};

// Combines what the processes printed of a metric that has a regex.
MetricOutcome printed_value(Measuring& context, std::size_t index);
// Does the same with the levels at which their steps have settled.
MetricOutcome settled_value(Measuring& context, std::size_t index);
// Scales the outcome of the metric `part`, which is per GPU or per process, to the whole job.
MetricOutcome job_total(const Measuring& context, std::size_t part, MetricOutcome outcome);
// Evaluates a metric's `from`. The metrics that it reads must have their outcomes.
MetricOutcome computed_value(const Measuring& context, const Metric& metric,
                             const Expression& expression);

}  // namespace results
