// Users' own metrics against the rest of their logs.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <random>

#include "tests/results/own_metrics.h"

namespace results {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Metric step_time_metric(OverTime over_time) {
  return {.name = "t",
          .unit = "ms",
          .lower_is_better = true,
          .formats = {{.regex = "took %{NUMBER}", .per = Per::job}},
          .over_time = over_time};
}

Measurement measure_steps(const Metric& metric, const std::vector<double>& steps) {
  std::string log;
  for (const double step : steps) log += fmt::format("took {}\n", step);
  return measure_with({metric}, {{log}});
}

Measurement measure_line(const std::string& regex, const std::string& log,
                         const std::string& unit = "") {
  return measure_with({{.name = "r", .unit = unit, .formats = {{regex}}}}, {{log}});
}

TEST(Evidence, AMeanLeavesOutAWarmUpThatWouldDecideIt) {
  const auto times =
      measure_steps(step_time_metric(OverTime::mean), {9000, 9000, 2000, 810, 790, 800, 800});
  EXPECT_EQ(times.values.at("t"), 800);
  EXPECT_THAT(times.warnings, IsEmpty());
  EXPECT_THAT(times.notes, ElementsAre(HasSubstr("leaves out 3 slow first steps")));

  Metric rate = step_time_metric(OverTime::harmonic);
  rate.unit = "images/s";
  rate.lower_is_better = false;
  EXPECT_DOUBLE_EQ(measure_steps(rate, {5, 100, 100, 100}).values.at("t"), 100);
}

TEST(Evidence, TheFirstValuesOfALossAreNoWarmUp) {
  Metric loss = step_time_metric(OverTime::mean);
  loss.unit = "";
  loss.name = "loss";
  const auto measured = measure_steps(loss, {9, 1, 1, 1});
  EXPECT_EQ(measured.values.at("loss"), 3);
  EXPECT_THAT(measured.warnings, IsEmpty());
}

TEST(Evidence, AnOddStepThatDecidesTheValueIsADoubt) {
  EXPECT_THAT(measure_steps(step_time_metric(OverTime::mean), {100, 101, 99, 900, 100, 100}).doubts,
              ElementsAre(HasSubstr("1 odd step of 6")));
  EXPECT_THAT(measure_steps(step_time_metric(OverTime::mean), {900, 100}).doubts,
              ElementsAre(HasSubstr("just 2 steps")));
  EXPECT_THAT(measure_steps(step_time_metric(OverTime::last), {100, 101, 99, 100, 125}).doubts,
              ElementsAre(HasSubstr("far from the median of its steps, 100")));
  EXPECT_THAT(measure_steps(step_time_metric(OverTime::median), {100, 101, 99, 900, 100}).doubts,
              IsEmpty());
  EXPECT_THAT(measure_steps(step_time_metric(OverTime::last), {900, 900, 900, 100, 100}).doubts,
              IsEmpty());
}

TEST(Evidence, ASingleStepFarFromAllOthersIsADoubt) {
  std::vector<double> steps(18, 1000);
  steps.insert(steps.end(), {100, 100});
  for (const OverTime over_time : {OverTime::last, OverTime::min})
    EXPECT_THAT(measure_steps(step_time_metric(over_time), steps).doubts,
                ElementsAre(HasSubstr("far from the median")));
  EXPECT_THAT(measure_steps(step_time_metric(OverTime::max), {1, 2, 4, 8, 16, 32, 64}).doubts,
              IsEmpty());
}

TEST(Evidence, OrdinaryNoiseDrawsNoDoubtAndNoCorrection) {
  std::mt19937 random(1);
  std::lognormal_distribution<double> step(5, 0.02);
  for (int round = 0; round < 200; ++round) {
    std::vector<double> steps(2 + round % 40);
    for (double& value : steps) value = step(random);
    const auto measured =
        measure_steps(step_time_metric(round % 2 == 0 ? OverTime::mean : OverTime::last), steps);
    EXPECT_THAT(measured.warnings, IsEmpty()) << round;
    EXPECT_THAT(measured.notes, IsEmpty()) << round;
  }
}

TEST(Evidence, ASummaryIsHeldAgainstItsSteps) {
  const std::vector<Metric> metrics = {{.name = "total",
                                        .unit = "images/s",
                                        .formats = {{.regex = "total %{NUMBER}", .per = Per::job}},
                                        .estimate_from = "step"},
                                       {.name = "step",
                                        .unit = "images/s",
                                        .formats = {{.regex = "step %{NUMBER}", .per = Per::gpu}},
                                        .is_step_rate = true}};
  const auto with_total = [&](int total) {
    return measure_with(
        metrics,
        {{fmt::format("step 99\nstep 100\nstep 100\nstep 101\nstep 100\ntotal {}", total)}}, 4);
  };
  EXPECT_THAT(with_total(390).warnings, IsEmpty());
  EXPECT_THAT(with_total(250).doubts, ElementsAre(HasSubstr("median of its steps, 400")));
  EXPECT_THAT(with_total(1600).problem, HasSubstr("4 times what its own steps show"));
}

TEST(Evidence, StepsThatAreStillSkippedAtTheEndAreADoubt) {
  const std::string skip = "Gradient overflow.  Skipping step, loss scaler 0\n";
  std::string always;
  std::string at_first = skip + skip + skip + skip;
  for (int step = 0; step < 4; ++step) always += skip + "took 100\n";
  for (int step = 0; step < 4; ++step) at_first += "took 100 " + std::string(40, '.') + "\n";
  EXPECT_THAT(measure_with({step_time_metric(OverTime::mean)}, {{always}}).doubts,
              ElementsAre(HasSubstr("skipped")));
  EXPECT_THAT(measure_with({step_time_metric(OverTime::mean)}, {{at_first}}).doubts, IsEmpty());
}

TEST(Evidence, AnotherWorldSizeThanWasStartedIsADoubt) {
  const auto doubts_with = [](const std::string& line) {
    const MadeUpProcess node{line + "\ntook 5", "", "torchrun --nproc_per_node=4 a.py"};
    return measure_with({step_time_metric(OverTime::last)}, {node, node}, 4).doubts;
  };
  EXPECT_THAT(doubts_with("rank 0, world_size=4"), ElementsAre(HasSubstr("may not have joined")));
  EXPECT_THAT(doubts_with("World size: 1"), ElementsAre(HasSubstr("world size of 1")));
  for (const char* line : {"world size: 8", "world_size=1\nWORLD_SIZE=8", "Namespace(world_size=1)",
                           "data parallel world size: 2", "local_world_size=4"})
    EXPECT_THAT(doubts_with(line), IsEmpty()) << line;
}

TEST(Evidence, WorkersThatEachPrintAnotherResultForTheJobAreADoubt) {
  EXPECT_THAT(measure_with({step_time_metric(OverTime::last)}, {{"took 100"}, {"took 130"}}).doubts,
              ElementsAre(HasSubstr("workers disagree")));
}

TEST(Evidence, AMetricThatWasAskedForAndNeverPrintedIsNamed) {
  std::vector<Metric> metrics = {step_time_metric(OverTime::last),
                                 {.name = "p99", .formats = {{"p99=%{NUMBER}"}}},
                                 {.name = "twice", .from = "2 * p99"}};
  const auto measured = measure_with(metrics, {{"took 5"}});
  EXPECT_THAT(measured.warnings, ElementsAre(HasSubstr("no p99: no line matches"),
                                             HasSubstr("no twice: it needs p99")));
  EXPECT_THAT(measured.doubts, IsEmpty());
  metrics[1].is_optional = metrics[2].is_optional = true;
  EXPECT_THAT(measure_with(metrics, {{"took 5"}}).warnings, IsEmpty());
}

TEST(Numbers, AreReadWhole) {
  const std::vector<std::tuple<std::string, std::string, double>> cases = {
      {"r: %{NUMBER}", "r: 1.5K | x", 1500},
      {"r: %{NUMBER} tokens", "r: 2.5M tokens", 2.5e6},
      {"r: %{NUMBER}", "r: 1.5Ktok/s", 1500},
      {"r: %{NUMBER}", "r: 1.5 k samples/s", 1500},
      {"r: %{NUMBER}", "r: 1.5 MB/s", 1.5},
      {"r: %{NUMBER}", "r: 1.e3", 1000},
      {"r: %{NUMBER}K", "r: 1.5K", 1.5},
      {"r: %{NUMBER}", "r: 12GB/s", 12},
      {"r: %{NUMBER}", "r: 1,234.5, loss 3", 1234.5},
      {"r: %{NUMBER}", "r: 0.5,3", 0.5},
      {"r: %{NUMBER}", "r: 12 34", 12},
      {"r: %{NUMBER}", "r: 750.", 750},
      {"r,%{NUMBER}", "r,1050,75,3", 1050},
      {R"(r: %{NUMBER} \d+)", "r: 1 234", 1},
      {".*%{NUMBER} img/s", "got 1234.5 img/s", 1234.5},
      {"%{NUMBER} img/s", "step 10 345.5 img/s", 345.5},
      {"%{NUMBER} img/s", "12:00:01 345.5 img/s", 345.5},
      {R"((?:a|b)[(]\((?P<unit>x)? %{NUMBER})", "a(( 1.5k", 1500}};
  for (const auto& [regex, log, value] : cases)
    EXPECT_EQ(measure_line(regex, log).values, (MetricValues{{"r", value}})) << regex << log;
  EXPECT_EQ(measure_line("r: %{NUMBER}", "r: 1200M", "MiB").values.at("r"), 1200);
}

TEST(Numbers, AreRefusedWhereOnlyAPieceCouldBeRead) {
  for (const char* regex :
       {"r: %{NUMBER}", "r: %{NUMBER} img/s", "%{NUMBER} img/s", R"(r:\s*%{NUMBER}.*img)"}) {
    for (const char* number :
         {"1050,75", "1 234.5", "1\u202f234", "1.234,5", "1'234", "12 345 678"}) {
      // The earlier value must not stand in for it.
      const auto measured = measure_line(regex, fmt::format("r: 950 img/s\nr: {} img/s", number));
      EXPECT_THAT(measured.values, IsEmpty()) << regex << number;
      EXPECT_THAT(measured.problem, HasSubstr(number)) << regex;
    }
  }
  for (const char* number : {"1.234.567", "12,345,67", "1.5Ki", "1:23", "1m23s"})
    EXPECT_THAT(measure_line("r: %{NUMBER}", fmt::format("r: {}", number)).problem,
                HasSubstr(number));
  EXPECT_THAT(measure_line("r: %{NUMBER}", "r: 1200M", "GB").problem, HasSubstr("1200M"));
}

TEST(Numbers, ARateOfZeroIsNoResult) {
  EXPECT_THAT(measure_line("r: %{NUMBER}", "r: 0.00").problem, HasSubstr("no result"));
  const Metric errors{.name = "errors", .formats = {{"e=%{NUMBER}"}}};
  EXPECT_EQ(measure_with({errors}, {{"e=0"}}).values.at("errors"), 0);
}

TEST(Numbers, KeepTheirMeaningWhereTheUnitChanges) {
  const std::string regex = R"(%{NUMBER} ?(?P<unit>[a-zA-Z/]+))";
  EXPECT_EQ(measure_line(regex, "5.00s/it", "it/s").values.at("r"), 0.2);
  EXPECT_EQ(measure_line(regex, "2.0it/s\n4.00s/it").values.at("r"), 0.25);
  EXPECT_EQ(measure_line(regex, "900it/s\n1.5kit/s", "it/s").values.at("r"), 1500);
  EXPECT_EQ(measure_line(regex, "900 ms\n1.5 s", "ms").values.at("r"), 1500);
  EXPECT_EQ(measure_line(regex, "80 Gb/s", "GB/s").values.at("r"), 10);
  EXPECT_THAT(measure_line(regex, "5 GB", "it/s").problem, HasSubstr("in GB, not it/s"));
}

}  // namespace
}  // namespace results
