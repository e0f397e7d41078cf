#pragma once

#include "results/views/run/run_view.h"
#include "results/views/sweep/overview.h"

namespace results {

// The view of an ordinary sweep: which point is best, and how well the job scales.
class SweepView : public RunView {
 public:
  explicit SweepView(const Summary& summary) : RunView(summary), overview_(summary.scope()) {}

  std::vector<std::string> findings() const override;
  Notes notes() const override;
  Brief brief() const override;
  Page page() const override;
  nlohmann::ordered_json json() const override;
  // This is the old script's table where the axes are its two, and otherwise the CSV report's.
  Table pipe_table() const override;
  std::string pipe_table_legend() const override;

  // Returns what that table has no room for, and what the run's progress has not yet said.
  Notes closing_notes() const;

 private:
  Overview overview_;
};

// Draws the headline against the size with the ideal line, or as bars if all have one size.
// Both charts are absent where the run has nothing to draw in them.
std::optional<Chart> headline_chart(const Summary& summary);
std::optional<Chart> efficiency_chart(const Summary& summary);
// Draws the first two metrics of the Pareto front against each other, with the limits.
std::optional<Chart> trade_off_chart(const Summary& summary);

}  // namespace results
