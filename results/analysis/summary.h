#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "results/analysis/limits.h"
#include "results/analysis/statistics.h"
#include "results/store/run.h"

// What every report shows: a run's trials, gathered into points. It points into its Run.
namespace results {

// An outcome is the name of a cause, the name of a status, or one of these.
inline constexpr const char* outcome_running = "running";
inline constexpr const char* outcome_not_run = "not_run";

// Returns the name with its unit, such as "throughput (images/s)".
std::string metric_title(const MetricInfo& metric);

// A trial that has begun, as its last attempt left it.
struct TrialResult {
  const Trial* trial = nullptr;
  const Attempt* attempt = nullptr;
  int attempts = 0;
  Status status = Status::interrupted;  // An attempt without an end has this status too.
  std::string outcome;
  bool is_outlier = false;               // Only the headline is tested.
  std::vector<std::string> warnings;     // Its own come first, then those that only the run shows.
  std::vector<std::string> doubts;       // These are the warnings that put its result in doubt.
  std::vector<std::string> shared_with;  // These trials ran on its host at the same time.
  std::size_t point = 0;                 // It is an index into Summary::points.

  // Tells whether it ran and gave no result, by no fault of a host or the driver.
  bool has_crashed() const;
};

struct PointMetric {
  Sample sample;
  std::optional<Ratio> speedup;     // It is measured against Point::baseline.
  std::optional<Ratio> efficiency;  // It compares the work per second with Point::smallest.
};

// What a metric with `by` gave for one key, such as one message size.
struct KeyedSample {
  std::string key;
  Sample sample;
};

// One combination of parameters. Its figures come from those of its trials that are ok.
struct Point {
  const Trial* first = nullptr;  // It gives the parameters and the GPU count.
  int size = 1;                  // This counts GPUs, or nodes in a run without GPUs.
  int planned = 0;               // These three count its repeats.
  int succeeded = 0;
  int crashed = 0;
  std::vector<std::size_t> trials;  // These are indices into Summary::trials.
  std::map<std::string, PointMetric> metrics;
  std::map<std::string, std::vector<KeyedSample>> curves;  // See metric_curves.h.
  std::size_t place = 0;                // It is its own index into the points of Summary::whole().
  bool is_estimated = false;            // One of its trials was stopped early.
  int shared_host = 0;                  // So many of its trials ran beside others on their host.
  bool is_largest = false;              // It is the answer of a search.
  std::string outcome;                  // This is "ok", or says why there is no result.
  std::optional<std::size_t> baseline;  // This and the next are places, as above.
  std::optional<std::size_t> smallest;  // It is the smallest size of its curve that has a result.
  std::optional<Sample> work;           // This is per second, in one unit for all points.
  std::vector<std::string> doubts;
  bool is_tied = false;  // It is one of several that cannot be told from the best.
  std::string scaling;   // This is "weak", "strong", or empty if it is neither or unknown.
  MetricValues telemetry;
  LimitVerdict limits;
  bool is_on_front = false;             // No other point beats it in Summary::traded.
  std::optional<std::size_t> profiled;  // It is an index into Summary::profiled.

  const Parameters& parameters() const { return first->parameters; }
  // Returns null if none of its trials measured that metric.
  const PointMetric* metric(const std::string& name) const;
  bool is_within_limits() const { return succeeded > 0 && limits.is_within(); }
  bool mostly_crashed() const { return succeeded > 0 && crashed > succeeded; }
  // Returns the outcome as exports give it.
  std::string status() const { return mostly_crashed() ? "mostly_failed" : outcome; }
  // Returns the outcome as it is shown in place of a metric that the point lacks.
  std::string why_no_value() const { return outcome == "ok" ? "no_metric" : outcome; }
};

struct Summary {
  const Run* run = nullptr;
  std::filesystem::path folder;  // It holds the run's samples and traces. It is empty if unknown.
  bool is_live = false;
  MetricInfo headline;
  std::vector<TrialResult> trials;    // They are in starting order.
  std::vector<TrialResult> profiled;  // These extra trials are in none of the figures.
  std::vector<Point> points;          // They are in planned order.
  // The index of the point that does most work, or else has the best headline.
  // A point in doubt or outside the limits is never the best.
  std::optional<std::size_t> best;
  bool ranks_by_work = false;  // The best point is chosen by Point::work.
  std::string work_source;     // It says how the work was found, unless that is the headline.
  std::string why_work_is_unknown;
  std::set<std::string> text_axes;   // See axes_kept_as_text().
  std::vector<std::string> limited;  // These are the metrics that the limits name.
  std::vector<MetricInfo> traded;    // These span the Pareto front: none, or at least two.
  std::vector<std::vector<std::string>> zipped;  // Each list holds axes that move together.
  bool derives_nodes = false;                    // Then num_nodes follows from the other axes.
  std::set<std::string> size_axes;  // These set a point's size, or have one value for each size.

  // These three are set in a summary that holds only some of the run's points; see selection.h.
  std::shared_ptr<const Summary> unselected;
  std::shared_ptr<const Summary> uncut;
  std::string selection;  // It says in a sentence which points those are.

  // Returns the summary of all the run's points.
  const Summary& whole() const { return unselected ? *unselected : *this; }
  // Returns the summary that findings are about: after --where, but before --sort and --top.
  const Summary& scope() const { return uncut ? *uncut : *this; }
  const RunStart& start() const { return run->start(); }
  // Returns null if the point has no result.
  const PointMetric* headline_of(const Point& point) const { return point.metric(headline.name); }
  bool has_result(const Point& point) const { return headline_of(point) != nullptr; }
  bool has_result() const;
  std::vector<const TrialResult*> ok_trials_of(const Point& point) const;
  // The point must have a Point::smallest.
  const Point& smallest_of(const Point& point) const { return whole().points[*point.smallest]; }
  bool is_best(const Point& point) const { return best == index_of(point); }
  // Tells whether the best point may be another than the one with the best headline.
  bool ranks_by_derived_work() const { return ranks_by_work && !work_source.empty(); }
  bool has_limits() const { return !start().limits.empty(); }
  std::size_t index_of(const Point& point) const { return &point - points.data(); }
  // Returns a number that is higher for a better point, and minus infinity without a result.
  double merit_of(const Point& point) const;
  std::size_t planned() const;
  std::size_t not_started() const { return planned() - trials.size(); }
  std::string_view size_unit() const { return start().cpu ? "node" : "GPU"; }
  // Returns the parameters that name the point's curve, which are those that do not set its size.
  Parameters curve_of(const Point& point) const;
};

// `is_live` says that a driver is at work, so that an attempt without an end is running.
Summary summarize(const Run& run, bool is_live = false);
Summary summarize(const Run&& run, bool is_live = false) = delete;

// The points that lead a set of points, by the rule of Summary::best.
struct Leaders {
  const Point* best = nullptr;
  std::vector<const Point*> tied;  // It is empty, or holds the best too.
};
Leaders leaders_among(const Summary& summary, std::vector<const Point*> points);
// Sets Summary::best and Point::is_tied.
void find_best_point(Summary& summary);

// Says whether the point's telemetry is of measured steps. Then its repeats whose steps have no
// known time are not part of it.
bool telemetry_covers_steps(const Summary& summary, const Point& point);

// The points that differ only in size, smallest first.
struct Curve {
  Parameters parameters;
  std::vector<const Point*> points;
};
std::vector<Curve> curves_of(const Summary& summary);
// Returns the lines of a chart. A curve that crosses node counts with GPUs per node gives several.
std::vector<Curve> series_of(const Summary& summary);

}  // namespace results
