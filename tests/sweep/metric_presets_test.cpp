#include <gmock/gmock.h>

#include <fstream>
#include <set>
#include <sstream>

#include "sweep/experiment/embedded.h"
#include "tests/support/files.h"
#include "tests/sweep/preset_logs.h"

namespace sweep {
namespace {

struct ExpectedReading {
  std::string file, preset, metric, unit, value;
};

std::vector<ExpectedReading> expected_readings(const std::filesystem::path& folder) {
  std::vector<ExpectedReading> rows;
  std::ifstream table(folder / "expected.tsv");
  for (std::string line; std::getline(table, line);) {
    std::istringstream cells(line);
    ExpectedReading row;
    for (std::string* cell : {&row.file, &row.preset, &row.metric, &row.unit, &row.value})
      std::getline(cells, *cell, '\t');
    if (row.preset != "preset" && row.preset != "-") rows.push_back(row);
  }
  return rows;
}

TEST(MetricPresets, GiveTheExpectedValuesAndCausesOfRealLogs) {
  const auto folder = support::real_logs_folder();
  if (!folder) GTEST_SKIP() << "no collection of real logs";
  const auto rows = expected_readings(*folder);
  ASSERT_GE(rows.size(), 70);
  for (const ExpectedReading& row : rows) {
    SCOPED_TRACE(row.file + " " + row.metric);
    const auto scanner = results::scan_file(preset_rules(row.preset), *folder / row.file);
    const auto measured = results::measure_foreign(scanner.rules(), {{row.file, &scanner}});
    if (row.metric == "cause") {
      EXPECT_EQ(cause_name(scanner), row.value);
    } else if (row.value == "none") {
      EXPECT_FALSE(measured.values.contains(row.metric));
    } else {
      ASSERT_TRUE(measured.values.contains(row.metric)) << measured.problem;
      EXPECT_NEAR(measured.values.at(row.metric) / std::stod(row.value), 1, 1e-5);
      EXPECT_EQ(measured.units.at(row.metric), row.unit);
    }
  }
}

TEST(Causes, AreSilentOnHealthyRealLogsEvenWhereNoMetricIsFound) {
  const auto folder = support::real_logs_folder();
  if (!folder) GTEST_SKIP() << "no collection of real logs";
  std::set<std::string> healthy;
  for (const ExpectedReading& row : expected_readings(*folder))
    if (!row.file.starts_with("failure/")) healthy.insert(row.file);
  ASSERT_GE(healthy.size(), 40);
  for (const std::string& file : healthy)
    EXPECT_EQ(cause_name(results::scan_file(preset_rules("pipemode"), *folder / file)), "none")
        << file;
}

TEST(MetricPresets, GiveTheExpectedValuesOfFurtherRealLogs) {
  const auto folder = support::real_logs_folder("more-logs");
  if (!folder) GTEST_SKIP() << "no collection of real logs";
  int checked = 0;
  // Here the columns are the metric, its value and a tolerance.
  for (const auto& [file, preset, metric, value, tolerance] : expected_readings(*folder)) {
    const auto scanner = results::scan_file(preset_rules(preset), *folder / file);
    const auto measured = results::measure_foreign(scanner.rules(), {{file, &scanner}});
    ASSERT_TRUE(measured.values.contains(metric)) << file << measured.problem;
    EXPECT_NEAR(measured.values.at(metric) / std::stod(value), 1, std::stod(tolerance) / 100)
        << file;
    EXPECT_THAT(measured.doubts, testing::IsEmpty()) << file;
    EXPECT_EQ(testing::Value(measured.warnings, testing::Contains(testing::HasSubstr("failed"))),
              file.ends_with("failed_requests.log"))
        << file;
    ++checked;
  }
  EXPECT_GE(checked, 30);
}

TEST(MetricPresets, NeitherDoubtNorCorrectHealthyRealLogs) {
  const auto folder = support::real_logs_folder();
  if (!folder) GTEST_SKIP() << "no collection of real logs";
  for (const ExpectedReading& row : expected_readings(*folder)) {
    if (row.file.starts_with("failure/")) continue;
    const auto scanner = results::scan_file(preset_rules(row.preset), *folder / row.file);
    const auto measured = results::measure_foreign(scanner.rules(), {{row.file, &scanner}});
    EXPECT_THAT(measured.warnings, testing::Each(testing::StartsWith("no throughput: ")))
        << row.file;
    EXPECT_THAT(measured.notes, testing::IsEmpty()) << row.file;
  }
}

TEST(MetricPresets, EachNameTheVersionsThatTheyWereReadAgainst) {
  for (const std::string& name : preset_names("metrics"))
    EXPECT_THAT(std::string(embedded_files().at("metrics/" + name + ".yaml")),
                testing::HasSubstr("\n# Read against "));
}

TEST(MetricPresets, ReadOtherFormsThatTheirProgramsPrint) {
  const std::string pipe = "PipeModeDatasetOp::Dataset::Iterator ";
  // The headline of two such processes on 8 GPUs; 0 for none.
  const std::vector<std::tuple<std::string, std::string, double>> cases = {
      {"tf_cnn_benchmarks", "[1,0]<stdout>:total images/sec: 751.02", 751.02},
      {"tf_cnn_benchmarks", "10\timages/sec: 5.0 +/- 0.1\ntotal images/sec: nan", 0},
      {"horovod", "Total img/sec on 2 CPU(s): 8.5 +-0.1", 8.5},
      {"dllogger", R"(DLLL {"step": [], "data": {"train_throughput": "12.5"}})", 12.5},
      {"dllogger", "DLL 1 - () throughput_train : 37.5  latency_train_mean : 53.5", 37.5},
      {"dllogger", "DLL 1 - () train.loss : 2 train.ips : 90.5 images/s", 90.5},
      {"dllogger", "DLL 1 - Epoch: 0 Iteration: 3  train.total_ips : 60.5 images/s", 0},
      {"keras",
       "BenchmarkMetric: {'global step':1, 'examples_per_second': 1.0}\n"
       "BenchmarkMetric: {'global step':2, 'examples_per_second': 8.0}",
       8},
      {"mxnet", "Batch [20]\tSpeed: 1.00 samples/sec\nBatch [40]\tSpeed: 50.00 samples/sec", 100},
      {"mlperf",
       ":::MLPv0.5.0 resnet 1541638700.5 (a.py:1) run_start\n"
       ":::MLPv0.5.0 resnet 1541638800.0 (a.py:2) run_stop: {\"success\": true}",
       99.5},
      {"mlperf",
       ":::MLL 10 run_start:\n:::MLL 20 run_stop:\n:::MLL 50 run_start:\n:::MLL 51 run_start:\n"
       ":::MLL 80 run_stop:",
       30},
      {"mlperf", ":::MLL 1558423379.276 run_stop: {}", 0},
      {"nccl_tests", "8 2 float sum 14868 7.5 9.5 0e+00 14825 20.1 21.1 0e+00", 9.5},
      {"nccl_tests", "8 2 half none -1 2.1e+07 7.5 9.5 0 14825 20.1 21.1 0 2025-01-01 10:00:00",
       9.5},
      {"nccl_tests", "8 2 float sum h:1:1 NCCL INFO Launch\n 35.2 1.5 2.5 N/A 34 3.5 4.5 N/A", 2.5},
      {"nccl_tests", "h:1:1 [0] NCCL INFO Channel 00/02 :    0   1   2   3   4   5   6   7", 0},
      {"megatron", "elapsed time per iteration (s): 9\nelapsed time per iteration (s): 1.5", 1500},
      {"deepspeed", "0/10, SamplesPerSec=61.25", 61.25},
      {"hf_trainer", "{'train_runtime': '2', 'train_samples_per_second': '1.5e+04'}", 15000},
      {"fairseq",
       "| INFO | train | epoch 001 | loss 3.6 | ppl 12.6 | wps 3316.5 | ups 2\n"
       "| INFO | valid | epoch 001 | valid on 'valid' subset | loss 3.1 | wps 99999 | wpb 2",
       3316.5},
      {"fairseq", R"({"epoch": 1, "train_loss": "3.1", "train_wps": "1234.5"})", 1234.5},
      {"torchtitan", "step: 10  loss: 12.2  memory: 27GiB(28%)  wps: 1,000  mfu: 2.20%", 8000},
      {"torchtitan", "step:  1  loss: 12.2  memory: 27GiB(28%)  tps: 100  mfu: 0.22%", 0},
      {"deepspeed",
       "steps: 10 loss: 2.3 iter time (s): 5.0 samples/sec: 51.2\n"
       "steps: 20 loss: 2.3 iter time (s): 0.5 samples/sec: 512.000",
       512},
      {"dllogger",
       "DLL 1 - (1,) train_throughput : 25 samples/s\n"
       "DLL 1 - () mean_train_throughput : 23.0 samples/s",
       23},
      {"dllogger", "DLL 1 - Iteration: 2  throughput_train : 412.100 sequences/s", 0},
      {"mxnet",
       "Epoch[0] Batch[20]\tSpeed: 1.00 samples/sec\nEpoch[0] Batch[40]\tSpeed: 30.00 samples/sec\n"
       "Epoch[0]\tSpeed: 2.00 samples/sec",
       60},
      {"nemo",
       "Epoch 0: 1/9 [00:50<00:00, global_step=0.000, train_step_timing in s=50.00]\r"
       "Epoch 0: 1/9 [00:50<00:00, global_step=0.000, train_step_timing in s=50.00]\r"
       "Epoch 0: 2/9 [00:52<00:00, global_step=1.000, train_step_timing in s=2.000]\r"
       "Epoch 0: 3/9 [00:54<00:00, global_step=2.000, train_step_timing in s=2.000]",
       2000},
      {"maxtext",
       "completed step: 1, seconds: 0.3, TFLOP/s/device: 2400.7, Tokens/s/device: 154316.6,", 0},
      {"maxtext",
       "completed step: 96, seconds: 5.6, TFLOP/s/device: 134.9, Tokens/s/device: 1000.5,", 8004},
      {"hpl",
       "WC0  571392  1024  4  8  98.05  1.268e+06 ( 3.964e+04)\n= 0.0003 ...... PASSED\n"
       "WC0  571392  2048  4  8  90.05  1.400e+06 ( 4.375e+04)\n= 99.5 ...... FAILED",
       1.268e6},
      {"hpl", "WR11C2R4  29184  192  2  4  34.13  4.8557e+02\n= 99.5 ...... FAILED", 0},
      {"perftest",
       " #bytes  #iterations  BW peak[MiB/sec]  BW average[MiB/sec]  MsgRate[Mpps]\n"
       "h1:  65536  5000  0.00  10000.00\t\t 0.176243",
       83.88608},
      {"perftest",
       " #bytes #iterations  t_min[usec]  t_max[usec]  t_typical[usec]  t_avg[usec]\n"
       " 2  1000  1.05  3.20  1.09  1.10",
       0},
      {"nccl_tests", "0: 8 2 float sum -1 35.2 1.5 2.5 0h:1:1 [0] NCCL INFO x\n0:  34 3.5 4.5 0",
       2.5},
      {"nccl_tests",
       "8 2 float sum -1 3.0 1.0 1.5 0 3 1.0 1.5 0\n16 4 float sum -1h:1 NCCL INFO x\n"
       "[1,0]<stdout>:  35.2 1.50 2.50 0 34 3.50 4.50 0",
       2.5},
      {"paddle",
       "Pass = 0, Training performance = 1.0 imgs/s\nPass = 1, Training performance = 40.5 imgs/s",
       81},
      {"paddle",
       "ips: 10.0.0.1\n[Train] ips: 1.0 images/sec\n[Train] ips: 50.0 images/sec\n"
       "[Eval] ips: 900.0 images/sec",
       400},
      {"hpcg", "  HPCG result is VALID with a GFLOP/s rating of: 3.25", 3.25},
      {"hpcg", "Final Summary::HPCG result is=INVALID.", 0},
      {"shoc", "DP_Sten2D\t1000:4x4\tGFLOPS\t47.5\t48", 47.5},
      {"cuda_bandwidth",
       " Host to Device Bandwidth, 1 Device(s)\n Transfer Size (Bytes)\tBandwidth(GB/s)\n"
       "   32000000\t\t12.5\n Device to Host Bandwidth, 1 Device(s)\n   32000000\t\t13.5",
       12.5},
      {"pipemode", pipe + "records read_GB/s: 9\n" + pipe + "total read_GB/s: 0.75", 1.5},
      {"pipemode", pipe + "read_GB/s: 0.25", 0.5}};
  for (const auto& [preset, log, expected] : cases) {
    const auto scanner = scanned_with(preset, log);
    const auto measured = results::measure(scanner.rules(), {{"a", &scanner}, {"b", &scanner}},
                                           {.num_nodes = 2, .gpus_per_node = 4});
    const auto headline = measured.values.find(scanner.rules().metrics()[0].name);
    ASSERT_EQ(headline != measured.values.end(), expected != 0) << log;
    if (expected == 0) continue;
    EXPECT_DOUBLE_EQ(headline->second, expected) << log;
  }
}

TEST(MetricPresets, WarnBesideANumberThatTheProgramItselfDoubts) {
  const std::vector<std::tuple<std::string, std::string, std::string>> cases = {
      {"tf_cnn_benchmarks", "1\timages/sec: 9 +/- 0.0 (jitter = 0.0)\tnan\ntotal images/sec: 9",
       "nan_loss"},
      {"mlperf", ":::MLL 1 run_start:\n:::MLL 2 run_stop: {\"status\": \"aborted\"}", "target"},
      {"nccl_tests", "8 2 int8 1 2 3 7 1 2 3 7\n# Out of bounds values : 2 FAILED", "wrong"}};
  for (const auto& [preset, log, warning] : cases) {
    const auto scanner = scanned_with(preset, log);
    const auto measured = results::measure(scanner.rules(), {{"a", &scanner}}, {});
    EXPECT_EQ(measured.problem, "");
    EXPECT_THAT(measured.warnings, testing::ElementsAre(testing::HasSubstr(warning)));
  }
}

}  // namespace
}  // namespace sweep
