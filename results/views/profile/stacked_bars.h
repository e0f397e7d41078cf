#pragma once

#include <string>
#include <vector>

#include "results/analysis/step_shares.h"
#include "results/document/svg.h"

namespace results {

struct StackedBar {
  std::string label;
  TimeParts parts;
  std::string remark;         // It stands out, after the bar's total.
  bool starts_group = false;  // A gap lies above it.
};

// Draws a horizontal bar for each, in milliseconds, below a legend.
Svg stacked_bars(const std::vector<StackedBar>& bars);

}  // namespace results
