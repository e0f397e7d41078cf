#pragma once

#include <optional>
#include <string>
#include <vector>

#include "results/metrics/log_rules.h"
#include "results/metrics/series/step_series.h"

namespace results {

// Says for each metric how it gets a value, if at all, when a trial is stopped early.
struct StepPlan {
  struct Entry {
    std::optional<StepSeries::Average> series;  // its own values are watched, and averaged so
    std::optional<std::size_t> stand_in;        // or those of this metric give it
    bool is_total = false;                      // of the stand-in, over the whole job
    bool is_needed = false;                     // the headline rests on it
  };

  std::vector<Entry> metrics;
  std::vector<std::size_t> needed_series;  // the metrics whose own values the headline rests on
  std::string obstacle;                    // why no trial can be stopped, and what to do; or empty

  std::size_t source_of(std::size_t metric) const {
    return metrics[metric].stand_in.value_or(metric);
  }
};

// Needs the rules' expressions and order to be compiled.
StepPlan plan_steps(const LogRules& rules, const LogRules::Compiled& compiled);

}  // namespace results
