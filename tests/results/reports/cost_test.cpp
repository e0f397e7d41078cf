#include "results/analysis/cost.h"

#include <gmock/gmock.h>

#include "tests/results/reports/made_up_run.h"

namespace {

// Two trials of 100 and 300 images/s, which take 30 and 90 s on a worker's host and a server's.
support::MadeUpRun rented_run_with(const std::map<std::string, std::string>& worker) {
  support::MadeUpRun made;
  made.measured(support::grid_point(8, 1), {100, 300});
  made.failed(support::grid_point(16, 1), results::Status::failed);
  for (auto& attempt : made.attempts) {
    attempt.start.hosts = {"w"};
    attempt.start.processes = {{.role = "worker", .host = "w"}, {.role = "ps", .host = "p"}};
    attempt.end->seconds = &attempt == made.attempts.data() ? 30 : 90;
  }
  made.start.hosts = {{"w", worker},
                      {"p", {{"instance_type", "c5.large"}, {"price_per_hour", "2"}}}};
  return made;
}

results::Costs costs_in(const support::MadeUpRun& made) {
  const auto run = made.run();
  return results::costs_of(results::summarize(run));
}

TEST(Cost, IsThePriceOfAllHostsTimesTheMeasuredTime) {
  const auto costs = costs_in(rented_run_with({{"price_per_hour", "10"}}));
  EXPECT_DOUBLE_EQ(costs.points.at(0).value().per_trial, 12.0 / 60);
  EXPECT_DOUBLE_EQ(costs.points.at(0).value().work_per_dollar.value(), 200 * 3600 / 12.0);
  EXPECT_EQ(costs.work_unit, "images");
  EXPECT_FALSE(costs.points.at(1));
}

TEST(Cost, NamesARoleWithoutAPriceAndIsAbsentWithoutThatOfTheNodes) {
  auto made = rented_run_with({{"price_per_hour", "10"}});
  made.start.hosts[1].facts.erase("price_per_hour");
  EXPECT_THAT(costs_in(made).unpriced, testing::ElementsAre("c5.large"));
  EXPECT_FALSE(costs_in(rented_run_with({})).points.at(0));
}

TEST(Cost, GivesNoWorkPerDollarForARateThatIsNotPerSecond) {
  auto made = rented_run_with({{"price_per_hour", "10"}});
  made.start.metrics[0].unit = "images/min";
  EXPECT_FALSE(costs_in(made).points.at(0).value().work_per_dollar);
}

}  // namespace
