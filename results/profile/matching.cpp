#include "results/profile/matching.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>

namespace results {
namespace {

// Calls on different streams or threads may start in another order on each rank.
bool are_same_calls(CallSpan a, CallSpan b) {
  const auto kinds = [](CallSpan calls) {
    std::vector<std::size_t> all;
    for (const CollectiveCall& call : calls) all.push_back(call.kind);
    std::ranges::sort(all);
    return all;
  };
  return a.size() == b.size() && kinds(a) == kinds(b);
}

// Windows that are set by time begin at different calls. A collective ends on all ranks at about
// the same moment, so the gaps between the ends show which calls belong together.
// Returns the index in `other` of the reference's first call, which is negative if it lacks that.
std::optional<std::ptrdiff_t> lag_between(CallSpan reference, CallSpan other) {
  if (are_same_calls(reference, other)) return 0;
  constexpr std::ptrdiff_t widest = 1000;
  constexpr std::ptrdiff_t most_compared = 200;
  const std::ptrdiff_t fewest =
      std::max<std::ptrdiff_t>(3, (std::min(std::ssize(reference), std::ssize(other)) + 1) / 2);
  const auto gap = [](CallSpan calls, std::ptrdiff_t i) {
    return seconds_of_nanoseconds(calls[i].time.end - calls[i - 1].time.end);
  };
  std::optional<std::ptrdiff_t> best;
  double least_misfit = 0.25;
  for (std::ptrdiff_t lag = -widest; lag <= widest; ++lag) {
    const std::ptrdiff_t first = std::max<std::ptrdiff_t>(0, -lag);
    const std::ptrdiff_t shared = std::min(std::ssize(reference), std::ssize(other) - lag) - first;
    if (shared < fewest) continue;
    const std::ptrdiff_t last = first + std::min(shared, most_compared);
    double misfit = 0;
    double length = 0;
    std::ptrdiff_t i = first;
    for (; i < last && reference[i].kind == other[i + lag].kind; ++i) {
      if (i == first) continue;
      misfit += std::abs(gap(reference, i) - gap(other, i + lag));
      length += std::abs(gap(reference, i));
    }
    if (i < last || misfit >= least_misfit * length) continue;
    least_misfit = misfit / length;
    best = lag;
  }
  return best;
}

}  // namespace

std::vector<CallSpan> match_calls(std::vector<CallSpan> ranks) {
  const CallSpan reference = ranks.front();
  std::vector<std::ptrdiff_t> lags;
  std::ptrdiff_t first = 0;
  std::ptrdiff_t last = std::ssize(reference);
  for (const CallSpan calls : ranks) {
    const auto lag = lag_between(reference, calls);
    if (!lag) return {};
    lags.push_back(*lag);
    first = std::max(first, -*lag);
    last = std::min(last, std::ssize(calls) - *lag);
  }
  if (first >= last) return {};
  for (std::size_t i = 0; i < ranks.size(); ++i)
    ranks[i] = ranks[i].subspan(first + lags[i], last - first);
  return ranks;
}

}  // namespace results
