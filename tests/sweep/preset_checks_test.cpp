// What the presets know of their programs' wrong numbers.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/results/own_metrics.h"
#include "tests/sweep/preset_logs.h"

namespace sweep {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

results::Measurement measure_preset(const std::string& preset,
                                    const std::vector<results::MadeUpProcess>& processes,
                                    int gpus_per_node = 1) {
  return results::measure_processes(preset_rules(preset), processes, gpus_per_node);
}

// A headline that is right needs no warning.
void expect_headline(const std::string& preset, const results::MadeUpProcess& process, double value,
                     double tolerance = 1e-9) {
  const auto measured = measure_preset(preset, {process});
  ASSERT_EQ(measured.problem, "") << process.out;
  EXPECT_NEAR(measured.values.at(preset_rules(preset)->metrics()[0].name) / value, 1, tolerance)
      << process.out << process.err;
  EXPECT_THAT(measured.warnings, IsEmpty()) << process.out;
}

std::string megatron_line(const std::string& stamp, int step, double time, int skipped = 0) {
  return fmt::format(
      " {} iteration {:8}/ 100 | elapsed time per iteration (ms): {:.1f} | global batch size: 64 | "
      "number of skipped iterations: {:3} |\n",
      stamp, step, time, skipped);
}

std::string trainer_summary(double seconds, double steps_per_second, double epoch = 1) {
  return fmt::format(
      "{{'train_runtime': {}, 'train_samples_per_second': {}, 'train_steps_per_second': {}, "
      "'train_loss': 0.1, 'epoch': {}}}\n",
      seconds, 32 * steps_per_second, steps_per_second, epoch);
}

std::string trainer_bar(int step, int total, const std::string& elapsed) {
  return fmt::format("\r {}%|##  | {}/{} [{}<00:09,  2.00it/s]", 100 * step / total, step, total,
                     elapsed);
}

TEST(PresetChecks, MegatronsSecondLineCountsOnlyWhereItDoesNotHoldTheFirstAgain) {
  const auto log = [](const std::string& stamp) {
    return megatron_line(stamp, 1, 1000) + megatron_line(stamp, 10, 550) +
           megatron_line(stamp, 20, 500);
  };
  expect_headline("megatron", {log("[2026-09-01 09:00:01.000000]")}, 500);
  expect_headline("megatron", {log("[2025-09-01 09:00:01]")}, 525);
}

TEST(PresetChecks, MegatronsSkippedIterationsAreNoWork) {
  const auto with_skips = [](int first, int second, int third) {
    return measure_preset("megatron",
                          {{megatron_line("", 10, 600, first) + megatron_line("", 20, 600, second) +
                            megatron_line("", 30, 600, third)}});
  };
  EXPECT_THAT(with_skips(10, 10, 10).problem, HasSubstr("made no step"));
  EXPECT_THAT(with_skips(10, 10, 10).values, IsEmpty());
  EXPECT_THAT(with_skips(10, 8, 0).doubts, ElementsAre(HasSubstr("skipped")));
  EXPECT_THAT(with_skips(10, 1, 1).warnings, IsEmpty());
}

TEST(PresetChecks, TimmsShortLastUpdateDoesNotShrinkItsAverage) {
  const std::string first =
      "Train: 0 [   0/313 (  0%)]  Loss: 6.9 (6.9)  Time: 1.000s, 1024.00/s  (1.000s, 1024.00/s)\n";
  expect_headline(
      "timm",
      {first +
       "Train: 0 [ 312/313 (100%)]  Loss: 6.9 (6.9)  Time: 0.250s, 1024.00/s  (0.998s,  256.61/s)"},
      1024, 0.01);
  expect_headline(
      "timm",
      {first +
       "Train: 0 [ 312/313 (100%)]  Loss: 6.9 (6.9)  Time: 1.000s, 1024.00/s  (1.024s, 1000.00/s)"},
      1000);
}

TEST(PresetChecks, TorchtitansRateIsThatOfAllItsSteps) {
  std::string log = "step:  1  loss: 7.0  tps: 1,200\n";
  for (int step = 10; step < 100; step += 10)
    log += fmt::format("step: {}  loss: 7.0  tps: 8,000\n", step);
  expect_headline("torchtitan", {log + "step: 100  loss: 7.0  tps: 6,400"}, 7805, 0.001);
}

TEST(PresetChecks, TrainersRateCountsOnlyTheStepsThatRan) {
  const std::string planned =
      "  Num examples = 3,200\n  Total train batch size (w. parallel) = 32\n  Total optimization "
      "steps = 1,000\n";
  const std::string resumed = planned + "  Continuing training from global step 900\n";
  const std::string evaluation = trainer_bar(50, 50, "00:03");
  const std::string jump = trainer_bar(0, 1000, "00:00") + trainer_bar(901, 1000, "00:01") +
                           trainer_bar(1000, 1000, "01:40");
  const std::string stop =
      trainer_bar(1, 1000, "00:01") + trainer_bar(200, 1000, "01:40") + evaluation;
  expect_headline("hf_trainer", {trainer_summary(100, 10), resumed}, 32);
  expect_headline("hf_trainer", {trainer_summary(100, 10), jump + evaluation}, 32);
  expect_headline("hf_trainer", {trainer_summary(100, 10), stop}, 64);
  expect_headline("hf_trainer", {trainer_summary(100, 10, 2), planned}, 64);
  expect_headline("hf_trainer",
                  {trainer_summary(100, 10), "Continuing training from global step 900"}, 32);
  expect_headline(
      "hf_trainer",
      {trainer_summary(1000, 1), trainer_bar(0, 1000, "00:00") + trainer_bar(501, 1000, "01:11") +
                                     trainer_bar(1000, 1000, "16:40")},
      16);
  // From 5.19 on it counts rightly by itself.
  expect_headline(
      "hf_trainer",
      {trainer_summary(100, 1, 10),
       planned + "Resuming training from checkpoint with epoch 9 and global step 900\n" + jump},
      32);
  expect_headline("hf_trainer", {trainer_summary(100, 2, 2), planned + stop}, 64);
  expect_headline(
      "hf_trainer",
      {trainer_summary(100, 9.5), trainer_bar(1, 1000, "00:01") + trainer_bar(950, 1000, "01:40")},
      304);
  // A whole run whose first steps came quickly.
  expect_headline("hf_trainer",
                  {trainer_summary(2, 500, 10),
                   planned + trainer_bar(40, 1000, "00:00") + trainer_bar(1000, 1000, "00:02")},
                  16000);
}

TEST(PresetChecks, NemosBarCountsEachStepOnceHoweverOftenItIsDrawn) {
  const auto bar = [](int step, double seconds) {
    return fmt::format("\rEpoch 0: [global_step={}.000, train_step_timing in s={}]", step, seconds);
  };
  expect_headline(
      "nemo",
      {bar(0, 30) + bar(0, 30) + bar(1, 2) + bar(2, 2) + bar(3, 2.9) + bar(3, 2.9) + bar(3, 2.9)},
      2000);
  expect_headline(
      "nemo", {bar(0, 60) + bar(1, 20) + bar(2, 19) + bar(3, 18) + bar(4, 2) + bar(5, 2)}, 2000);
  EXPECT_THAT(measure_preset("nemo", {{bar(0, 30) + bar(0, 30)}}).problem, HasSubstr("warm-up"));
}

TEST(PresetChecks, NcclTestsNumbersAreOfOneTest) {
  const auto test = [](int rate) {
    return fmt::format(
        "# nThread 1 nGpus 1\n#  Rank  0 Group  0 Pid 1{0} on n1 device  0\n"
        "8 2 float sum -1 9 1.0 {0}.00 0 9 1.0 1.0 0\n# Avg bus bandwidth : {0}\n",
        rate);
  };
  const auto measured = measure_preset("nccl_tests", {{test(120) + test(21)}});
  EXPECT_EQ(measured.values,
            (results::MetricValues{{"peak_busbw", 21}, {"avg_busbw", 21}, {"busbw", 21}}));
  EXPECT_THAT(measured.warnings, ElementsAre(HasSubstr("holds 2 runs")));
}

TEST(PresetChecks, RanksThatNeverJoinedGiveNoNumber) {
  const std::string row =
      "8 2 float sum -1 9 1.0 470.0 0 9 1.0 470.0 0\n# Avg bus bandwidth : 470\n";
  const auto rank = [](int number, int pid) {
    return fmt::format("#  Rank  {} Group  0 Pid {} on n1 device  0\n", number, pid);
  };
  const std::string mpirun = "mpirun -np 2 all_reduce_perf";
  const auto apart = measure_preset(
      "nccl_tests", {{rank(0, 7) + rank(1, 7) + rank(0, 8) + rank(1, 8) + row + row, "", mpirun}},
      2);
  EXPECT_THAT(apart.problem, HasSubstr("a job of its own"));
  EXPECT_THAT(apart.values, IsEmpty());
  EXPECT_EQ(measure_preset("nccl_tests", {{rank(0, 7) + rank(1, 8) + row, "", mpirun}}, 2).problem,
            "");

  const auto horovod = [](int size) {
    const results::MadeUpProcess node{fmt::format("Total img/sec on {} GPU(s): 800.0", size)};
    return measure_preset("horovod", {node, node}, 4);
  };
  EXPECT_THAT(horovod(4).problem, HasSubstr("never joined"));
  EXPECT_THAT(horovod(16).doubts, ElementsAre(HasSubstr("world size of 16")));
  EXPECT_EQ(horovod(8).values.at("throughput"), 800);
  EXPECT_THAT(horovod(8).warnings, IsEmpty());
}

TEST(PresetChecks, ATotalOfARatePerGpuCountsTheGpusThatTheProgramUsed) {
  const auto measured =
      measure_preset("torchtitan",
                     {{"Building device mesh with parallelism: pp=1, dp_replicate=1, dp_shard=2, "
                       "cp=1, tp=2, ep=1\nstep: 10 tps: 1,000"}},
                     8);
  EXPECT_EQ(measured.values.at("throughput"), 4000);
  EXPECT_THAT(measured.doubts, ElementsAre(HasSubstr("8 GPUs are counted")));
}

}  // namespace
}  // namespace sweep
