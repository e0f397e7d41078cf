#pragma once

#include <optional>
#include <string>
#include <vector>

#include "results/analysis/summary.h"

namespace results {

enum class Verdict { better, worse, same, unsure, missing };
std::string_view to_string(Verdict verdict);

// As a share of the old mean's size: 0.05 is 5% higher.
struct Change {
  std::optional<double> value;       // absent where the old mean is 0 and the new one is not
  std::optional<Interval> interval;  // holds for all compared points together, 95% of the time
  Verdict verdict = Verdict::unsure;
};

// Better or worse: beyond the threshold, and beyond what noise explains among so many points.
// Same: shown to lie within the threshold.
Change judge_change(const Sample& before, const Sample& after, bool lower_is_better,
                    double threshold, std::size_t points_compared);

struct ComparedPoint {
  Parameters parameters;
  std::optional<Sample> before;
  std::optional<Sample> after;
  std::string outcome_before;  // a Point's, or "absent" where the run lacks the point
  std::string outcome_after;
  Change change;
  bool crashes_more = false;         // a larger share of its repeats does, which makes it worse
  std::vector<std::string> remarks;  // "new: 2 of 3 gpu_oom"

  // Worse, or had a result and has none now.
  bool is_regression() const;
};

struct Difference {
  std::string what;
  std::string before;
  std::string after;
};

struct Comparison {
  MetricInfo metric;
  double threshold = 0;
  std::vector<ComparedPoint> points;
  std::vector<Difference> environment;

  std::size_t regressions() const;
};

// By the old run's headline. Throws where the new run does not measure that, or in another unit.
Comparison compare_runs(const Summary& before, const Summary& after, double threshold);

// The entries whose values differ; "none" stands for one that a side lacks.
std::vector<Difference> differences_between(const std::map<std::string, std::string>& before,
                                            const std::map<std::string, std::string>& after);

}  // namespace results
