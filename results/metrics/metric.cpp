#include "results/metrics/metric.h"

#include <re2/re2.h>

#include "results/units.h"

namespace results {

MetricInfo Metric::info() const {
  static const RE2 per_worker(R"([^-+]*/\s*(?:total_gpus|num_nodes)\b[^-+]*)");
  const bool is_share =
      formats.empty() ? RE2::FullMatch(from, per_worker)
                      : formats[0].per.value_or(Per::job) != Per::job && across != Across::sum;
  // A total may have taken over a unit that speaks of one GPU.
  const bool is_total = (!total_of.empty() || across == Across::sum) && is_unit_of_rate(unit);
  return {name, unit, lower_is_better, is_share && !lower_is_better,
          measures == Measures::unstated && is_total && !lower_is_better ? Measures::job_rate
                                                                         : measures};
}

bool Metric::is_speed(bool is_headline) const {
  if (measures != Measures::unstated) return measures != Measures::other;
  if (is_step_rate || over_time == OverTime::harmonic) return true;
  if (!unit.empty()) return is_unit_of_time(unit) || is_unit_of_rate(unit);
  static const RE2 other(
      "(?i)loss|acc(?:uracy|$|_)|ppl|perplexity|error|fail|reward|norm|mem|learning|count|size");
  static const RE2 speed("(?i)time|rate|throughput|speed|latency|bandwidth|per_s");
  return !RE2::PartialMatch(name, other) && (is_headline || RE2::PartialMatch(name, speed));
}

}  // namespace results
