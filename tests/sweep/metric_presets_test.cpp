#include <gmock/gmock.h>

#include <fstream>
#include <set>
#include <sstream>

#include "results/metrics/lines/pattern.h"
#include "results/metrics/measure.h"
#include "sweep/experiment/metric_loader.h"
#include "tests/support/files.h"

namespace sweep {
namespace {

std::shared_ptr<const results::LogRules> preset_rules(const std::string& preset) {
  static std::map<std::string, std::shared_ptr<const results::LogRules>> compiled;
  auto& rules = compiled[preset];
  if (!rules)
    rules = std::make_shared<const results::LogRules>(metric_preset(preset), builtin_causes());
  return rules;
}

results::LogScanner scanned_with(const std::string& preset, const std::string& log) {
  results::LogScanner scanner(preset_rules(preset));
  scanner.feed(log);
  scanner.finish();
  return scanner;
}

std::string cause_name(const results::LogScanner& scanner) {
  return scanner.cause().value_or(results::Finding{"none"}).name;
}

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
      {"torchtitan", "step:  1  loss: 12.2  memory: 27GiB(28%)  wps: 1,000  mfu: 2.20%", 8000},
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

TEST(Causes, AreToldApartByTheLinesOfTheirPrograms) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"gpu_oom", "CUBLAS_STATUS_ALLOC_FAILED\nRuntimeError: CUDA out of memory. Tried to"},
      {"gpu_oom", "NCCL WARN Cuda failure 2 'out of memory'\nncclUnhandledCudaError: Call"},
      {"gpu_oom", "ResourceExhaustedError: Out of memory error on GPU 0. Cannot allocate"},
      {"gpu_oom", "MemoryError: \nOut of memory error on GPU 0. Cannot allocate 1GB"},
      {"host_oom", "slurmstepd: error: Detected 1 oom_kill event in StepId=1.0"},
      {"host_oom",
       "ResourceExhaustedError: x\nOOM when allocating tensor with shape[9] and type "
       "float on /job:localhost/device:CPU:0 by allocator cpu"},
      {"host_oom", "numpy.core._exceptions._ArrayMemoryError: Unable to allocate 9 GiB"},
      {"host_oom", "MemoryError"},
      {"nccl_error", "Test NCCL failure common.cu:958 'internal error'"},
      {"nccl_timeout", "Watchdog caught collective operation timeout\nNCCL error: remote"},
      {"address_in_use", "OSError: [Errno 98] Address already in use"},
      {"shm_too_small", "unable to write to file </torch_1_2>: No space left on device (28)"},
      {"disk_full", "OSError: [Errno 28] No space left on device"},
      {"nan_loss", "10  images/sec: 9.0 +/- 0.1 (jitter = 0.2)      nan"},
      {"nan_loss", "{'loss': nan, 'epoch': 0.1}"},
      {"nan_loss", "step: 3  loss:     nan  memory: 1GiB"},
      {"nan_loss", "Connection reset by peer\nNanLossDuringTrainingError: NaN loss"},
      {"gpu_hardware", "NVRM: Xid (PCI:0000:3b:00): 79, GPU has fallen off the bus."},
      {"driver_mismatch", "Failed to initialize NVML: Driver/library version mismatch"},
      {"docker_no_gpu_runtime", "daemon: unknown or invalid runtime name: nvidia."},
      {"missing_library", "ModuleNotFoundError: No module named 'torch'"},
      {"cuda_library_error", "Could not create cudnn handle: CUDNN_STATUS_INTERNAL_ERROR"},
      {"file_not_found", "python: can't open file 'a.py': [Errno 2] No such file or directory"},
      {"file_not_found", "sh: 1: python: not found"},
      {"time_limit", "Connection reset by peer\n*** JOB 1 CANCELLED AT 9 DUE TO TIME LIMIT ***"},
      {"peer_lost", "loss: nan\n[gloo/transport/tcp/pair.cc:534] Connection closed by peer"},
      {"none", "failed to allocate 2.88G from device: CUDA_ERROR_OUT_OF_MEMORY: out of memory"},
      {"none",
       "NCCL INFO NET/Plugin: libnccl-net.so: cannot open shared object file: No such file "
       "or directory"},
      {"none", "NCCL WARN Failed to open libibverbs.so[.1]"},
      {"none", "accuracy=nan | number of nan iterations:   0 | val.loss : nan"}};
  for (const auto& [cause, log] : cases)
    EXPECT_EQ(cause_name(scanned_with("tf_cnn_benchmarks", log)), cause) << log;
}

TEST(Causes, EachHaveALiteralLongEnoughToSkimLogsBy) {
  for (const results::Cause& cause : builtin_causes())
    for (const std::string& pattern : cause.patterns)
      EXPECT_THAT(results::Pattern(pattern).literals(7), testing::Not(testing::IsEmpty()))
          << pattern;
}

TEST(Causes, EachHaveTheirPlaceInTheTroubleshootingPage) {
  const std::string page = support::read_file(support::source_folder() / "docs/troubleshooting.md");
  for (const results::Cause& cause : builtin_causes())
    EXPECT_NE(page.find("`" + cause.name + "`"), std::string::npos) << cause.name;
}

}  // namespace
}  // namespace sweep
