#include "results/analysis/remarks.h"

#include <fmt/format.h>

#include <set>

#include "results/analysis/lists.h"
#include "results/analysis/scaling.h"
#include "results/analysis/searches.h"
#include "results/analysis/trade_off.h"
#include "results/cause_names.h"
#include "results/text.h"

namespace results {
namespace {

// The doubts on the other points that its speed-up and its efficiency are against.
std::set<std::string> doubts_on_baselines(const Summary& summary, const Point& point) {
  std::set<std::string> doubts;
  const auto add = [&](const Point& other) {
    doubts.insert(other.doubts.begin(), other.doubts.end());
  };
  if (has_speedup(summary, point)) add(summary.whole().points[*point.baseline]);
  if (has_efficiency(summary, point)) add(summary.smallest_of(point));
  return doubts;
}

}  // namespace

std::vector<std::string> remarks_on(const Summary& summary, const Point& point) {
  std::map<std::string, std::size_t> others;
  std::size_t outliers = 0;
  std::set<std::string> warnings;
  for (const std::size_t index : point.trials) {
    const TrialResult& trial = summary.trials[index];
    if (trial.status != Status::ok && trial.outcome != point.outcome) ++others[trial.outcome];
    outliers += trial.is_outlier ? 1 : 0;
    warnings.insert(trial.warnings.begin(), trial.warnings.end());
  }
  auto remarks = mapped(others, [&](const auto& entry) {
    return fmt::format("{} of {} {}", entry.second, point.planned, entry.first);
  });
  if (point.is_largest) remarks.push_back("largest " + summary.start().searched);
  if (leaves_search_undetermined(summary, point)) {
    remarks.push_back("undetermined " + summary.start().searched + " limit");
  }
  if (point.succeeded > 0 && !point.limits.is_within()) remarks.emplace_back("outside limits");
  if (is_too_close_to_call(point)) remarks.emplace_back("close call");
  if (point.is_on_front && summary.points.size() > 1) remarks.emplace_back("pareto");
  if (point.is_estimated) remarks.emplace_back("estimated (stopped early)");
  if (point.shared_host > 0) remarks.emplace_back("shared host");
  if (point.outcome == causes::pruned) remarks.emplace_back("inferred");
  if (outliers > 0) remarks.push_back(count_of(outliers, "outlier"));
  if (!point.doubts.empty()) remarks.emplace_back("in doubt");
  if (!doubts_on_baselines(summary, point).empty()) remarks.emplace_back("baseline in doubt");
  if (!warnings.empty()) remarks.push_back(count_of(warnings.size(), "warning"));
  return remarks;
}

std::vector<std::string> warnings_on(const TrialResult& trial) {
  std::vector<std::string> texts = trial.warnings;
  // A cause explains itself, but `no_metric` does not.
  if (trial.status == Status::no_metric && trial.attempt->end->failure) {
    texts.push_back("no result: " + trial.attempt->end->failure->summary);
  }
  return texts;
}

std::vector<std::string> warnings_on(const Summary& summary, const Point& point) {
  std::vector<std::string> texts = point.doubts;
  std::set<std::string> others;
  for (const std::size_t index : point.trials) {
    for (std::string& text : warnings_on(summary.trials[index])) others.insert(std::move(text));
  }
  for (const std::string& doubt : point.doubts) others.erase(doubt);
  texts.insert(texts.end(), others.begin(), others.end());
  for (const std::string& doubt : doubts_on_baselines(summary, point)) {
    texts.push_back("its baseline is in doubt: " + doubt);
  }
  return texts;
}

}  // namespace results
