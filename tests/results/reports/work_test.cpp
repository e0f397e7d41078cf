// Efficiency, the best point and the label come from the work done per second.
#include "results/analysis/work.h"

#include <gmock/gmock.h>

#include "results/analysis/host_effects.h"
#include "results/meaning/metric_meaning.h"
#include "results/units.h"
#include "results/views/views.h"
#include "tests/results/reports/made_up_run.h"

namespace results {
namespace {

using support::grid_point;
using support::MadeUpRun;
using support::number;
using testing::ElementsAre;
using testing::HasSubstr;

class WorkPerSecond : public testing::Test {
 protected:
  const Summary& summary() {
    run_ = made.run();
    return summary_ = summarize(run_);
  }

  // Of the last point, or -1.
  double efficiency() {
    const Summary& all = summary();
    return all.headline_of(all.points.back())->efficiency.value_or(Ratio{-1}).value;
  }

  MadeUpRun made;

 private:
  results::Run run_;
  Summary summary_;
};

TEST(Units, OfTimeAreToldFromRates) {
  for (const char* unit : {"s", "ms", "µs", "Seconds", "min", "h", "s/it", "ms per step"}) {
    EXPECT_TRUE(is_unit_of_time(unit)) << unit;
  }
  for (const char* unit : {"", "it/s", "samples", "steps/s", "s/s", "MB", "m"}) {
    EXPECT_FALSE(is_unit_of_time(unit)) << unit;
  }
}

TEST(Measures, FollowFromUnitAndName) {
  using enum Measures;
  const std::vector<std::pair<MetricInfo, Measures>> cases{
      {{"r"}, job_rate},
      {{"batch_rate", "images/s"}, job_rate},
      {{"rating", "GFLOP/s"}, job_rate},
      {{"per_gpu", "tokens/s/GPU"}, gpu_rate},
      {{"rate", "images/s", false, true}, gpu_rate},
      {{"mfu", "%"}, gpu_rate},
      {{"rate", "it/s"}, step_time},
      {{"steps_per_second"}, step_time},
      {{"stepTime", "", true}, step_time},
      {{"t", "s/it", true}, step_time},
      {{"time", "ms", true}, step_time},
      {{"time", "s", true}, unstated},
      {{"time_to_train", "s", true}, job_time},
      {{"p99", "ms", true}, other},
      {{"loss", "", true}, other},
      {{"accuracy"}, other},
      {{"mean_global_batch", "samples"}, other},
      {{"loss", "", true, false, job_time}, job_time}};
  for (const auto& [metric, measures] : cases) {
    EXPECT_EQ(measures_of(metric), measures) << metric.name << " in " << metric.unit;
  }
}

TEST_F(WorkPerSecond, OfAStepComesFromItsBatch) {
  made.start.metrics = {{"step_time", "ms", true}};
  made.measured(grid_point(8, 1), {100});
  made.measured(grid_point(8, 4), {125});
  EXPECT_DOUBLE_EQ(efficiency(), 0.8);
  EXPECT_EQ(summary().best, 1);
  EXPECT_EQ(summary().points[1].scaling, "weak");
  EXPECT_EQ(hint_at_slow_hosts(summary()), std::nullopt);

  made.start.metrics = {{"step_time", "it/s"}};
  EXPECT_DOUBLE_EQ(efficiency(), 1.25);
}

TEST_F(WorkPerSecond, CountsTheAccumulatedBatches) {
  for (const char* batch : {"batch_size", "micro_batch_size", "mbs"}) {
    for (const char* steps : {"gradient_accumulation_steps", "grad_accum", "gas"}) {
      made = {};
      made.start.metrics = {{"step_time", "ms", true}};
      made.measured({number(batch, 8), number(steps, 1), number("num_nodes", 1)}, {100});
      made.measured({number(batch, 8), number(steps, 4), number("num_nodes", 1)}, {250});
      EXPECT_EQ(summary().best, 1) << batch << " " << steps;
    }
  }
}

TEST_F(WorkPerSecond, FollowsDerivedAccumulationAndModelParallelism) {
  made.start.metrics = {{"step_time", "ms", true}};
  made.measured(grid_point(8, 1), {100});
  made.measured(grid_point(8, 2), {50});
  const auto derive = [&](const char* name, int smaller, int larger) {
    made.start.trials[0].derived = {number(name, smaller)};
    made.start.trials[1].derived = {number(name, larger)};
  };
  derive("grad_accum", 8, 4);
  EXPECT_DOUBLE_EQ(efficiency(), 1);
  for (const char* name : {"tp", "pp", "cp", "sp", "tensor_model_parallel_size"}) {
    derive(name, 1, 2);
    EXPECT_DOUBLE_EQ(efficiency(), 1) << name;
    EXPECT_EQ(summary().points[1].scaling, "strong") << name;
  }
  derive("tp", 1, 4);
  EXPECT_EQ(efficiency(), -1);
}

TEST_F(WorkPerSecond, NamesNoBestAmongStepsOfUnknownAndDifferentWork) {
  made.start.metrics = {{"step_time", "ms", true}};
  made.measured({number("bsz", 8), number("num_nodes", 1)}, {100});
  made.measured({number("bsz", 32), number("num_nodes", 1)}, {200});
  EXPECT_EQ(summary().best, std::nullopt);
  EXPECT_THAT(view_of(summary())->findings().front(), HasSubstr("changes with bsz"));
}

TEST_F(WorkPerSecond, TiesNoPointThatAnotherClearlyBeats) {
  made.measured(grid_point(1, 1), {500, 501, 502});
  made.measured(grid_point(2, 1), {1000, 1001, 1002});
  made.measured(grid_point(3, 1), {3000, 100, 100});
  EXPECT_THAT(summary().points, ElementsAre(testing::Field(&Point::is_tied, false),
                                            testing::Field(&Point::is_tied, true),
                                            testing::Field(&Point::is_tied, true)));
}

TEST_F(WorkPerSecond, FollowsTheLoggedBatchAgainstAParametersName) {
  made.start.metrics = {{"step_time", "ms", true}, {"global_batch_size"}};
  made.measured(grid_point(8, 1), {100}).metrics["global_batch_size"] = 64;
  made.measured(grid_point(8, 4), {50}).metrics["global_batch_size"] = 64;
  EXPECT_DOUBLE_EQ(efficiency(), 0.5);
  EXPECT_EQ(summary().points[1].scaling, "strong");
}

TEST_F(WorkPerSecond, FollowsARateBesideTheTime) {
  made.start.metrics = {{"step_time", "ms", true}, {"throughput", "samples/s"}};
  made.measured(grid_point(8, 1), {100}).metrics["throughput"] = 80;
  made.measured(grid_point(8, 4), {50}).metrics["throughput"] = 160;
  EXPECT_DOUBLE_EQ(efficiency(), 0.5);
  EXPECT_EQ(summary().points[1].scaling, "strong");
}

TEST_F(WorkPerSecond, DoesNotRankATimeOfUnknownMeaningByARateBesideIt) {
  made.start.metrics = {{"load_time", "s", true}, {"throughput", "samples/s"}};
  made.measured(grid_point(8, 1), {10}).metrics["throughput"] = 80;
  made.measured(grid_point(8, 2), {30}).metrics["throughput"] = 120;
  EXPECT_EQ(summary().best, 0);
  EXPECT_THAT(view_of(summary())->findings().front(), HasSubstr("The best load_time was 10.00 s"));
  EXPECT_DOUBLE_EQ(efficiency(), 0.75);

  made.start.metrics[0].measures = Measures::step_time;
  EXPECT_EQ(summary().best, 1);
}

TEST_F(WorkPerSecond, GivesAnEfficiencyOnlyWhereOneAxisSetsTheDerivedNodes) {
  made.start.experiment = "derive: {num_nodes: tp * pp}";
  const auto add = [&](int tp, int pp, double value) {
    made.measured({number("tp", tp), number("pp", pp), number("num_nodes", tp * pp)}, {value});
  };
  add(1, 1, 100);
  add(1, 2, 180);
  EXPECT_DOUBLE_EQ(efficiency(), 0.9);
  // The last point may as well have grown along tp as along pp.
  add(2, 1, 150);
  add(2, 2, 240);
  EXPECT_EQ(efficiency(), -1);
  made.start.baseline = {number("pp", 1)};
  const Point& last = summary().points.back();
  EXPECT_DOUBLE_EQ(last.metrics.at("throughput").speedup.value().value, 1.6);
}

TEST_F(WorkPerSecond, IsUnknownForABareTimeAndForALatency) {
  made.start.metrics = {{"x", "s", true}};
  made.measured(grid_point(8, 1), {100});
  made.measured(grid_point(8, 2), {50});
  for (const char* name : {"train_time", "latency"}) {
    made.start.metrics[0].name = name;
    for (Attempt& attempt : made.attempts) {
      attempt.end->metrics[name] = attempt.end->metrics.at("x");
    }
    EXPECT_EQ(efficiency(), -1);
    EXPECT_EQ(summary().best, 1);
    EXPECT_EQ(summary().points[1].metrics.at(name).speedup->value, 2);
    EXPECT_THAT(view_of(summary())->notes().lines,
                ElementsAre(HasSubstr("no efficiency is given, since")));
  }
}

TEST_F(WorkPerSecond, OfAnyTimeIsKnownUnderOneGlobalBatch) {
  made.start.metrics = {{"train_time", "s", true}};
  made.measured({number("global_batch", 64), number("num_nodes", 1)}, {90});
  made.measured({number("global_batch", 64), number("num_nodes", 2)}, {50});
  EXPECT_DOUBLE_EQ(efficiency(), 0.9);
}

TEST_F(WorkPerSecond, IsMeasuredFromTheSmallestSizeThatRan) {
  made.failed(grid_point(8, 1), Status::failed, "gpu_oom");
  made.measured(grid_point(8, 2), {200});
  made.measured(grid_point(8, 4), {360});
  EXPECT_DOUBLE_EQ(efficiency(), 0.9);
  EXPECT_THAT(view_of(summary())->notes().lines,
              ElementsAre("batch_size=8 num_nodes=1 has no result (gpu_oom), so its curve is "
                          "measured from 2 GPUs"));
}

TEST_F(WorkPerSecond, TiesOnlyThePointsWithinTheNoiseOfTheBest) {
  made.measured(grid_point(1, 1), {981, 1001, 1021});
  made.measured(grid_point(2, 1), {983, 1003, 1023});
  made.measured(grid_point(3, 1), {880, 900, 920});
  EXPECT_THAT(summary().points, ElementsAre(testing::Field(&Point::is_tied, true),
                                            testing::Field(&Point::is_tied, true),
                                            testing::Field(&Point::is_tied, false)));
  EXPECT_THAT(view_of(summary())->findings(), testing::Contains(HasSubstr("2 points are tied")));
  made.measured(grid_point(4, 1), {1180, 1200, 1220});
  EXPECT_EQ(std::ranges::count(summary().points, true, &Point::is_tied), 0);
}

TEST_F(WorkPerSecond, IsDrawnAsALineForEachNodeCountWhereGpusAreCrossedWithThem) {
  const auto add = [&](int gpus, int nodes) {
    made.measured({number("gpus_per_node", gpus), number("num_nodes", nodes)}, {10});
  };
  for (const int gpus : {1, 2, 4}) add(gpus, 1);
  add(4, 2);
  EXPECT_EQ(series_of(summary()).size(), 1);
  for (const int gpus : {1, 2}) add(gpus, 2);
  const auto series = series_of(summary());
  ASSERT_EQ(series.size(), 2);
  EXPECT_THAT(series[1].parameters, ElementsAre(number("num_nodes", 2)));
  EXPECT_EQ(series[1].points.size(), 3);
}

}  // namespace
}  // namespace results
