#include "results/telemetry/telemetry.h"

#include <gmock/gmock.h>

namespace results {
namespace {

MetricValues telemetry_of(std::string_view samples) {
  TelemetryReader reader;
  for (const char& byte : samples) reader.feed({&byte, 1});
  return reader.samples().values();
}

TEST(Telemetry, SumsUpGpusProcessorsAndPorts) {
  EXPECT_EQ(telemetry_of("GPU-a, 100, 900, 300.00, 1400, 0x0000000000000004\n"
                         "GPU-b, 50, 100, 100.50, 1000, 0x0000000000000001\n"
                         "time 10.00\ncpu  100 0 50 800 50 0 0 0 70 0\n"
                         "net eth0 1000000 0\nnet ib0 0 0\n"
                         "GPU-a, 80, 500, 200.00, 1400, 0x0000000000000000\n"
                         "GPU-b, 10, 200, 99.50, 1000, 0x0000000000000002\n"
                         "time 12.00\ncpu  200 0 100 840 60 0 0 0 90 0\n"
                         "net eth0 5000000 1000000\nnet ib0 2000000 0\nnet new0 9000000 9000000\n"
                         "GPU-a, 0, 99999"),
            (MetricValues{{"gpu_utilization", 60},
                          {"gpu_memory_mib", 900},
                          {"gpu_power_w", 350},
                          {"gpu_clock_mhz", 1200},
                          {"gpu_throttled", 0.25},
                          {"gpu_busy_seconds", 2},
                          {"cpu_utilization", 75},
                          {"net_rx_mb_s", 3},
                          {"net_tx_mb_s", 0.5}}));
}

TEST(Telemetry, TakesTheMeaningOfReasonsFromTheSampler) {
  const auto values = telemetry_of(
      "throttled 0x100\nGPU-a, 90, 900, 300, 1400, 0x100\nGPU-a, 90, 900, 300, 1400, 0x4\n"
      "GPU-a, 90, 900, 300, 1400, 0x4\nGPU-a, 90, 900, 300, 1400, 0x0\n");
  EXPECT_EQ(values.at("gpu_throttled"), 0.25);
}

TEST(Telemetry, LeavesOutWhatWasNotMeasured) {
  const std::string round =
      "GPU-a, [N/A], 10, [Not Supported], N/A, [Unknown Error]\nGPU-b, [N/A], 20, 70.1, nan, "
      "[N/A]\n";
  EXPECT_EQ(telemetry_of(round + round), (MetricValues{{"gpu_memory_mib", 20}}));
  EXPECT_THAT(
      telemetry_of("GPU-a, 0, 0, 40, 300, 0x1\ntime 1\ncpu  1 1 1 1 1 1 1 1\nnet eth0 5 5\n"),
      testing::IsEmpty());
  EXPECT_THAT(telemetry_of("No devices were found\n"), testing::IsEmpty());
}

}  // namespace
}  // namespace results
