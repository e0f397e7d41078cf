#include <fmt/format.h>
#include <gmock/gmock.h>

#include <deque>

#include "results/metrics/measure/measure.h"
#include "results/metrics/steady/settled.h"
#include "sweep/cli/errors.h"
#include "sweep/experiment/metrics/metric_loader.h"

namespace sweep {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Key;

// The line, with {0} as the step, for each of these steps.
std::string step_lines(const std::string& line, int first = 1, int last = 60) {
  std::string log;
  for (int step = first; step <= last; ++step) log += fmt::format(fmt::runtime(line), step) + "\n";
  return log;
}

// A trial with one process on each node, of four GPUs each.
class WatchedTrial {
 public:
  WatchedTrial(const std::string& metrics, const std::vector<std::string>& logs, int ranks = 1)
      : rules_(std::make_shared<const results::LogRules>(
            load_metrics(parse_yaml(metrics, "metrics")), builtin_causes())),
        trial_{.num_nodes = static_cast<int>(logs.size()), .gpus_per_node = 4} {
    for (const std::string& log : logs) {
      scanners_
          .emplace_back(rules_, results::LogScanner::Source::live, results::StepWatch{0.01, ranks})
          .feed(log);
      processes_.push_back({.label = fmt::format("worker {}", processes_.size()),
                            .out = &scanners_.back(),
                            .ranks = ranks});
    }
  }

  results::Measurement estimate() const { return results::estimate(*rules_, processes_, trial_); }
  results::Measurement measure() const { return results::measure(*rules_, processes_, trial_); }
  double headline() const { return estimate().values.at(rules_->metrics()[0].name); }
  bool is_settled() const { return step_progress(*rules_, processes_[0]).is_settled; }

 private:
  std::shared_ptr<const results::LogRules> rules_;
  results::Trial trial_;
  std::deque<results::LogScanner> scanners_;
  std::vector<results::ProcessLogs> processes_;
};

std::string tf_cnn_steps(double rate) {
  return step_lines(fmt::format("{{0}}0\timages/sec: {:.1f} +/- 0.1 (jitter = 0.2)\t7.8", rate));
}

TEST(SteadyEstimate, AddsUpTheWorkersOfTfCnnBenchmarks) {
  const auto values =
      WatchedTrial("tf_cnn_benchmarks", {tf_cnn_steps(400), tf_cnn_steps(410)}).estimate().values;
  EXPECT_NEAR(values.at("throughput"), 810, 1e-6);
  EXPECT_NEAR(values.at("step_throughput"), 405, 1e-6);
}

TEST(SteadyEstimate, GivesNoTotalThatLacksAShare) {
  const auto problem = [](const std::vector<std::string>& logs, int ranks = 1) {
    return WatchedTrial("tf_cnn_benchmarks", logs, ranks).estimate().problem;
  };
  EXPECT_THAT(problem({tf_cnn_steps(400), ""}), HasSubstr("only 1 of 2 processes"));
  EXPECT_THAT(problem({tf_cnn_steps(400), "1\timages/sec: 400.0\n"}),
              HasSubstr("worker 1 printed too few"));
  EXPECT_THAT(problem({step_lines("{0}\timages/sec: 400.0\n{0}\timages/sec: 400.0")}),
              HasSubstr("several ranks"));
  EXPECT_THAT(problem({tf_cnn_steps(400)}, 4), HasSubstr("several ranks"));
}

TEST(SteadyEstimate, LeavesATrialThatHasPrintedItsResultToFinish) {
  EXPECT_TRUE(WatchedTrial("tf_cnn_benchmarks", {tf_cnn_steps(400)}).is_settled());
  EXPECT_FALSE(WatchedTrial("tf_cnn_benchmarks", {tf_cnn_steps(400) + "total images/sec: 399\n"})
                   .is_settled());
}

TEST(SteadyEstimate, MultipliesARatePerGpu) {
  const std::string log = step_lines("Iter #{0}: 350.0 img/sec per GPU");
  const auto values = WatchedTrial("horovod", {log, ""}, 4).estimate().values;
  EXPECT_NEAR(values.at("throughput"), 2800, 1e-6);
  EXPECT_NEAR(values.at("throughput_per_gpu"), 350, 1e-6);
  EXPECT_THAT(WatchedTrial("horovod", {log}, 2).estimate().problem,
              HasSubstr("2 ranks for 4 GPUs"));
}

TEST(SteadyEstimate, IsWhatAWholeRunOfTheSameStepsReports) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"mxnet", "Epoch[0] Batch [{0}] Speed: 540.5 samples/sec"},
      {"keras", "TimeHistory: 39.1 seconds, 327.08 examples/second between steps {0} and {0}"},
      {"torchtitan", "step: {0}  loss: 3.4  tps: 6,785  mfu: 39.73%"},
      {"paddle", "iter {0}, ips: 393.6 images/sec"},
      {"deepspeed", "global_step={0}0, RunningAvgSamplesPerSec=217.59, CurrSamplesPerSec=217.59"},
      {"timm", "Train: 0 [ {0}/900]  Time: 0.3s, 367.64/s  (0.3s, 367.64/s)"},
      {"megatron",
       "iteration {0}/ 90 | elapsed time per iteration (ms): 750.5 | global batch size: 64 |"},
      {"{name: ms, regex: 'took (\\S+)', better: lower, across: max}", "took 12.5"},
      {"{name: rate, regex: 'rate=(\\S+)', over_time: median, across: sum}", "rate=32"}};
  for (const auto& [metrics, line] : cases) {
    const WatchedTrial trial(metrics, {step_lines(line), step_lines(line)});
    const auto estimated = trial.estimate().values;
    const auto measured = trial.measure().values;
    ASSERT_EQ(estimated.size(), measured.size()) << metrics;
    ASSERT_FALSE(measured.empty()) << metrics;
    for (const auto& [name, value] : measured)
      EXPECT_NEAR(estimated.at(name) / value, 1, 1e-9) << metrics << " " << name;
  }
}

TEST(SteadyEstimate, LeavesOutWhatOnlyAWholeRunTells) {
  const WatchedTrial trial(R"(
- {name: rate, regex: 'rate=(\S+)'}
- {name: loss, regex: 'loss=(\S+)', over_time: mean}
- {name: peak, regex: 'rate=(\S+)', over_time: max, per: job}
- {name: grows, regex: 'step=(\S+)', per: job}
- {name: first, regex: 'step=(\S+)', over_time: first}
- {name: per_gpu, from: rate / total_gpus}
- {name: per_loss, from: rate / loss})",
                           {step_lines("step={0} rate=100 loss=7")});
  EXPECT_THAT(trial.estimate().values, ElementsAre(Key("first"), Key("per_gpu"), Key("rate")));
  EXPECT_THAT(trial.estimate().warnings, ElementsAre());
}

TEST(SteadyEstimate, SaysWhyAHeadlineCannotBeEstimated) {
  const auto problem = [](const std::string& metrics) {
    return WatchedTrial(metrics, {step_lines("step=100 total=100")}).estimate().problem;
  };
  const std::string total = "[{name: total, regex: 'total=(\\S+)', estimate_from: step, ";
  const std::string step = "}, {name: step, regex: 'step=(\\S+)', ";
  EXPECT_THAT(problem("nccl_tests"), HasSubstr("the highest of a whole run"));
  EXPECT_THAT(problem("hf_trainer"), HasSubstr("no line gives throughput"));
  EXPECT_THAT(problem("{name: gpus, from: total_gpus}"), HasSubstr("rests on no value"));
  EXPECT_THAT(problem(total + "unit: images/s" + step + "unit: steps/s}]"), HasSubstr("same unit"));
  EXPECT_THAT(problem(total + "per: gpu" + step + "per: job}]"), HasSubstr("same `per`"));
  EXPECT_THAT(problem(total + "per: job" + step + "over_time: max}]"), HasSubstr("no average"));
  EXPECT_THROW(problem("{name: a, regex: '(.)', estimate_from: b}"), UsageError);
}

TEST(SteadyEstimate, AnExpressionMagnifiesTheErrorOfItsInputs) {
  std::string log;
  for (int step = 0; step < 60; ++step) log += fmt::format("rate={}\n", 1000 + step * step % 7);
  const std::string rate = "{name: rate, regex: 'rate=(\\S+)'}";
  const double plain = WatchedTrial(rate, {log}).estimate().error;
  ASSERT_GT(plain, 0);
  const auto gain =
      WatchedTrial("[{name: gain, from: rate - 902}, " + rate + "]", {log}).estimate();
  EXPECT_NEAR(gain.error / plain, 10, 0.2);
}

TEST(SteadyEstimate, WarnsWhereAWholeRunWouldCountACostlyWarmUp) {
  const WatchedTrial trial(
      "mxnet", {step_lines("Speed: 85 samples/s", 1, 40) + step_lines("Speed: 100 samples/s")});
  EXPECT_NEAR(trial.headline(), 100, 1e-6);
  EXPECT_THAT(trial.estimate().warnings, ElementsAre(HasSubstr("with the warm-up")));
}

TEST(SteadyEstimate, AgreesWithAWholeRunThatLeavesOutItsWarmUp) {
  const WatchedTrial trial(
      "mxnet", {step_lines("Speed: 50 samples/s", 1, 20) + step_lines("Speed: 100 samples/s")});
  EXPECT_NEAR(trial.headline(), 100, 1e-6);
  EXPECT_NEAR(trial.measure().values.at("throughput"), 100, 1e-6);
  EXPECT_THAT(trial.estimate().warnings, testing::IsEmpty());
}

TEST(SteadyEstimate, WarnsWhereTheRateMovedOnAfterSettling) {
  const WatchedTrial trial(
      "mxnet", {step_lines("Speed: 100 samples/s") + step_lines("Speed: 50 samples/s", 1, 20)});
  EXPECT_THAT(trial.estimate().warnings, ElementsAre(HasSubstr("but then moved")));
}

TEST(Ranks, AreReadFromTheCommand) {
  const std::vector<std::pair<std::string, int>> cases = {
      {"torchrun --nnodes=2 --nproc_per_node=8 train.py", 8},
      {"python -m torch.distributed.run --nproc-per-node '4' train.py", 4},
      {"exec mpirun -np 16 -H a:8,b:8 train -n 3", 16},
      {"mpiexec --bind-to none \\\n  -n 2 train", 2},
      {"torchrun --nproc_per_node=gpu train.py", 1},
      {"mpirun train | head -n 5", 1},
      {"train -np 4", 1}};
  for (const auto& [command, ranks] : cases)
    EXPECT_EQ(results::ranks_started_by(command), ranks) << command;
}

TEST(Ranks, ThatShareALogOnOneNodeGiveNoSum) {
  const std::string log = step_lines("Speed: 100 samples/s");
  EXPECT_THAT(WatchedTrial("mxnet", {log}, 4).measure().problem,
              HasSubstr("4 ranks print into one log"));
  EXPECT_THAT(WatchedTrial("{name: a, regex: 'Speed: (\\S+)', across: sum}", {log, log}, 4)
                  .measure()
                  .warnings,
              ElementsAre(HasSubstr("4 ranks print into one log")));
}

}  // namespace
}  // namespace sweep
