#include "results/analysis/effects.h"

#include <gmock/gmock.h>

#include <random>
#include <stdexcept>

#include "results/analysis/scaling.h"
#include "results/analysis/selection.h"
#include "results/views/sweep/overview.h"
#include "tests/results/reports/made_up_run.h"

namespace results {
namespace {

using support::MadeUpRun;

Parameters tuned(int a, int b, int nodes = 1) {
  return {support::number("a", a), support::number("b", b), support::number("num_nodes", nodes)};
}

// Returns the effect of the first value after the reference.
ValueEffect effect_of_axis(const MadeUpRun& made, const std::string& name) {
  const results::Run run = made.run();
  for (const AxisEffect& axis : find_effects(summarize(run)).axes)
    if (axis.axes.front() == name) return axis.values.at(0);
  throw std::runtime_error("no effect of " + name);
}

ReportJson overview_json(const MadeUpRun& made) {
  const results::Run run = made.run();
  const Summary summary = summarize(run);
  ReportJson json;
  Overview(summary).add_to(json);
  return json;
}

// The mean of all points with a=2 is below that of a=1, since it fails where b makes it fast.
TEST(AxisEffects, ComeFromPairsSoThatAHoleInTheGridMisleadsNobody) {
  MadeUpRun made;
  for (const int b : {1, 2, 3, 100}) made.measured(tuned(1, b), {100.0 * b});
  for (const int b : {1, 2, 3}) made.measured(tuned(2, b), {110.0 * b});
  made.failed(tuned(2, 100), Status::failed, "gpu_oom");
  made.measured(tuned(1, 4), {400});
  made.failed(tuned(2, 4), Status::lost);
  made.measured(tuned(1, 5), {500});
  made.measured(tuned(2, 5), {1e6}).doubts = {"counted twice"};
  const ValueEffect effect = effect_of_axis(made, "a");
  EXPECT_NEAR(effect.change, 0.1, 1e-9);
  EXPECT_EQ(effect.pairs, 3);
  EXPECT_EQ(effect.fails, 1);
  EXPECT_EQ(effect.in_doubt, 1);
  EXPECT_EQ(effect.verdict, EffectVerdict::better);
  EXPECT_EQ(overview_json(made)["effects"][0]["axes"][0], "b");
}

TEST(AxisEffects, FollowTheMetricsDirectionAndCountBrokenLimits) {
  MadeUpRun made;
  made.start.metrics = {{"p99", "ms", true}};
  made.start.limits = {"p99 <= 250"};
  for (const int b : {1, 2}) {
    made.measured(tuned(1, b), {100.0 * b});
    made.measured(tuned(2, b), {150.0 * b});
  }
  const ValueEffect effect = effect_of_axis(made, "a");
  EXPECT_NEAR(effect.change, 0.5, 1e-9);
  EXPECT_EQ(effect.verdict, EffectVerdict::worse);
  EXPECT_EQ(effect.better_pairs, 0);
  EXPECT_EQ(effect.breaks_limits, 1);
}

TEST(AxisEffects, SayWhenTheyDependOnTheRestOrRestOnOnePair) {
  MadeUpRun made;
  made.measured(tuned(1, 1), {100, 101, 99});
  made.measured(tuned(2, 1), {200, 201, 199});
  made.measured(tuned(1, 2), {100, 101, 99});
  made.measured(tuned(2, 2), {80, 81, 79});
  EXPECT_EQ(effect_of_axis(made, "a").verdict, EffectVerdict::depends);

  MadeUpRun once;
  once.measured(tuned(1, 1), {-3});
  once.measured(tuned(2, 1), {2});
  EXPECT_EQ(effect_of_axis(once, "a").verdict, EffectVerdict::one_pair);
  EXPECT_EQ(effect_of_axis(once, "a").change, 5);
}

TEST(AxisEffects, AreOfTheWorkWhereALongerStepDoesMore) {
  MadeUpRun made;
  made.start.metrics = {{"step_time", "ms", true}};
  made.measured(support::grid_point(32, 1), {100, 100});
  made.measured(support::grid_point(64, 1), {160, 160});
  EXPECT_NEAR(effect_of_axis(made, "batch_size").change, 0.25, 1e-9);
  EXPECT_EQ(effect_of_axis(made, "batch_size").verdict, EffectVerdict::better);
}

TEST(AxisEffects, AreSeldomFoundInNoiseAndMostlyWhereTheyAre) {
  constexpr int studies = 400;
  std::mt19937_64 random(1);
  std::normal_distribution<> noise(1, 0.02);
  for (const std::size_t repeats : {1, 3}) {
    int false_alarms = 0;
    int found = 0;
    for (int study = 0; study < studies; ++study) {
      MadeUpRun made;
      for (const int nodes : {1, 2, 3}) {
        for (const int point : {0, 1, 2, 3}) {
          std::vector<double> values(repeats);
          for (double& value : values) value = nodes * (point < 2 ? 100 : 106) * noise(random);
          made.measured(tuned(point % 2, point / 2, nodes), values);
        }
      }
      const results::Run run = made.run();
      for (const AxisEffect& axis : find_effects(summarize(run)).axes) {
        false_alarms += axis.axes[0] == "a" && axis.values[0].is_clear() ? 1 : 0;
        found += axis.axes[0] == "b" && axis.values[0].verdict == EffectVerdict::better ? 1 : 0;
      }
    }
    EXPECT_LE(false_alarms, 0.08 * studies) << repeats;
    EXPECT_GE(found, 0.9 * studies) << repeats;
  }
}

TEST(BestByNodes, KeepsTheLimitsNamesTiesAndSaysWhyThereIsNone) {
  MadeUpRun made;
  made.start.limits = {"throughput < 500"};
  made.measured(tuned(1, 1, 1), {100});
  made.measured(tuned(2, 1, 1), {120});
  made.measured(tuned(3, 1, 1), {600});
  made.measured(tuned(1, 1, 2), {190, 200});
  made.measured(tuned(2, 1, 2), {191, 201});
  made.measured(tuned(2, 1, 8), {700});
  made.failed(tuned(1, 1, 16), Status::failed);
  const ReportJson bests = overview_json(made)["best_by_nodes"];
  ASSERT_EQ(bests.size(), 4);
  EXPECT_EQ(bests[0]["parameters"]["a"], 2);
  EXPECT_NEAR(bests[0]["lead"].get<double>(), 0.2, 1e-9);
  EXPECT_EQ(bests[1]["tied_with"].at(0)["a"], 1);
  EXPECT_EQ(bests[2]["why_none"], "none within the limits");
  EXPECT_EQ(bests[3]["why_none"], "no result");
}

TEST(ZippedAxes, KeepTheirEfficiencyAndCountAsOne) {
  MadeUpRun made;
  made.start.experiment = "zip: [[num_nodes, b]]";
  for (const int a : {1, 2}) {
    made.measured(tuned(a, 64, 1), {100.0 * a});
    made.measured(tuned(a, 128, 2), {180.0 * a});
  }
  const results::Run run = made.run();
  const Summary summary = summarize(run);
  for (const int index : {1, 3})
    EXPECT_NEAR(summary.headline_of(summary.points[index])->efficiency.value().value, 0.9, 1e-9);
  EXPECT_THAT(find_effects(summary).axes.back().axes, testing::ElementsAre("b", "num_nodes"));

  made.start.experiment.clear();  // as if `exclude` had left these
  const results::Run unzipped = made.run();
  EXPECT_FALSE(shows_efficiency(summarize(unzipped)));
}

TEST(ZippedAxes, NeedOnlyOneOfThemInABaseline) {
  MadeUpRun made;
  made.start.experiment = "zip: [[a, b]]";
  made.start.baseline = {support::number("a", 2)};
  made.measured(tuned(1, 64), {100});
  made.measured(tuned(2, 32), {50});
  const results::Run run = made.run();
  const Summary summary = summarize(run);
  EXPECT_EQ(summary.headline_of(summary.points[0])->speedup.value().value, 2);
}

TEST(SelectedPoints, LackingAFigurePassOnlyWhereTheRestDecides) {
  MadeUpRun made;
  made.measured(tuned(1, 1), {100});
  made.failed(tuned(2, 1), Status::failed, "gpu_oom");
  made.measured({support::number("a", 3), support::number("num_nodes", 1)}, {300});
  const results::Run run = made.run();
  const auto kept = [&](const std::string& where) {
    std::string values;
    for (const Point& point : select_points(summarize(run), {where}).points)
      values += point.parameters()[0].text;
    return values;
  };
  EXPECT_EQ(kept("throughput < 200"), "1");
  EXPECT_EQ(kept("!(throughput > 200)"), "1");
  EXPECT_EQ(kept("a == 2 || throughput > 200"), "23");
  EXPECT_EQ(kept("status == 'gpu_oom'"), "2");
  EXPECT_EQ(kept("b != 7"), "12");
  EXPECT_THAT([&] { kept("status > 3"); },
              testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr("text")));
}

}  // namespace
}  // namespace results
