#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>

#include "tests/sweep/qualify/simulated_fleet.h"

namespace qualifying {
namespace {

struct RateCase {
  std::string name;
  int hosts = 16;
  sweep::QualifyChoices choices;
  double noise = 0.02;
  double slow_node = 1;  // its speed, where it is below 1
  double slow_link = 1;
  int seeds = 0;  // unless SWEEP_QUALIFY_SEEDS asks for more
};

class QualifyErrorRates : public ::testing::TestWithParam<RateCase> {};

TEST_P(QualifyErrorRates, AreAtMostOnePercent) {
  const RateCase& given = GetParam();
  const char* more = std::getenv("SWEEP_QUALIFY_SEEDS");
  const int seeds = more == nullptr ? given.seeds : std::stoi(more);
  SimulatedFleet fleet(given.hosts, given.choices);
  int misses = 0;
  int accusations = 0;
  std::size_t rounds = 0;
  for (int seed = 0; seed < seeds; ++seed) {
    const int node = seed % given.hosts + 1;
    const auto [low, high] = std::minmax({node % given.hosts + 1, (node + 1) % given.hosts + 1});
    auto found = fleet.findings(slowed({{{node}, given.slow_node}, {{low, high}, given.slow_link}}),
                                given.noise, seed);
    const bool misses_node =
        given.slow_node < 1 && std::erase(found, fmt::format("node h{}", node)) == 0;
    const bool misses_link =
        given.slow_link < 1 && std::erase(found, fmt::format("link h{} h{}", low, high)) == 0;
    misses += misses_node || misses_link ? 1 : 0;
    accusations += found.empty() ? 0 : 1;
    rounds += fleet.rounds().size();
  }
  fmt::print(
      "{}: of {} runs, {} missed a fault and {} accused what was healthy; {:.1f} rounds each\n",
      given.name, seeds, misses, accusations, static_cast<double>(rounds) / seeds);
  EXPECT_LE(100 * misses, seeds);
  EXPECT_LE(100 * accusations, seeds);
}

INSTANTIATE_TEST_SUITE_P(
    Seeded, QualifyErrorRates,
    ::testing::Values(RateCase{"Healthy", 16, nodes_only, 0.02, 1, 1, 400},
                      RateCase{"SlowNode", 16, nodes_only, 0.02, 0.9, 1, 400},
                      RateCase{"HealthyInPairs", 16, with_pairs, 0.02, 1, 1, 20},
                      RateCase{"SlowNodeAndLinkInPairs", 16, pairs_only, 0.02, 0.9, 0.9, 20},
                      RateCase{"FourHealthyButNoisy", 4, with_pairs, 0.1, 1, 1, 200},
                      RateCase{"FourWithNodeAndLink", 4, pairs_only, 0.05, 0.25, 0.25, 100}),
    [](const auto& one) { return one.param.name; });

}  // namespace
}  // namespace qualifying
