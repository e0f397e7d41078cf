#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "results/metrics/causes.h"
#include "results/metrics/metric.h"

namespace results {

// The metrics and causes that logs are searched for, compiled once. Threads may share it.
class LogRules {
 public:
  // The first metric is the headline, the one that reports lead with. Throws std::runtime_error for
  // a bad pattern or expression.
  LogRules(std::vector<Metric> metrics, std::vector<Cause> causes);

  const std::vector<Metric>& metrics() const { return metrics_; }
  const std::vector<Cause>& causes() const { return causes_; }
  std::optional<std::size_t> index_of(const std::string& metric) const;

  struct Compiled;
  const Compiled& compiled() const { return *compiled_; }

 private:
  std::vector<Metric> metrics_;
  std::vector<Cause> causes_;
  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace results
