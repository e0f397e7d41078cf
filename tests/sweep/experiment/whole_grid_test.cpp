#include "sweep/plan/whole_grid.h"

#include <gmock/gmock.h>

#include <set>

#include "results/parameters.h"
#include "sweep/plan/grid.h"
#include "tests/sweep/experiment/loading.h"

namespace sweep {
namespace {

std::set<std::string> keys_of_points(const Experiment& experiment) {
  std::set<std::string> keys;
  for (const auto& trial : expand_grid(experiment, 2))
    keys.insert(results::point_key(trial.parameters));
  return keys;
}

TEST(WholeGrid, OfAnyTwoGridsHasJustTheirPointsAlsoOnceStored) {
  std::vector<Experiment> grids;
  for (const std::string yaml : {
           "local: 2\nparameters: {x: [1, 2], y: [a, b]}",
           "local: 2\nparameters: {x: 1, y: b}",
           "local: 1\nparameters: {y: [\"it's\", a], x: 3}",
           "local: 2\nparameters: {x: [1, 2], y: [a, b]}\nzip: [x, y]",
           "local: 2\nparameters: {x: [2, 3], y: [a, a]}\nzip: [x, y]",
           ("local: 2\nparameters: {x: [1, 2, 3], y: [a, b], num_nodes: [1, 2]}\n"
            "exclude: x * total_gpus > 6"),
           "local: 2\nparameters: {x: [2.1, 2.10], y: a}\nexclude: x == 2.1",
           "local: 2\nparameters: {x: 2.1, y: b}",
           "local: 2\nparameters: {x: {search: largest, from: 1, to: 9}, y: a}",
       }) {
    grids.push_back(loading::from_file("command: run {{x}} {{y}}\n" + yaml));
  }
  const support::TempFolder folder;
  for (const auto& earlier : grids) {
    for (const auto& now : grids) {
      auto both = keys_of_points(earlier);
      both.merge(keys_of_points(now));
      const auto stored = to_yaml(with_whole_grid(now, earlier, {}, 2));
      EXPECT_EQ(keys_of_points(load_experiment(folder.write("whole.yaml", stored))), both)
          << stored;
    }
  }
}

TEST(WholeGrid, AFlagPicksAPartOfAZippedAxisWithItsPartners) {
  const std::string file =
      "local: 1\ncommand: run {{x}}\nparameters: {x: {from: 1, to: 3}, y: [a, b, a]}\nzip: [x, y]";
  EXPECT_EQ(keys_of_points(loading::from_file(file, {"--set", "y=a"})),
            keys_of_points(loading::from_file(file, {"--set", "x=1,3", "--set", "y=a,a"})));
  EXPECT_THAT(loading::refusal([&] {
                loading::from_file(file, {"--set", "y=c"});
              }),
              ::testing::HasSubstr("need equally many values"));
}

}  // namespace
}  // namespace sweep
