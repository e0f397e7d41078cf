#include "results/analysis/time_left.h"

#include <algorithm>
#include <map>

#include "results/analysis/cluster_time.h"
#include "results/analysis/searches.h"
#include "results/parameters.h"

namespace results {
namespace {

class MeanTime {
 public:
  void add(double seconds) {
    sum_ += seconds;
    ++count_;
  }
  std::optional<double> or_else(std::optional<double> other) const {
    return count_ > 0 ? sum_ / count_ : other;
  }

 private:
  double sum_ = 0;
  int count_ = 0;
};

}  // namespace

std::optional<double> estimate_seconds_left(const Summary& summary, std::optional<double> duration,
                                            double now) {
  std::map<std::string, MeanTime> by_point;
  MeanTime good;
  for (const auto& [attempt, trial, from, to] : timed_attempts(summary)) {
    if (trial->profiled || will_run_again(attempt) || attempt->end->status == Status::skipped)
      continue;
    by_point[point_key(trial->parameters)].add(to - from);
    // A trial that failed at once says nothing of how long other points take.
    if (attempt->end->status == Status::ok) good.add(to - from);
  }
  double total = 0;
  double longest = 0;
  int running = 0;
  bool has_work = false;
  for (const Trial* trial : summary.run->all_trials()) {
    const Attempt* last = summary.run->last_attempt(trial->id);
    if (!will_run_again(last)) continue;
    has_work = true;
    auto seconds = by_point[point_key(trial->parameters)].or_else(good.or_else(duration));
    if (!seconds) return {};
    if (summary.is_live && last != nullptr && !last->end) {
      seconds = std::max(0.0, *seconds - std::max(0.0, now - last->start.time));
      ++running;
    }
    total += *seconds;
    longest = std::max(longest, *seconds);
  }
  if (has_work && total == 0) return {};  // what is left already takes longer than the others did
  return std::max(longest, total / std::max(running, 1));
}

}  // namespace results
