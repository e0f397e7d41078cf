#pragma once

#include <optional>
#include <string>
#include <vector>

#include "results/analysis/differences.h"
#include "results/analysis/summary.h"

namespace results {

enum class Verdict { better, worse, same, unsure, missing };
std::string_view to_string(Verdict verdict);

// A change is a share of the old mean's size, so 0.05 means 5% higher.
struct Change {
  std::optional<double> value;       // It is absent if only the old mean is 0.
  std::optional<Interval> interval;  // Those of all points hold together 95% of the time.
  Verdict verdict = Verdict::unsure;
};

// The deviation of one trial from the next, as a share, that is assumed where nothing shows it.
inline constexpr double usual_noise = 0.05;

// A change is better or worse if it exceeds the threshold and what noise explains among so many
// points. It is the same if it is shown to lie within the threshold. `noise` counts only where
// neither side has repeats.
Change judge_change(const Sample& before, const Sample& after, bool lower_is_better,
                    double threshold, std::size_t points_compared, double noise = usual_noise);

struct ComparedPoint {
  Parameters parameters;
  std::optional<Sample> before;
  std::optional<Sample> after;
  std::string outcome_before;  // It is "absent" where the run lacks the point.
  std::string outcome_after;
  Change change;
  bool crashes_more = false;         // A larger share of its repeats fails, which is worse.
  bool is_outgrown = false;          // The new run's search lost nothing by passing it by.
  bool is_not_measured = false;      // The new run did not plan it, or its user skipped it.
  bool left_limits = false;          // It kept the limits, and has a result now that does not.
  std::vector<std::string> remarks;  // An example is "new: 2 of 3 gpu_oom".

  // Tells whether the point is worse, or had a result and has none now.
  bool is_regression() const;
};

struct ComparedMetric {
  MetricInfo metric;
  bool is_gated = false;
  std::vector<ComparedPoint> points;

  std::size_t regressions() const;
};

// Its own metric and points are the headline's.
struct Comparison : ComparedMetric {
  double threshold = 0;
  double noise = 0;
  std::vector<ComparedMetric> other_metrics;
  std::vector<std::string> left_out;  // Each says why a metric of the old run is not compared.
  std::vector<Difference> environment;
  // These points are planned in one run alone. They are not among `points`, unless no other is.
  std::vector<Parameters> only_before;
  std::vector<Parameters> only_after;
  bool has_common_point = false;

  // Tells whether a point was compared, and neither the headline nor a gated metric has a
  // regression.
  bool passes() const;
};

// Compares the old run's metrics. Throws if its headline or one of `gated` cannot be compared.
Comparison compare_runs(const Summary& before, const Summary& after, double threshold,
                        double noise = usual_noise, const std::vector<std::string>& gated = {});

}  // namespace results
