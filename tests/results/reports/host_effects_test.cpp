#include "results/analysis/host_effects.h"

#include <gmock/gmock.h>

#include "tests/results/reports/made_up_run.h"

namespace {

// The repeats' values on 1, 2, 4... nodes.
std::string hint_for_curve(const std::vector<std::vector<double>>& curve, bool is_time = false) {
  support::MadeUpRun made_up;
  if (is_time) made_up.start.metrics = {{"epoch_time", "s", true}};
  for (std::size_t i = 0; i < curve.size(); ++i) {
    made_up.measured(support::grid_point(32, 1 << i), curve[i]);
  }
  const auto run = made_up.run();
  return hint_at_slow_hosts(results::summarize(run)).value_or("");
}

TEST(HostEffects, ACliffInEfficiencyNamesTheHostsThatJoinThere) {
  using ::testing::StartsWith;
  EXPECT_THAT(hint_for_curve({{100}, {196}, {240}, {470}}),
              StartsWith("Efficiency drops from 98.0% to 60.0% at batch_size=32 num_nodes=4, when "
                         "h3, h4 join; `sweep qualify"));
  EXPECT_THAT(hint_for_curve({{100}, {100}, {50}}, true), ::testing::HasSubstr("when h2 joins"));
}

TEST(HostEffects, ASteadyDeclineAndNoiseAreNoCliff) {
  EXPECT_EQ(hint_for_curve({{100}, {160}, {250}, {380}}), "");
  EXPECT_EQ(hint_for_curve({{100}, {160}}), "");
  EXPECT_EQ(hint_for_curve({{100, 101}, {190, 200}, {200, 380}}), "");
}

}  // namespace
