#pragma once

#include <optional>
#include <string>
#include <vector>

#include "results/analysis/statistics.h"
#include "results/expression.h"

// The rule for whether a point keeps the experiment's `limits`. The search and the reports share
// it.
namespace results {

// A limit is tried with each of its metrics low and high, so the work doubles with each.
inline constexpr std::size_t most_metrics_in_limit = 8;

// Says what is wrong with a condition that would be misread or hold for every value. Else it is
// empty.
std::string flaw_of_condition(std::string text);

struct LimitVerdict {
  // Says for each limit that is not kept why, as in "breaks p99 <= 100 with p99=130.0".
  std::vector<std::string> objections;
  bool is_unchecked = false;  // Its only objections are limits that could not be worked out.
  bool is_close = false;      // Further runs might well turn the verdict.

  bool is_within() const { return objections.empty(); }
};

class Limits {
 public:
  Limits() = default;
  explicit Limits(const RunStart& start);

  bool empty() const { return limits_.empty(); }
  // Judges a point by the means of those of its trials that are ok.
  LimitVerdict judge(const Trial& trial, const std::vector<const AttemptEnd*>& ends) const;
  // Returns the metrics that the limits name, each once, in order of appearance.
  std::vector<std::string> metrics() const;

 private:
  struct Limit {
    std::string text;
    std::optional<Expression> condition;  // A damaged journal may hold a text that is none.
    std::vector<std::string> metrics;
  };

  std::vector<Limit> limits_;
};

}  // namespace results
