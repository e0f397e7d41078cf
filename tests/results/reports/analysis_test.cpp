#include <gmock/gmock.h>

#include <cmath>
#include <fstream>
#include <numbers>
#include <random>

#include "results/analysis/comparison.h"
#include "results/analysis/remarks.h"
#include "results/analysis/stored_run.h"
#include "results/analysis/trial_telemetry.h"
#include "results/views/sweep/findings.h"
#include "tests/results/reports/made_up_run.h"
#include "tests/support/files.h"

namespace results {
namespace {

using support::grid_point;
using support::MadeUpRun;
using support::number;
using testing::ElementsAre;
using testing::HasSubstr;

// Box-Muller, since std::normal_distribution differs between standard libraries.
class NoisyRuns {
 public:
  Sample draw(int n, double mean, double relative_spread) {
    std::vector<double> values(n);
    for (double& value : values) {
      const double radius = std::sqrt(-2 * std::log(uniform()));
      value = mean * (1 + relative_spread * radius * std::cos(2 * std::numbers::pi * uniform()));
    }
    return sample_of(values);
  }

 private:
  double uniform() { return (static_cast<double>(random_()) + 0.5) / 4294967296.0; }

  std::mt19937 random_{2017};
};

// Prints it too: docs/reports.md quotes these.
double share_of(int rounds, const std::string& what, const std::function<bool()>& happens) {
  int count = 0;
  for (int i = 0; i < rounds; ++i) count += happens() ? 1 : 0;
  std::cout << what << ": " << 100.0 * count / rounds << "%\n";
  return 1.0 * count / rounds;
}

TEST(Statistics, AgreeWithATableOfStudentsT) {
  const Sample three = sample_of({9, 10, 11});
  EXPECT_EQ(three.mean, 10);
  EXPECT_EQ(three.stddev, 1);
  EXPECT_NEAR(three.ci95->high, 10 + 4.302653 / std::sqrt(3), 1e-6);
  EXPECT_NEAR(sample_of({1, 3}).ci95->low, 2 - 12.706205, 1e-6);
  EXPECT_FALSE(sample_of({5}).ci95);
  EXPECT_EQ(sample_of({0.1, 0.1, 0.1}).ci95->low, 0.1);
  // Equal relative spreads: Welch's degrees of freedom are 4.
  EXPECT_NEAR(ratio_of_means(sample_of({18, 20, 22}), three).interval->high,
              2 * std::exp(2.776445 * std::sqrt(0.02 / 3)), 1e-6);
}

TEST(Statistics, FlagOnlyValuesFarFromTheRest) {
  EXPECT_THAT(find_outliers({100, 101, 60, 99, 100.5}), ElementsAre(2));
  EXPECT_THAT(find_outliers({100, 100.2, 50}), ElementsAre(2));
  EXPECT_THAT(find_outliers({100, 104, 96, 109, 91}), ElementsAre());
  EXPECT_THAT(find_outliers({100, 100, 100.1}), ElementsAre());
  EXPECT_THAT(find_outliers({100, 1}), ElementsAre());
}

TEST(Simulation, IntervalsCoverTheTruth95PercentOfTheTime) {
  NoisyRuns runs;
  for (const int n : {2, 3, 10}) {
    const std::string size = " covered, n=" + std::to_string(n);
    EXPECT_NEAR(
        share_of(10000, "mean" + size, [&] { return runs.draw(n, 50, 0.03).ci95->contains(50); }),
        0.95, 0.007);
    // Welch's approximation errs on the wide side for very few runs.
    const double ratio = share_of(10000, "speed-up" + size, [&] {
      const Sample base = runs.draw(n, 50, 0.02);
      return ratio_of_means(runs.draw(n, 180, 0.03), base).interval->contains(3.6);
    });
    EXPECT_GT(ratio, 0.943);
    EXPECT_LT(ratio, n < 10 ? 0.985 : 0.957);
  }
}

// With no threshold to hide behind, so that the verdicts rest on the statistics alone.
TEST(Simulation, EqualRunsRaiseAFalseAlarmInUnder5PercentOfComparisons) {
  NoisyRuns runs;
  for (const auto& [old_n, new_n, points] :
       {std::array{2, 2, 6}, {3, 3, 1}, {3, 3, 12}, {2, 10, 6}, {5, 1, 6}}) {
    const auto any_alarm = [&, a = old_n, b = new_n, count = points] {
      bool alarm = false;
      for (int i = 0; i < count; ++i) {
        const Sample before = runs.draw(a, 100, 0.05);
        const Verdict verdict =
            judge_change(before, runs.draw(b, 100, 0.05), false, 0, count).verdict;
        alarm = alarm || verdict == Verdict::worse;
      }
      return alarm;
    };
    const std::string what =
        "false alarms, " + testing::PrintToString(std::array{old_n, new_n, points});
    EXPECT_LT(share_of(2000, what, any_alarm), 0.05);
  }
}

TEST(Simulation, ThreeRepeatsCatchATenPercentDropAmongSixPoints) {
  NoisyRuns runs;
  const auto is_caught = [&] {
    const Sample before = runs.draw(3, 100, 0.01);
    return judge_change(before, runs.draw(3, 90, 0.01), false, 0.03, 6).verdict == Verdict::worse;
  };
  EXPECT_GT(share_of(2000, "caught", is_caught), 0.9);
}

TEST(Verdicts, AllowForNoiseThresholdAndDirection) {
  struct Case {
    std::vector<double> before, after;
    bool lower_is_better;
    Verdict verdict;
  };
  const std::vector<Case> cases{{{100, 101, 99}, {80, 81, 79}, false, Verdict::worse},
                                {{100, 101, 99}, {80, 81, 79}, true, Verdict::better},
                                {{100, 100.1, 99.9}, {99, 99.1, 98.9}, false, Verdict::same},
                                {{100, 130, 70}, {90, 120, 60}, false, Verdict::unsure},
                                {{100, 130, 70}, {101, 131, 69}, false, Verdict::unsure},
                                {{100}, {50}, false, Verdict::worse},
                                {{100}, {90}, false, Verdict::unsure},
                                {{100}, {0}, false, Verdict::worse},
                                {{0}, {3}, true, Verdict::worse},
                                {{0}, {0}, true, Verdict::same},
                                {{100, 106}, {50}, false, Verdict::worse},
                                {{100}, {100}, false, Verdict::same},
                                {{100, 101, 99}, {50}, false, Verdict::worse},
                                {{100, 100}, {90, 90}, false, Verdict::worse},
                                {{100, 101, 99}, {0, 0, 0}, false, Verdict::worse},
                                {{0, 0, 0}, {5, 5.1, 4.9}, true, Verdict::worse},
                                {{-10, -10.1, -9.9}, {-5, -5.1, -4.9}, false, Verdict::better}};
  for (const Case& c : cases) {
    const Change change =
        judge_change(sample_of(c.before), sample_of(c.after), c.lower_is_better, 0.03, 1);
    EXPECT_EQ(to_string(change.verdict), to_string(c.verdict)) << testing::PrintToString(c.after);
  }
}

TEST(Comparing, CountsAPointThatNoLongerRunsButNoneThatOneRunDidNotPlan) {
  MadeUpRun before;
  before.start.hosts = {{"h1", {{"gpu_driver", "535"}, {"kernel", "6"}}}};
  for (const int nodes : {1, 2, 3}) before.measured(grid_point(8, nodes), {100, 100});
  MadeUpRun after;
  after.start.hosts = {{"h1", {{"gpu_driver", "550"}, {"kernel", "6"}}}};
  after.measured({number("num_nodes", 1), {"batch_size", "8.0", true}}, {110, 110});
  after.failed(grid_point(8, 2), Status::failed, "gpu_oom");
  after.measured(grid_point(8, 4), {1});
  const results::Run old_run = before.run();
  const results::Run new_run = after.run();
  const Comparison comparison = compare_runs(summarize(old_run), summarize(new_run), 0.03);

  std::vector<std::string> seen;
  for (const ComparedPoint& point : comparison.points) {
    seen.push_back(std::string(to_string(point.change.verdict)) + " " + point.outcome_after +
                   (point.is_regression() ? "!" : ""));
  }
  EXPECT_THAT(seen, ElementsAre("better ok", "missing gpu_oom!"));
  EXPECT_THAT(comparison.only_before, ElementsAre(grid_point(8, 3)));
  EXPECT_THAT(comparison.only_after, ElementsAre(grid_point(8, 4)));
  EXPECT_DOUBLE_EQ(*comparison.points[0].change.value, 0.1);
  EXPECT_THAT(comparison.environment, ElementsAre(testing::FieldsAre("gpu_driver", "535", "550")));

  after.start.metrics[0].unit = "tokens/s";
  const results::Run other_unit = after.run();
  EXPECT_THAT([&] { compare_runs(summarize(old_run), summarize(other_unit), 0.03); },
              testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr("tokens/s")));
}

// Each point's efficiency, or -1.
std::vector<double> efficiencies(const MadeUpRun& made) {
  const results::Run run = made.run();
  const Summary summary = summarize(run);
  std::vector<double> values;
  for (const Point& point : summary.points) {
    const PointMetric* headline = summary.headline_of(point);
    values.push_back(headline != nullptr && headline->efficiency ? headline->efficiency->value
                                                                 : -1);
  }
  return values;
}

TEST(Scaling, IsAgainstTheFewestGpusWithTheOtherAxesEqual) {
  MadeUpRun made;
  made.measured(grid_point(8, 4), {300});
  made.measured(grid_point(8, 1), {100});
  made.measured(grid_point(16, 2), {400});
  made.measured(grid_point(16, 4), {400});
  made.failed(grid_point(32, 1), Status::timeout);
  made.measured(grid_point(32, 2), {500});
  for (const Parameters& baseline :
       {Parameters{}, {number("num_nodes", 2)}, {number("batch_size", 8)}}) {
    made.start.baseline = baseline;
    EXPECT_THAT(efficiencies(made), ElementsAre(0.75, 1, 1, 0.5, -1, 1));
  }
}

TEST(Scaling, CountsNodesWithoutGpusAndIsInvertedWhereLowerIsBetter) {
  MadeUpRun made;
  made.start.metrics = {{"time", "s", true, false, Measures::job_time}};
  made.measured({number("gpus_per_node", 1), number("num_nodes", 1)}, {80});
  made.measured({number("gpus_per_node", 4), number("num_nodes", 1)}, {40});
  made.measured({number("gpus_per_node", 4), number("num_nodes", 2)}, {25});
  EXPECT_THAT(efficiencies(made), ElementsAre(1, 0.5, testing::DoubleEq(0.4)));
  made.start.cpu = true;
  EXPECT_THAT(efficiencies(made), ElementsAre(1, 1, testing::DoubleEq(0.8)));
  const results::Run run = made.run();
  EXPECT_EQ(summarize(run).best, 2);
}

TEST(Scaling, IsLabelledByWhichBatchStaysFixed) {
  for (const auto& [axis, label] :
       {std::pair("batch_size", "weak"), {"global_batch", "strong"}, {"model", ""}}) {
    MadeUpRun made;
    for (const int nodes : {1, 2})
      made.measured({number(axis, 64), number("num_nodes", nodes)}, {9});
    const results::Run run = made.run();
    EXPECT_EQ(summarize(run).points[1].scaling, label);
  }
}

TEST(Scaling, ReproducesThePublishedK80Table) {
  const auto logs = support::real_logs_folder();
  if (!logs) GTEST_SKIP() << "no real logs";
  std::ifstream table(*logs / "scaling.tsv");
  std::string model;
  std::getline(table, model);
  MadeUpRun made;
  std::vector<double> expected;
  int batch_size = 0;
  int gpus = 0;
  for (double rate = 0, share = 0; table >> model >> batch_size >> gpus >> rate >> share;) {
    made.measured({{"model", model},
                   number("batch_size", batch_size),
                   number("gpus_per_node", std::min(gpus, 8)),
                   number("num_nodes", (gpus + 7) / 8)},
                  {rate});
    expected.push_back(share);
  }
  ASSERT_EQ(expected.size(), 15);
  EXPECT_THAT(efficiencies(made), testing::Pointwise(testing::DoubleNear(5.1e-5), expected));
}

TEST(OldScriptFolder, OfRealLogsOn1To8GpusGivesTheirEfficiency) {
  const auto logs = support::real_logs_folder();
  if (!logs) GTEST_SKIP() << "no real logs";
  const support::TempFolder folder;
  create_directory(folder / "batch_size=256");
  for (const std::string gpus : {"1", "2", "4", "8"}) {
    create_symlink(absolute(*logs) / ("tf_cnn_benchmarks/lambda_a100_resnet50_" + gpus + "gpu.log"),
                   folder / ("batch_size=256/gpus=" + gpus + ".out"));
  }
  const results::Run run = read_stored_run(RunFolder(folder.path()));
  const Summary summary = summarize(run);
  const std::vector<double> totals{953.43, 1866.33, 3665.99, 7197.02};
  ASSERT_EQ(summary.points.size(), totals.size());
  for (std::size_t i = 0; i < totals.size(); ++i) {
    EXPECT_DOUBLE_EQ(summary.headline_of(summary.points[i])->efficiency->value,
                     totals[i] / totals[0] / (1U << i));
  }
}

TEST(OldScriptFolder, GivesTheHighestTotalAndNoNumberWithoutOne) {
  const support::TempFolder folder;
  folder.write("batch_size=128/gpus=1.out", "");
  folder.write("batch_size=32/gpus=2.out",
               "ssh a run --worker_hosts=a:50000,b:50000 --num_gpus=4\n\n--num_gpus=9\n" +
                   std::string(70000, 'x') + "\ntotal images/sec: 751.50\r\ntotal images/sec: 750");
  const results::Run run = read_stored_run(RunFolder(folder.path()));
  const Summary summary = summarize(run);
  EXPECT_EQ(summary.headline_of(summary.points.at(0))->sample.mean, 751.5);
  EXPECT_EQ(summary.points[0].size, 8);
  EXPECT_THAT(summary.trials[0].attempt->start.hosts, ElementsAre("a", "b"));
  EXPECT_EQ(summary.points.at(1).outcome, "no_metric");
}

TEST(OldScriptFolder, ReadAgainGivesTheHighestTotalHoweverItsPatternIsSpelled) {
  const support::TempFolder folder;
  folder.write("batch_size=32/gpus=2.out",
               "run\n\ntotal images/sec: 751.5\ntotal images/sec: 750\n");
  const auto result_by = [&](const std::vector<Metric>& metrics) {
    const auto rules = std::make_shared<const LogRules>(metrics, std::vector<Cause>());
    const results::Run run = reparse_stored_run(RunFolder(folder.path()), rules);
    return run.attempts().at(0).end->metrics.at(metrics.front().name);
  };
  std::vector<Metric> metrics = metrics_of_old_script();
  EXPECT_EQ(result_by(metrics), 751.5);
  metrics.front().formats.front().regex = R"(^total\s+images/sec: %{NUMBER})";
  EXPECT_EQ(result_by(metrics), 751.5);
  // Any other metric is read as it says.
  metrics = metrics_of_old_script();
  metrics.front().name = "last_total";
  EXPECT_EQ(result_by(metrics), 750);
}

TEST(Summarizing, CountsOnlyTheLastGridsLastAttemptsThatAreOk) {
  MadeUpRun made;
  made.measured(grid_point(8, 1), {100, 102, 1}).status = Status::no_metric;
  made.measured(grid_point(8, 2), {999});
  made.start.trials.pop_back();
  results::Run run = made.run();
  run.apply(AttemptStart{.trial_id = "t0", .number = 2});
  run.apply(AttemptEnd{.trial_id = "t0", .number = 2, .metrics = {{"throughput", 104}}});
  const Summary summary = summarize(run);
  ASSERT_EQ(summary.points.size(), 1);
  EXPECT_THAT(summary.headline_of(summary.points[0])->sample.values, ElementsAre(102, 104));
  EXPECT_EQ(summary.trials.back().attempts, 2);
  EXPECT_THAT(remarks_on(summary, summary.points[0]), ElementsAre("1 of 3 no_metric"));
  EXPECT_THAT(sweep_findings(summary, "").back(),
              HasSubstr("2 of 3 trials gave a result (1 no_metric)"));
}

TEST(Summarizing, KeepsValuesApartThatAreSpelledApart) {
  MadeUpRun made;
  made.measured({{"python", "3.1", true}, number("num_nodes", 1)}, {100});
  made.measured({{"python", "3.10", true}, number("num_nodes", 1)}, {900});
  const results::Run run = made.run();
  const Summary summary = summarize(run);
  EXPECT_EQ(summary.points.size(), 2);
  EXPECT_EQ(compare_runs(summary, summary, 0.03).points.size(), 2);
}

TEST(Scaling, ClaimsNoEfficiencyWithoutASmallerPointAndExpectsNoGrowthOfARatePerWorker) {
  MadeUpRun made;
  made.start.metrics[0].is_per_worker = true;
  made.measured(grid_point(64, 1), {100});
  made.measured(grid_point(64, 2), {90});
  made.measured(grid_point(32, 2), {100});
  const results::Run run = made.run();
  const Summary summary = summarize(run);
  EXPECT_DOUBLE_EQ(summary.headline_of(summary.points[1])->efficiency->value, 0.9);
  EXPECT_FALSE(summary.headline_of(summary.points[2])->efficiency);
}

TEST(Comparing, MatchesAcrossANewGpuAxisAndTellsOfFailedRepeats) {
  MadeUpRun before;
  before.measured({number("num_nodes", 1)}, {100});
  MadeUpRun after;
  const Parameters with_axis{number("gpus_per_node", 1), number("num_nodes", 1)};
  after.measured(with_axis, {100});
  after.failed(with_axis, Status::failed, "nan_loss");
  const results::Run old_run = before.run();
  const results::Run new_run = after.run();
  const Comparison comparison = compare_runs(summarize(old_run), summarize(new_run), 0.03);
  ASSERT_EQ(comparison.points.size(), 1);
  EXPECT_THAT(comparison.points[0].remarks,
              ElementsAre("more of its repeats fail now", "new: 1 of 2 nan_loss"));
}

TEST(Summarizing, GivesWorkPerJouleOnlyWhereEveryHostMeasuredPower) {
  MadeUpRun made;
  AttemptEnd& end = made.measured(grid_point(8, 2), {1000});
  const MetricInfo& headline = made.start.metrics[0];
  end.telemetry = {{"h1", {{"gpu_power_w", 300}, {"gpu_utilization", 90}, {"gpu_memory_mib", 5}}},
                   {"h2", {{"gpu_power_w", 200}, {"gpu_utilization", 70}, {"gpu_memory_mib", 7}}}};
  EXPECT_EQ(
      trial_telemetry(made.attempts[0], headline),
      (MetricValues{
          {"gpu_power_w", 500}, {"gpu_utilization", 80}, {"gpu_memory_mib", 7}, {"per_joule", 2}}));
  EXPECT_FALSE(trial_telemetry(made.attempts[0], {"throughput", "ms"}).contains("per_joule"));
  end.telemetry.pop_back();
  EXPECT_EQ(trial_telemetry(made.attempts[0], headline),
            (MetricValues{{"gpu_utilization", 90}, {"gpu_memory_mib", 5}}));
}

}  // namespace
}  // namespace results
