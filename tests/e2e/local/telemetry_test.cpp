#include <nlohmann/json.hpp>

#include "tests/e2e/local/local_test.h"

namespace {

using LocalTelemetry = LocalTest;

TEST_F(LocalTelemetry, LeavesOutTheStartUpAcrossAResumeAndNamesAThrottledAndAStarvedGpu) {
  folder().write("gpus/count", "3");
  const auto file = folder().write("gpus.yaml", R"yaml(
local: 1
launcher: each
metrics: [{name: rate, unit: images/s, regex: 'rate %{NUMBER}', over_time: mean, steps: true}]
command: |
  [ {{rank}} = 0 ] || exit 0
  samples() { cat "$SWEEP_PROCESS"../telemetry-0/stdout | grep -c "$1"; }
  put() { echo "$2" >"$FAKE_GPUS/new" && mv "$FAKE_GPUS/new" "$FAKE_GPUS/$1"; }
  until [ "$(samples GPU-)" -ge 6 ]; do sleep 0.1; done
  put utilization.gpu 95; put utilization.gpu.2 25; put clocks.sm.1 600
  put clocks_throttle_reasons.active.1 0x0000000000000020; put power.draw 300
  until [ "$(samples ', 300, ')" -ge 6 ]; do sleep 0.1; done
  until [ -e resumed ]; do echo rate 1800; sleep 0.2; done
  last=$(($(samples GPU-) + 21))
  until [ "$(samples GPU-)" -ge $last ]; do echo rate 1800; sleep 0.2; done)yaml");
  const support::Options gpus{{support::path_with_fake_gpus(), {"FAKE_GPUS", folder() / "gpus"}}};
  auto first = start({file, "-o", "out"}, gpus);
  ASSERT_TRUE(support::eventually_logs(out(), "worker-0.stdout", "rate")) << first.err();
  first.signal(SIGKILL);
  first.wait();
  const auto stored = support::files_named(out(), "worker-0.stdout");
  auto second = start({"resume", "out"}, gpus);
  ASSERT_TRUE(support::eventually(
      [&] { return support::files_named(out(), "worker-0.stdout") != stored; }));
  folder().write("resumed", "");
  const auto outcome = second.wait();
  ASSERT_EQ(outcome.status, 0) << outcome;

  const auto point = support::report_of(out())["points"][0];
  EXPECT_EQ(point["telemetry_covers"], "steps");
  EXPECT_EQ(point["telemetry"]["gpu_power_w"], 900);
  EXPECT_EQ(point["telemetry"]["per_joule"], 2);
  EXPECT_THAT(
      outcome.err,
      AllOf(::testing::ContainsRegex("GPU 1 on .* was throttled .*heat.*600 MHz"),
            ::testing::ContainsRegex("GPU 2 on .* was starved .*25%"), Not(HasSubstr("GPU 0"))));
  EXPECT_THAT(support::read_file(out() / "report.html"), HasSubstr("Telemetry over time"));
  EXPECT_THAT(sweep({"report", "out", "-f", "trace"}).out,
              HasSubstr(R"json("power (W)":41.5)json"));
}

}  // namespace
