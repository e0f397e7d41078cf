#include "results/profile/straggler.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/math/distributions/binomial.hpp>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>

#include "results/metrics/series/statistics.h"
#include "results/profile/matching.h"
#include "results/text.h"

namespace results {
namespace {

constexpr double straggler_alpha = 0.01;

constexpr std::size_t fewest_blocks = 3;

// The seconds that each rank spent in collectives, for each block of consecutive ones.
using BlockWaits = std::vector<std::vector<double>>;

BlockWaits waits_in_blocks(const std::vector<CallSpan>& ranks, std::size_t count,
                           TimeRange CollectiveCall::*clock) {
  BlockWaits blocks(count);
  for (const CallSpan calls : ranks) {
    std::int64_t counted_until = (calls.front().*clock).start;  // calls may overlap
    for (std::size_t block = 0, i = 0; block < count; ++block) {
      std::int64_t wait = 0;
      for (; i < calls.size() * (block + 1) / count; ++i) {
        const auto [start, end] = calls[i].*clock;
        if (end > counted_until) wait += end - std::max(start, counted_until);
        counted_until = std::max(counted_until, end);
      }
      blocks[block].push_back(seconds_of_nanoseconds(wait));
    }
  }
  return blocks;
}

// The profiler takes a different time to start on each rank, and the others wait for that once.
bool has_disturbed_start(const BlockWaits& blocks) {
  const auto spread = [](const std::vector<double>& waits) {
    return std::ranges::max(waits) - std::ranges::min(waits);
  };
  return blocks.size() > fewest_blocks &&
         std::all_of(blocks.begin() + 1, blocks.end(), [&](const std::vector<double>& waits) {
           return spread(blocks.front()) > 1.5 * spread(waits);
         });
}

double median_of_others(std::vector<double> waits, std::size_t own) {
  waits.erase(waits.begin() + static_cast<std::ptrdiff_t>(own));
  return median_of(std::move(waits));
}

// How one rank's waits compare with the others'. The times are means over the blocks.
struct Lead {
  double own = 0;
  double others = 0;
  std::size_t times_least = 0;
  double chance = 1;  // that one of equal ranks does so
};

Lead lead_of(const BlockWaits& blocks, std::size_t rank) {
  const auto count = static_cast<double>(blocks.size());
  const auto ranks = static_cast<double>(blocks.front().size());
  Lead lead;
  std::vector<double> differences;
  for (const std::vector<double>& waits : blocks) {
    const double others = median_of_others(waits, rank);
    lead.own += waits[rank] / count;
    lead.others += others / count;
    differences.push_back(others - waits[rank]);
    if (std::ranges::count_if(waits, [&](double wait) { return wait <= waits[rank]; }) == 1)
      ++lead.times_least;
  }
  const double mean = lead.others - lead.own;
  if (mean <= 0) return lead;
  double squares = 0;
  for (const double difference : differences) squares += std::pow(difference - mean, 2);
  const double error = std::max(std::sqrt(squares / (count - 1) / count), mean * 1e-6);
  // The first test finds a steady lead in few blocks, and the second an uneven one in many.
  lead.chance = cdf(complement(boost::math::students_t(count - 1), mean / error));
  if (lead.times_least > 0) {
    const auto fewer = static_cast<double>(lead.times_least - 1);
    lead.chance =
        std::min(lead.chance, cdf(complement(boost::math::binomial(count, 1 / ranks), fewer)));
  }
  lead.chance *= ranks;
  return lead;
}

// One process group, as far as its ranks have traces.
struct MatchedGroup {
  std::vector<const RankTimes*> members;
  std::vector<CallSpan> calls;
};

struct LateRank {
  const RankTimes* rank = nullptr;
  std::string evidence;
};

// What a rank's lead must pass.
struct LeadBar {
  double chance = 0;
  double share_of_span = 0;
};

std::optional<LateRank> late_rank_in(const MatchedGroup& group, std::size_t block_count,
                                     std::string_view block_name, LeadBar bar) {
  BlockWaits blocks = waits_in_blocks(group.calls, block_count, &CollectiveCall::time);
  BlockWaits exposed = waits_in_blocks(group.calls, block_count, &CollectiveCall::exposed);
  if (has_disturbed_start(blocks)) {
    blocks.erase(blocks.begin());
    exposed.erase(exposed.begin());
  }
  std::vector<double> totals(group.members.size());
  for (const std::vector<double>& waits : blocks)
    std::ranges::transform(totals, waits, totals.begin(), std::plus());
  const auto least = static_cast<std::size_t>(std::ranges::min_element(totals) - totals.begin());
  const double span = std::ranges::max(group.members, {}, &RankTimes::span)->span;
  // A wait that compute overlaps costs nothing, and is paid anew for each of DDP's buckets.
  const auto share_of = [&](std::size_t rank) {
    const Lead lead = lead_of(exposed, rank);
    return (lead.others - lead.own) * static_cast<double>(block_count) / span;
  };
  const auto stands_out = [&](std::size_t rank) {
    return lead_of(blocks, rank).chance <= bar.chance && share_of(rank) >= bar.share_of_span;
  };
  if (!stands_out(least)) return std::nullopt;
  const Lead lead = lead_of(blocks, least);

  std::string evidence = fmt::format(
      "It spent {} ms per {} in collectives, and the median of the other ranks {} ms. They "
      "waited for it, with nothing to compute, during {:.0f}% of the time. It waited least in {} "
      "of {}, over {}.",
      format_value(1000 * lead.own), block_name, format_value(1000 * lead.others),
      100 * share_of(least), lead.times_least, count_of(blocks.size(), block_name),
      count_of(group.calls.front().size(), "matched collective"));
  if (blocks.size() < block_count)
    evidence += " The first is left out, since the profiler's start disturbs it.";
  constexpr std::size_t most_named = 16;
  std::vector<int> others;
  for (std::size_t i = 0; i < totals.size() && others.size() < most_named; ++i) {
    const bool is_near = totals[i] - totals[least] <
                         (lead.others - lead.own) * static_cast<double>(blocks.size()) / 2;
    if (i != least && is_near && stands_out(i)) others.push_back(group.members[i]->rank);
  }
  if (!others.empty())
    evidence += fmt::format(" Also late: rank {}.", fmt::join(others, ", rank "));
  return LateRank{group.members[least], evidence};
}

// A rank that is late once is late for all of that step's collectives, so only whole steps are
// independent of each other.
std::optional<LateRank> late_rank_in(const MatchedGroup& group, double alpha) {
  const std::size_t calls = group.calls.front().size();
  const auto steps =
      static_cast<std::size_t>(std::ranges::min(group.members, {}, &RankTimes::steps)->steps);
  if (steps >= fewest_blocks && calls >= steps)
    return late_rank_in(group, steps, "step", {alpha, 0.05});
  constexpr std::size_t parts = 5;
  const LeadBar higher{alpha / 2, 0.1};
  auto late = late_rank_in(group, calls, "call", higher);
  if (!late && calls > parts) late = late_rank_in(group, parts, "part", higher);
  if (late && steps < fewest_blocks)
    late->evidence += " The traces mark fewer than 3 steps, so this may not last.";
  return late;
}

}  // namespace

void find_straggler(const std::vector<CallsByGroup>& calls, Breakdown& breakdown) {
  const std::vector<RankTimes>& ranks = breakdown.ranks;
  std::string& why_none = breakdown.why_no_straggler;
  if (ranks.size() < 2) {
    why_none = "that takes the traces of two or more ranks";
    return;
  }
  if (std::ranges::adjacent_find(ranks, {}, &RankTimes::rank) != ranks.end()) {
    why_none = "a rank has several traces";
    return;
  }
  std::map<std::size_t, MatchedGroup> groups;
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    for (const auto& [name, own] : calls[i]) {
      groups[name].members.push_back(&ranks[i]);
      groups[name].calls.emplace_back(own);
    }
  }
  std::erase_if(groups, [](const auto& entry) { return entry.second.members.size() < 2; });
  why_none = "the ranks have no collectives in common";
  if (groups.empty()) return;
  for (auto& [name, group] : groups) group.calls = match_calls(std::move(group.calls));
  std::erase_if(groups, [](const auto& entry) {
    return entry.second.calls.empty() || entry.second.calls.front().size() < fewest_blocks;
  });
  why_none = "fewer than 3 collectives can be matched between the ranks";
  if (groups.empty()) return;
  why_none.clear();

  // Ranks that wait for the straggler in one group are late in their next, but wait more in all.
  std::optional<LateRank> latest;
  for (const auto& [name, group] : groups) {
    auto late = late_rank_in(group, straggler_alpha / static_cast<double>(groups.size()));
    if (late && (!latest || late->rank->communication < latest->rank->communication))
      latest = std::move(late);
  }
  if (latest) breakdown.straggler = {latest->rank->rank, latest->rank->host, latest->evidence};
}

}  // namespace results
