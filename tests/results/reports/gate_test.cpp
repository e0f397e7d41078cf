// What `compare` makes of single runs, of further metrics and of searches.
#include <gmock/gmock.h>

#include <iostream>
#include <random>

#include "results/analysis/comparison.h"
#include "results/views/comparison/comparison_view.h"
#include "tests/results/reports/made_up_run.h"

namespace results {
namespace {

Comparison compare_made_up(const support::MadeUpRun& before, const support::MadeUpRun& after,
                           const std::vector<std::string>& gated = {}) {
  const results::Run old_run = before.run();
  const results::Run new_run = after.run();
  return compare_runs(summarize(old_run), summarize(new_run), 0.03, usual_noise, gated);
}

support::MadeUpRun run_with_p99(std::optional<double> p99, const std::string& unit = "ms") {
  support::MadeUpRun made;
  made.start.metrics.push_back({"p99", unit, true});
  AttemptEnd& end = made.measured(support::grid_point(8, 1), {100});
  if (p99) end.metrics["p99"] = *p99;
  return made;
}

TEST(Gate, JudgesSingleRunsByTheAssumedNoiseAndRepeatsByTheirOwn) {
  const auto verdict = [](std::vector<double> before, std::vector<double> after, double noise) {
    return to_string(judge_change(sample_of(std::move(before)), sample_of(std::move(after)), false,
                                  0.03, 12, noise)
                         .verdict);
  };
  EXPECT_EQ(verdict({100}, {80}, 0.05), "worse");
  EXPECT_EQ(verdict({100}, {85}, 0.05), "unsure");
  EXPECT_EQ(verdict({100}, {85}, 0.01), "worse");
  EXPECT_EQ(verdict({100}, {50}, 0.3), "unsure");
  EXPECT_EQ(verdict({100}, {98}, 0), "same");
  EXPECT_EQ(verdict({100, 101, 99}, {85, 86, 84}, 0.5), "worse");
  EXPECT_EQ(verdict({100, 130, 70}, {85, 115, 55}, 0), "unsure");
  // By Student's t alone, this drop would pass.
  EXPECT_EQ(verdict({100, 104}, {10}, 0.05), "worse");
}

TEST(Simulation, EqualSingleRunsAsNoisyAsAssumedSeldomFailTheGate) {
  std::mt19937_64 random(6);
  std::normal_distribution<> value(100, 5);
  int alarms = 0;
  for (int round = 0; round < 2000; ++round) {
    bool alarm = false;
    for (int point = 0; point < 12; ++point) {
      const Sample before = sample_of({value(random)});
      alarm |=
          judge_change(before, sample_of({value(random)}), false, 0, 12).verdict == Verdict::worse;
    }
    alarms += alarm ? 1 : 0;
  }
  std::cout << "false alarms, single runs: " << alarms / 20.0 << "%\n";
  EXPECT_LT(alarms, 100);
}

TEST(Gate, FollowsOnlyTheHeadlineAndTheNamedMetrics) {
  const auto before = run_with_p99(50);
  for (const auto& after : {run_with_p99(100), run_with_p99(std::nullopt)}) {
    const Comparison open = compare_made_up(before, after);
    EXPECT_EQ(open.other_metrics.at(0).regressions(), 1);
    EXPECT_TRUE(open.passes());
    EXPECT_FALSE(compare_made_up(before, after, {"p99"}).passes());
  }
  EXPECT_TRUE(compare_made_up(before, run_with_p99(20), {"p99", "throughput"}).passes());
}

TEST(Gate, RefusesAMetricThatItCannotCompare) {
  const auto in_ms = run_with_p99(50);
  const auto in_seconds = run_with_p99(0.05, "s");
  EXPECT_THAT(compare_made_up(in_ms, in_seconds).left_out,
              testing::ElementsAre(testing::HasSubstr("its unit was \"ms\"")));
  EXPECT_THAT([&] { compare_made_up(in_ms, in_seconds, {"p99"}); },
              testing::ThrowsMessage<std::runtime_error>(
                  testing::HasSubstr("the gated metric \"p99\" is not compared")));
  EXPECT_THAT([&] { compare_made_up(run_with_p99(std::nullopt), in_ms, {"p99"}); },
              testing::ThrowsMessage<std::runtime_error>(
                  testing::HasSubstr("the gated metric \"p99\" is not compared")));
}

TEST(Gate, PassesASearchThatGetsFurtherAndFailsOneThatFallsShort) {
  const auto search = [](const std::vector<int>& fitting, int too_large) {
    support::MadeUpRun made;
    made.start.searched = "batch_size";
    for (const int size : fitting) made.measured(support::grid_point(size, 1), {1.0 * size});
    made.failed(support::grid_point(too_large, 1), Status::failed, "gpu_oom");
    return made;
  };
  EXPECT_TRUE(compare_made_up(search({8, 16}, 32), search({8, 32}, 64)).passes());
  EXPECT_FALSE(compare_made_up(search({8, 64}, 128), search({8, 16}, 32)).passes());
}

// The latency is the concurrency times `slowness`.
support::MadeUpRun search_within_limit(const std::vector<int>& probes, double slowness) {
  support::MadeUpRun made;
  made.start.searched = "batch_size";
  made.start.metrics.push_back({"p99", "ms", true});
  made.start.limits = {"p99 <= 20"};
  for (const int size : probes)
    made.measured(support::grid_point(size, 1), {1.0 * size}).metrics["p99"] = slowness * size;
  return made;
}

TEST(Gate, PassesASearchThatOnlyLeftOutAProbeBeyondTheLimits) {
  const auto before = search_within_limit({8, 16, 32, 64}, 1);
  const Comparison same = compare_made_up(before, search_within_limit({8, 16, 32}, 1), {"p99"});
  EXPECT_TRUE(same.passes());
  EXPECT_THAT(same.points.back().remarks, testing::ElementsAre("old: outside limits"));
  EXPECT_FALSE(compare_made_up(before, search_within_limit({2, 4, 8}, 4)).passes());
}

TEST(Gate, CountsThePointsThatLeftTheLimits) {
  const auto findings = [](double slowness) {
    const Comparison comparison = compare_made_up(search_within_limit({8, 16, 32}, 1),
                                                  search_within_limit({8, 16, 32}, slowness));
    return ComparisonView(comparison).brief().findings;
  };
  EXPECT_THAT(findings(1.3), testing::Contains(testing::HasSubstr("1 point is no longer within")));
  EXPECT_THAT(findings(1.1), testing::Not(testing::Contains(testing::HasSubstr("limits"))));
}

}  // namespace
}  // namespace results
