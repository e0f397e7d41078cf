// Simulated jobs, in which each rank has a clock of its own.
#include "results/profile/straggler.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <random>

namespace {

using ::testing::HasSubstr;

// Each step computes for about 100 ms, and sends its buckets as the backward pass fills them.
struct SimulatedJob {
  int ranks = 4;
  int steps = 5;
  int buckets = 4;
  double noise = 0.05;  // of each rank's compute in each step, log-normal
  double link = 0.005;  // seconds for a bucket
  std::vector<int> slowed;
  double slowdown = 0.3;
  double start_up = 0;  // the longest that a rank's profiler takes to start

  std::vector<results::CallsByGroup> calls;
  results::Breakdown breakdown;

  SimulatedJob& run(unsigned seed) {
    std::mt19937 random(seed);
    std::normal_distribution<double> normal;
    std::uniform_real_distribution<double> uniform;
    calls.assign(ranks, {});
    breakdown = {};
    double now = 0;
    for (int step = 0; step < steps; ++step) {
      std::vector<double> compute;
      std::vector<double> begin;
      for (int rank = 0; rank < ranks; ++rank) {
        const double factor = std::ranges::count(slowed, rank) > 0 ? 1 + slowdown : 1;
        compute.push_back(0.1 * factor * std::exp(noise * normal(random)));
        begin.push_back(now + (step == 0 ? start_up * uniform(random) : 0));
      }
      for (int bucket = 1; bucket <= buckets; ++bucket) {
        std::vector<double> starts(ranks);
        for (int rank = 0; rank < ranks; ++rank)
          starts[rank] =
              std::max(now, begin[rank] + compute[rank] * (0.4 + 0.6 * bucket / buckets));
        now = std::ranges::max(starts) + link * (1 + uniform(random) / 2);
        for (int rank = 0; rank < ranks; ++rank) {
          const auto on_clock = [&](double time) {
            return std::llround((time + 7.0 * rank) * 1e9);
          };
          const double computed = begin[rank] + compute[rank];
          calls[rank][0].push_back(
              {{on_clock(starts[rank]), on_clock(now)},
               {on_clock(std::max(starts[rank], computed)), on_clock(std::max(now, computed))}});
        }
      }
    }
    for (int rank = 0; rank < ranks; ++rank)
      breakdown.ranks.push_back(
          {.rank = rank, .host = fmt::format("gpu{}", rank), .steps = steps, .span = now});
    return *this;
  }

  std::optional<int> named() {
    results::find_straggler(calls, breakdown);
    return breakdown.straggler ? std::optional(breakdown.straggler->rank) : std::nullopt;
  }
};

// Returns the share of jobs of 2, 4 and 8 ranks in which the slowed rank, or else any, is named.
double share_named(SimulatedJob job, const std::string& what) {
  const char* const asked = std::getenv("SWEEP_STRAGGLER_SEEDS");
  const int seeds = asked != nullptr ? std::stoi(asked) : 300;
  int count = 0;
  for (int seed = 0; seed < seeds; ++seed) {
    job.ranks = 2 << (seed % 3);
    const auto named = job.run(seed).named();
    count += named && (job.slowed.empty() || *named == job.slowed[0]) ? 1 : 0;
  }
  fmt::print("{}: named in {} of {}\n", what, count, seeds);
  return 1.0 * count / seeds;
}

TEST(Straggler, EqualRanksAndSlowLinksRarelyNameOne) {
  EXPECT_LE(share_named({.noise = 0.02}, "equal, 2% noise"), 0.001);
  EXPECT_LE(share_named({}, "equal, 5% noise"), 0.02);
  EXPECT_LE(share_named({.noise = 0.3}, "equal, 30% noise"), 0.025);
  EXPECT_LE(share_named({.link = 0.2}, "slow link"), 0.001);
  EXPECT_LE(share_named({.start_up = 1}, "uneven start"), 0.02);
  EXPECT_LE(share_named({.steps = 2}, "equal, 2 steps"), 0.05);
}

TEST(Straggler, ASlowedRankIsNamed) {
  EXPECT_GE(share_named({.noise = 0.02, .slowed = {1}, .slowdown = 0.1}, "10% slower, 2% noise"),
            0.85);
  EXPECT_GE(share_named({.slowed = {1}}, "30% slower, 5% noise"), 0.95);
  EXPECT_GE(share_named({.slowed = {1}, .start_up = 1}, "30% slower, uneven start"), 0.8);
}

TEST(Straggler, TheEvidenceNamesTheOtherLateRanksOfASlowHost) {
  SimulatedJob job{.ranks = 8, .noise = 0.01, .slowed = {4, 5}};
  const int named = job.run(1).named().value();
  ASSERT_THAT(job.slowed, ::testing::Contains(named));
  EXPECT_EQ(job.breakdown.straggler->host, fmt::format("gpu{}", named));
  EXPECT_THAT(job.breakdown.straggler->evidence,
              ::testing::EndsWith(fmt::format("Also late: rank {}.", 9 - named)));
}

TEST(Straggler, WindowsThatBeginAtDifferentCallsAreAligned) {
  SimulatedJob job{.steps = 10, .slowed = {2}};
  job.run(1);
  job.calls[0][0].erase(job.calls[0][0].begin(), job.calls[0][0].begin() + 3);
  job.calls[2][0].resize(35);
  ASSERT_EQ(job.named(), 2);
  EXPECT_THAT(job.breakdown.straggler->evidence, HasSubstr("32 matched collectives"));

  job.run(1);
  for (results::CollectiveCall& call : job.calls[3][0]) call.kind = 1;
  EXPECT_EQ(job.named(), std::nullopt);
  EXPECT_THAT(job.breakdown.why_no_straggler, HasSubstr("can be matched"));
}

TEST(Straggler, RanksAreComparedOnlyWithinTheirProcessGroup) {
  for (const bool has_slowed : {false, true}) {
    SimulatedJob job{.noise = 0.01};
    SimulatedJob stage{.ranks = 2, .noise = 0.01, .link = 0.02};
    if (has_slowed) stage.slowed = {1};
    job.run(1);
    stage.run(2);
    job.calls[2] = {{1, stage.calls[0][0]}};
    job.calls[3] = {{1, stage.calls[1][0]}};
    EXPECT_EQ(job.named(), has_slowed ? std::optional(3) : std::nullopt);
  }
}

}  // namespace
