#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "results/analysis/summary.h"

// What a run's points cost, from the prices among its hosts' facts and the times that it measured.
namespace results {

struct PointCost {
  double per_hour = 0;   // of the hosts that its trials ran on
  double per_trial = 0;  // the mean of those that are ok
  std::optional<double> work_per_dollar;
};

struct Costs {
  // It has an entry for each point, or none if no host has a price. An entry is absent where the
  // point has no result, or one of its trials' own nodes has no price.
  std::vector<std::optional<PointCost>> points;
  std::string work_unit;           // such as "images"; empty if no metric counts work per second
  std::set<std::string> unpriced;  // the instance types of roles that the figures leave out
};

Costs costs_of(const Summary& summary);

}  // namespace results
