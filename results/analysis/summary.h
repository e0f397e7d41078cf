#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "results/analysis/statistics.h"
#include "results/store/run.h"

// What every report shows: a run's trials, gathered into points. It points into its Run.
namespace results {

// A trial that has begun, by its last attempt.
struct TrialResult {
  const Trial* trial = nullptr;
  const Attempt* attempt = nullptr;
  int attempts = 0;
  Status status = Status::interrupted;  // also of an attempt without an end
  std::string outcome;                  // its cause, else its status, or "running"
  bool is_outlier = false;              // by the headline metric
};

struct PointMetric {
  Sample sample;
  std::optional<Ratio> speedup;  // both absent without a baseline that has a result
  std::optional<Ratio> efficiency;
};

struct Point {
  const Trial* first = nullptr;                // for the parameters and the GPU count
  int size = 1;                                // GPUs, or nodes with `cpu`
  int planned = 0;                             // repeats
  std::vector<std::size_t> trials;             // into Summary::trials
  std::map<std::string, PointMetric> metrics;  // over the trials that are ok
  bool is_estimated = false;                   // one of those was stopped early
  bool is_largest = false;                     // of those that a search found to fit
  std::string outcome;                  // "ok", or why there is no result: a trial's, or "not_run"
  std::optional<std::size_t> baseline;  // into Summary::points
  std::string scaling;                  // "weak", "strong", or empty where it is neither or unknown
  MetricValues telemetry;               // means over the trials that are ok

  const Parameters& parameters() const { return first->parameters; }
};

struct Summary {
  const Run* run = nullptr;
  bool is_live = false;
  MetricInfo headline;
  std::vector<TrialResult> trials;  // in starting order
  std::vector<Point> points;        // in planned order
  std::optional<std::size_t> best;  // into points

  const RunStart& start() const { return run->start(); }
  // Null where the point has no result.
  const PointMetric* headline_of(const Point& point) const;
  // The higher the better; minus infinity without a result.
  double merit_of(const Point& point) const;
  std::size_t not_started() const { return start().trials.size() - trials.size(); }
  std::string_view size_unit() const { return start().cpu ? "node" : "GPU"; }
  // The parameters that set the point's size are left out: the rest name its scaling curve.
  Parameters curve_of(const Point& point) const;
};

// `is_live`: a driver is at work, so an attempt without an end is running.
Summary summarize(const Run& run, bool is_live = false);
Summary summarize(const Run&& run, bool is_live = false) = delete;

// The points that differ only in size, smallest first.
struct Curve {
  Parameters parameters;
  std::vector<const Point*> points;
};
std::vector<Curve> curves_of(const Summary& summary);

struct TimedAttempt {
  const Attempt* attempt = nullptr;
  const Trial* trial = nullptr;
  double from = 0;
  double to = 0;  // equals `from` where no end is recorded
};
// Every attempt whose start time is known, retried ones too, in starting order.
std::vector<TimedAttempt> timed_attempts(const Summary& summary);

// A whole trial's telemetry from its hosts': power and traffic summed, memory the highest, the rest
// averaged. A sum that would lack a host is absent. Adds `per_joule`: a rate per second, per watt.
MetricValues trial_telemetry(const Attempt& attempt, const MetricInfo& headline);

}  // namespace results
