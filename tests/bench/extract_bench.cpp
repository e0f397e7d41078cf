#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <fstream>
#include <sstream>

#include "tests/support/program.h"

// `sweep extract` against `grep -aE` on the same file. Both are timed in CPU seconds by GNU time,
// so other work on the machine matters little. A missed target is an error.
namespace {

constexpr std::size_t megabyte = 1'000'000;
constexpr double max_peak_megabytes = 64;
constexpr double min_speed_against_grep = 0.25;

struct ProgramCost {
  double cpu_seconds = 0;
  double peak_megabytes = 0;
  bool succeeded = false;
};

ProgramCost cost_of(std::vector<std::string> argv) {
  argv.insert(argv.begin(), {"/usr/bin/time", "-f", "\n%U %S %M"});
  const support::Outcome outcome = support::run(argv);
  std::istringstream figures(outcome.err.substr(outcome.err.rfind('\n', outcome.err.size() - 2)));
  double user = 0;
  double system = 0;
  double kibibytes = 0;
  figures >> user >> system >> kibibytes;
  return {user + system, kibibytes * 1024 / megabyte, outcome.status == 0};
}

std::string step_line(int step) {
  return fmt::format("{}\timages/sec: {}.{} +/- 1.2 (jitter = 6.5)\t7.{}\n", step, 1850 + step % 31,
                     step % 10, 100 + step % 900);
}

std::string message_line(int step) {
  return fmt::format(
      "2020-11-01 21:24:26.{:06}: I tensorflow/core/common_runtime/bfc_allocator.cc:905] InUse at "
      "0x7f{:x} next {} of size {}\n",
      step, step * 4096, step, step % 977 * 256);
}

std::string rate_line(int step) {
  return fmt::format(
      "INFO:root:Epoch[0] Batch [{}-{}] Speed: {}.14 samples/sec accuracy=0.007999\n", step,
      step + 20, 540 + step % 10);
}

std::string endless_line(int step) { return fmt::format("{},", step); }

void extract_against_grep(benchmark::State& state, std::string (*piece)(int), std::size_t megabytes,
                          const char* preset, const char* pattern) {
  const support::TempFolder folder;
  const std::string log = folder / "log";
  {
    std::string block;
    for (int step = 0; block.size() < megabyte; ++step) block += piece(step);
    std::ofstream file(log, std::ios::binary);
    for (std::size_t i = 0; i < megabytes; ++i) file << block;
    file << " total images/sec: 1866.33\n";
  }
  for ([[maybe_unused]] const auto pass : state) {
    const ProgramCost grep = cost_of({"grep", "-acE", pattern, log});
    const ProgramCost extract =
        cost_of({support::sweep_program(), "extract", "--metrics", preset, log});
    const double speed = grep.cpu_seconds / extract.cpu_seconds;
    state.SetIterationTime(extract.cpu_seconds);
    state.counters["grep_s"] = grep.cpu_seconds;
    state.counters["speed_against_grep"] = speed;
    state.counters["peak_MB"] = extract.peak_megabytes;
    if (!grep.succeeded || !extract.succeeded) {
      state.SkipWithError("no number was found (is GNU time installed?)");
    } else if (extract.peak_megabytes >= max_peak_megabytes) {
      state.SkipWithError("64 MB or more");
    } else if (piece != endless_line && speed < min_speed_against_grep) {
      state.SkipWithError("slower than a quarter of grep's speed");
    }
  }
}

void once_in_cpu_time(benchmark::internal::Benchmark* benchmark) {
  benchmark->Iterations(1)->UseManualTime()->Unit(benchmark::kMillisecond);
}

constexpr const char* total_pattern = "total images/sec: *([0-9.]+)";

BENCHMARK_CAPTURE(extract_against_grep, 1GB_of_steps, step_line, 1000, "tf_cnn_benchmarks",
                  total_pattern)
    ->Apply(once_in_cpu_time);
BENCHMARK_CAPTURE(extract_against_grep, 1GB_of_messages, message_line, 1000, "tf_cnn_benchmarks",
                  total_pattern)
    ->Apply(once_in_cpu_time);
BENCHMARK_CAPTURE(extract_against_grep, 1GB_of_rates_to_average, rate_line, 1000, "mxnet",
                  "Speed: *([0-9.]+) samples/s")
    ->Apply(once_in_cpu_time);
BENCHMARK_CAPTURE(extract_against_grep, 100MB_line, endless_line, 100, "tf_cnn_benchmarks",
                  total_pattern)
    ->Apply(once_in_cpu_time);

}  // namespace
