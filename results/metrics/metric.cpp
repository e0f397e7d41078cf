#include "results/metrics/metric.h"

#include <re2/re2.h>

#include <algorithm>

#include "results/meaning/metric_meaning.h"
#include "results/units.h"

namespace results {

MetricInfo Metric::info() const {
  static const RE2 per_worker(R"([^-+]*/\s*(?:total_gpus|num_nodes)\b[^-+]*)");
  const bool is_share =
      formats.empty() ? RE2::FullMatch(from, per_worker)
                      : formats[0].per.value_or(Per::job) != Per::job && across != Across::sum;
  // A total may have taken over a unit that speaks of one GPU.
  const bool is_total = (!total_of.empty() || across == Across::sum) && is_unit_of_rate(unit);
  return {name,
          unit,
          lower_is_better,
          is_share && !lower_is_better,
          measures == Measures::unstated && is_total && !lower_is_better ? Measures::job_rate
                                                                         : measures,
          by};
}

bool Metric::is_speed(bool is_headline) const {
  if (!by.empty()) return false;  // Its values differ by their keys.
  if (measures != Measures::unstated) return measures != Measures::other;
  if (is_step_rate || over_time == OverTime::harmonic) return true;
  return seems_speed(name, unit, is_headline);
}

std::vector<std::string> files_of(const std::vector<Metric>& metrics) {
  std::vector<std::string> files;
  for (const Metric& metric : metrics)
    if (!metric.file.empty() && std::ranges::count(files, metric.file) == 0)
      files.push_back(metric.file);
  return files;
}

}  // namespace results
