#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>

#include "tests/support/program.h"

namespace {

// After a deliberate change, SWEEP_UPDATE_GOLDEN=1 rewrites the expected plans.
TEST(GoldenPlan, EachLaunchersExampleGivesItsPlan) {
  int launchers = 0;
  for (const auto& launcher :
       std::filesystem::directory_iterator(support::source_folder() / "configs/launchers")) {
    ++launchers;
    const auto name = launcher.path().filename();
    const auto outcome =
        support::run({support::sweep_program(), "plan",
                      support::source_folder() / "configs/examples" / name, "--servers", "h1,h2",
                      "-n", "2", "-g", "2", "--repeats", "1", "--ssh-config", "/dev/null"});
    ASSERT_EQ(outcome.status, 0) << outcome;
    const auto trials = outcome.out.substr(outcome.out.find("\ntrial ") + 1);
    const auto first_trial = trials.substr(0, trials.find("\ntrial ")) + "\n";
    const auto golden =
        (support::source_folder() / "tests/e2e/local/golden" / name).replace_extension("txt");
    if (std::getenv("SWEEP_UPDATE_GOLDEN") != nullptr) std::ofstream(golden) << first_trial;
    EXPECT_EQ(first_trial, support::read_file(golden));
  }
  EXPECT_EQ(launchers, 8);
}

}  // namespace
