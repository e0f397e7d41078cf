#include "tests/sweep/driver/simulation.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <random>

namespace {

// Of so many schedules, one is run. scripts/test --full runs them all.
int chosen_stride() noexcept {
  const char* const asked = std::getenv("SWEEP_SIMULATION_STRIDE");
  return asked == nullptr ? 5 : std::max(1, static_cast<int>(std::strtol(asked, nullptr, 10)));
}

const int stride = chosen_stride();

::testing::AssertionResult keeps_its_promises(std::uint32_t seed,
                                              const std::vector<simulation::Injection>& faults) {
  const auto outcome = simulation::simulate(seed, faults);
  if (outcome.broken_promises.empty()) return ::testing::AssertionSuccess();
  auto failure = ::testing::AssertionFailure() << "seed " << seed;
  for (const auto& fault : faults) {
    failure << fmt::format(", fault {} on host {} at step {}", static_cast<int>(fault.fault),
                           fault.host, fault.step);
  }
  return failure << fmt::format(": {}", fmt::join(outcome.broken_promises, "; "));
}

TEST(Simulation, NoFaultAtAnyStepOrphansLosesOrDoublesAnything) {
  int schedules = 0;
  for (const std::uint32_t seed : {0, 1, 4, 6, 8, 15, 19, 32, 39, 70, 103}) {
    ASSERT_TRUE(keeps_its_promises(seed, {}));
    const int steps = simulation::simulate(seed, {}).steps;
    for (int step = 0; step < steps; step += stride) {
      for (int kind = 0; kind < simulation::fault_kinds; ++kind, ++schedules) {
        const auto host = static_cast<std::size_t>(step) % 3;
        ASSERT_TRUE(keeps_its_promises(seed, {{step, static_cast<simulation::Fault>(kind), host}}));
      }
    }
  }
  RecordProperty("schedules", schedules);
  EXPECT_GE(schedules * stride, 10000);
}

TEST(Simulation, NorDoesOneWhileTrialsShareHosts) {
  constexpr std::uint32_t seed = 256 + 32 + 15;
  const auto undisturbed = simulation::simulate(seed, {});
  ASSERT_EQ(undisturbed.shared_attempts, 6);
  for (int step = 0; step < undisturbed.steps; step += stride) {
    const auto fault = static_cast<simulation::Fault>(step % simulation::fault_kinds);
    const auto host = static_cast<std::size_t>(step / simulation::fault_kinds) % 3;
    ASSERT_TRUE(keeps_its_promises(seed, {{step, fault, host}}));
  }
}

TEST(Simulation, NorDoesOneWhileAServiceIsKept) {
  for (const std::uint32_t seed : {4096, 4096 + 14}) {
    ASSERT_TRUE(keeps_its_promises(seed, {}));
    const auto undisturbed = simulation::simulate(seed, {});
    ASSERT_EQ(undisturbed.services_taken_over, 2);
    for (int step = 0; step < undisturbed.steps; step += stride) {
      for (int kind = step % 4; kind < simulation::fault_kinds; kind += 4) {
        const auto host = static_cast<std::size_t>(step / 4) % 3;
        ASSERT_TRUE(keeps_its_promises(seed, {{step, static_cast<simulation::Fault>(kind), host}}));
      }
    }
  }
}

TEST(Simulation, NorDoSeveralFaultsInQuickSuccession) {
  std::mt19937 random(20);
  for (std::uint32_t seed = 0; seed < 3000; seed += stride) {
    std::vector<simulation::Injection> faults;
    for (int step = static_cast<int>(random() % 200); faults.size() < 3;
         step += static_cast<int>(1 + random() % 25)) {
      faults.push_back(
          {step, static_cast<simulation::Fault>(random() % simulation::fault_kinds), random() % 3});
    }
    ASSERT_TRUE(keeps_its_promises(seed, faults));
  }
}

}  // namespace
