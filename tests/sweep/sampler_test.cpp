#include "remote/telemetry/sampler.h"

#include <gmock/gmock.h>

#include <csignal>
#include <filesystem>
#include <string>

#include "results/telemetry/telemetry.h"
#include "tests/support/program.h"

namespace sweep {
namespace {

TEST(Sampler, SamplesThisMachineAndTheChosenGpusUntilItsGroupIsStopped) {
  const support::TempFolder gpus;
  support::Background sampler(
      {"sh", "-c", remote::sampler_command({1, 2})},
      {{support::path_with_fake_gpus(), {"FAKE_GPUS", gpus.path()}}, gpus.path()});

  results::MetricValues values;
  ASSERT_TRUE(support::eventually([&] {
    results::TelemetryReader reader;
    reader.feed(sampler.out());
    values = reader.samples().values();
    return values.contains("cpu_utilization") && values.contains("gpu_power_w");
  })) << sampler.err();
  EXPECT_EQ(values["gpu_power_w"], 2 * 41.5);
  EXPECT_THAT(values["cpu_utilization"], testing::AllOf(testing::Ge(0), testing::Le(100)));
  EXPECT_THAT(sampler.out(), testing::Not(testing::HasSubstr("net lo ")));
  EXPECT_THAT(sampler.out(), testing::HasSubstr("resting 0x1\nthrottled 0xec\n"));

  ASSERT_EQ(kill(-sampler.pid(), SIGTERM), 0);
  EXPECT_EQ(sampler.wait().status, 128 + SIGTERM);
  EXPECT_EQ(sampler.err(), "");
}

TEST(Sampler, CountsInfinibandInWordsAndNoByteTwice) {
  const support::TempFolder classes;
  const auto add_port = [&](const std::string& device, const char* state, const char* layer) {
    const std::string port = "infiniband/" + device + "/ports/1/";
    classes.write(port + "state", state);
    classes.write(port + "link_layer", layer);
    classes.write(port + "rate", "200 Gb/sec (4X HDR)\n");
    classes.write(port + "counters/port_rcv_data", "1000\n");
    classes.write(port + "counters/port_xmit_data", "2000\n");
  };
  add_port("mlx5_0", "4: ACTIVE\n", "InfiniBand\n");
  add_port("mlx5_1", "1: DOWN\n", "InfiniBand\n");
  add_port("mlx5_2", "4: ACTIVE\n", "Ethernet\n");
  // Each interface of this machine passes for IP over InfiniBand.
  std::error_code no_sysfs;
  for (const auto& real : std::filesystem::directory_iterator("/sys/class/net", no_sysfs))
    classes.write("net" / real.path().filename() / "type", "32\n");
  support::Background sampler({"sh", "-c", remote::sampler_command({}, classes.path())});
  ASSERT_TRUE(support::eventually([&] {
    return sampler.out().find("ib mlx5_2:1 1000 2000\n") != std::string::npos;
  })) << sampler.out();
  kill(-sampler.pid(), SIGTERM);
  const support::Outcome outcome = sampler.wait();
  EXPECT_THAT(outcome.out, testing::AllOf(testing::HasSubstr("speed mlx5_0:1 200Gbit\n"),
                                          testing::HasSubstr("ib mlx5_0:1 1000 2000\n"),
                                          testing::Not(testing::HasSubstr("mlx5_1")),
                                          testing::Not(testing::HasSubstr("\nnet "))));
  EXPECT_EQ(outcome.err, "");

  results::TelemetryReader reader;
  reader.feed(
      "time 5\nib a:1 1000 0\nib old:1 5 5\ntime 7\nib a:1 3001000 500000\nib old:1 4294967295 "
      "9\n");
  EXPECT_EQ(reader.samples().values(),
            (results::MetricValues{{"ib_rx_mb_s", 6}, {"ib_tx_mb_s", 1}}));
}

TEST(Sampler, IsTheLastOfItsGroupToEnd) {
  const support::TempFolder folder;
  folder.write("nvidia-smi",
               "#!/bin/sh\ntrap 'sleep 0.2; echo ended; exit' TERM\necho began\n"
               "while :; do sleep 0.1; done\n");
  std::filesystem::permissions(folder.path() / "nvidia-smi", std::filesystem::perms::owner_all);
  support::Background sampler(
      {"sh", "-c", remote::sampler_command({0})},
      {{{"PATH", folder.path().string() + ":/usr/bin:/bin"}}, folder.path()});
  ASSERT_TRUE(support::eventually([&] {
    const std::string out = sampler.out();
    return out.find("began") != std::string::npos && out.find("cpu ") != std::string::npos;
  })) << sampler.err();

  ASSERT_EQ(kill(-sampler.pid(), SIGTERM), 0);
  EXPECT_THAT(sampler.wait().out, testing::HasSubstr("ended"));
}

TEST(Sampler, DoesNotWaitForASleepThatHasMissedTheStop) {
  const support::TempFolder folder;
  folder.write("sleep", "#!/bin/sh\ntrap '' TERM\necho sleeping\nexec /bin/sleep 3600\n");
  std::filesystem::permissions(folder.path() / "sleep", std::filesystem::perms::owner_all);
  support::Background sampler(
      {"sh", "-c", remote::sampler_command({})},
      {{{"PATH", folder.path().string() + ":/usr/bin:/bin"}}, folder.path()});
  ASSERT_TRUE(support::eventually([&] {
    return sampler.out().find("sleeping") != std::string::npos;
  })) << sampler.err();

  ASSERT_EQ(kill(-sampler.pid(), SIGTERM), 0);
  EXPECT_EQ(sampler.wait().status, 128 + SIGTERM);
  EXPECT_EQ(sampler.err(), "");
}

}  // namespace
}  // namespace sweep
