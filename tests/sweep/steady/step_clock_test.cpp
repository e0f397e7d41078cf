#include "sweep/session/step_clock.h"

#include <gtest/gtest.h>

namespace sweep {
namespace {

TEST(StepClock, CountsAfterFromTheFirstStep) {
  StepClock clock(30);
  EXPECT_FALSE(clock.observe({0, true}, 0));
  for (std::uint64_t second = 100; second <= 130; ++second) {
    EXPECT_FALSE(clock.is_steady(static_cast<double>(second)));
    EXPECT_TRUE(clock.observe({second, true}, static_cast<double>(second)));
  }
  EXPECT_TRUE(clock.is_steady(130));
  clock.observe({131, false}, 131);
  EXPECT_FALSE(clock.is_steady(131));
}

TEST(StepClock, AProcessThatHangsIsNotSteady) {
  StepClock early(30);
  early.observe({100, true}, 0);
  EXPECT_FALSE(early.observe({100, true}, 40));  // other lines
  EXPECT_FALSE(early.is_steady(40));

  StepClock late(30);
  for (std::uint64_t second = 0; second <= 30; second += 10)
    late.observe({100 + second, true}, static_cast<double>(second));
  EXPECT_TRUE(late.is_steady(45));
  EXPECT_FALSE(late.is_steady(55));
}

}  // namespace
}  // namespace sweep
