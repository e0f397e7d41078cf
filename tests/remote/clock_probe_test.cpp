#include "remote/keeper/clock_probe.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <random>

namespace {

// Asks a host whose clock is off, over a link that is slower in one direction.
remote::ClockProbe probe_of(double offset, const std::function<std::string(double)>& date) {
  std::mt19937 random(1);
  std::exponential_distribution<double> queueing(200);
  remote::ClockProbe probe;
  for (double now = 1.8e9 + 0.37; !probe.has_enough();) {
    const double read = now + 0.001 + queueing(random);
    const double answered = read + 0.003 + queueing(random);
    probe.take(date(read + offset), now, answered);
    now = answered;
  }
  return probe;
}

TEST(ClockProbe, TheTrueOffsetLiesWithinTheStatedErrorEvenWithWholeSeconds) {
  const auto exact = [](double time) { return fmt::format("{:.9f}\n", time); };
  const auto busybox = [](double time) {
    return fmt::format("{:.0f}.%N\n", std::floor(time - 0.01));
  };
  for (const double offset : {0.0, 7.25, -3600.6}) {
    for (const auto& probe : {probe_of(offset, exact), probe_of(offset, busybox)}) {
      const auto reading = probe.reading().value();
      EXPECT_NEAR(reading.offset, offset, reading.error);
      EXPECT_LT(reading.error, 0.05);
    }
  }
}

TEST(ClockProbe, AHostThatTellsNoTimeHasNoReading) {
  EXPECT_FALSE(probe_of(0, [](double) { return "sh: date: not found\n"; }).reading());
}

}  // namespace
