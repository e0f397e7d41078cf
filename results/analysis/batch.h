#pragma once

#include <optional>
#include <string>
#include <vector>

#include "results/analysis/summary.h"

// The batch that a whole job takes in one step, as the names of metrics and parameters tell it.
namespace results {

double devices_of(const Point& point);
std::optional<double> positive_mean(const Point& point, const std::string& metric);

// A metric, an axis or a derived value.
struct NamedAmount {
  std::string name;
  bool is_logged = false;

  std::optional<double> at(const Point& point) const;
};

struct BatchSource {
  NamedAmount batch;
  bool is_per_device = false;
  // These apply to a batch per device.
  std::optional<NamedAmount> accumulation;
  // Each counts devices that share one batch.
  std::optional<NamedAmount> tensor;
  std::optional<NamedAmount> pipeline;
  std::optional<NamedAmount> context;
  std::optional<NamedAmount> sequence;

  std::optional<double> at(const Point& point) const;
  std::string in_words(const Summary& summary) const;
};

// The most telling first.
std::vector<BatchSource> batch_sources(const RunStart& start);

// An axis named like a batch or its accumulation that differs among the points with a result.
std::optional<std::string> varied_batch_axis(const Summary& summary);

}  // namespace results
