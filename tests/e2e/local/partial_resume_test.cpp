// --resume with a part of the folder's grid.
#include <nlohmann/json.hpp>

#include "tests/e2e/local/local_test.h"

namespace {

class PartialResume : public LocalTest {
 protected:
  // Ends the run in the trial that prints "waiting", and lets that one through from then on.
  void interrupt(const Words& arguments, int signal = SIGTERM) const {
    auto driver = start(arguments);
    ASSERT_TRUE(support::eventually_logs(out(), "worker-0.stdout", "waiting"));
    driver.signal(signal);
    driver.wait();
    folder().write("go", "");
  }

  // What has run to its end since the last call.
  std::string take_ran() const {
    auto text = support::read_file(folder() / "ran");
    folder().write("ran", "");
    return text;
  }

  static constexpr const char* four_values = R"(
telemetry: false
parameters: {x: [1, 2, 3, 4]}
baseline: {x: 1}
command: |
  [ {{x}} != 2 ] || until [ -e go ]; do echo waiting; sleep 0.1; done
  printf '{{x}} ' >>ran; echo total images/sec: {{x}})";
};

TEST_F(PartialResume, RunsOnlyThatPartAndLeavesTheRestPlanned) {
  const auto arguments = experiment(four_values);
  interrupt(arguments);
  EXPECT_EQ(take_ran(), "1 ");
  const auto stored = support::read_file(out() / "resolved-experiment.yaml");

  const auto part = sweep(arguments + Words{"--set", "x=3", "--resume"});
  EXPECT_EQ(part.status, 0) << part;
  EXPECT_THAT(part.err, AllOf(HasSubstr("sweep resume"), Not(HasSubstr("baseline"))));
  EXPECT_EQ(take_ran(), "3 ");
  EXPECT_EQ(support::read_file(out() / "resolved-experiment.yaml"), stored);
  const auto points = support::report_of(out())["points"];
  ASSERT_EQ(points.size(), 4);
  EXPECT_THAT(points[2].dump(), HasSubstr(R"("speedup":3.0)"));

  EXPECT_EQ(sweep(arguments + Words{"--set", "x=5", "--resume"}).status, 0);
  EXPECT_EQ(sweep({"resume", "out"}).status, 0);
  EXPECT_EQ(take_ran(), "5 2 4 ");
  EXPECT_EQ(sweep({"out/resolved-experiment.yaml", "-o", "again"}).status, 0);
  EXPECT_EQ(take_ran(), "1 2 3 4 5 ");
}

TEST_F(PartialResume, CollectsATrialOutsideThePartThatWasLeftRunning) {
  const auto arguments = experiment(four_values);
  interrupt(arguments, SIGKILL);
  EXPECT_EQ(sweep(arguments + Words{"--set", "x=4", "--resume"}).status, 0);
  EXPECT_EQ(take_ran(), "1 2 4 ");
  EXPECT_THAT(support::trial_fields(out(), "status"), ElementsAre("ok", "ok", "ok"));
}

TEST_F(PartialResume, LeavesTheOtherSearchesToGoOnLater) {
  const auto arguments = experiment(R"(
telemetry: false
parameters: {x: [3, 5], batch_size: {search: largest, from: 1, to: 7}}
command: |
  [ {{batch_size}} != 2 ] || until [ -e go ]; do echo waiting; sleep 0.1; done
  [ {{batch_size}} -le {{x}} ] || { echo CUDA out of memory; exit 1; }
  echo total images/sec: 1)");
  const auto largest = [&] {
    std::vector<int> found;
    const auto report = support::report_of(out());
    for (const auto& point : report["points"]) {
      if (point["largest"]) found.push_back(point["parameters"]["batch_size"]);
    }
    return found;
  };
  interrupt(arguments);
  EXPECT_EQ(sweep(arguments + Words{"--set", "x=5", "--resume"}).status, 0);
  EXPECT_THAT(largest(), ElementsAre(5));
  EXPECT_EQ(sweep(arguments + Words{"-b", "1", "--resume"}).status, 0);
  EXPECT_THAT(largest(), ElementsAre(5));
  EXPECT_EQ(sweep({"resume", "out"}).status, 0);
  EXPECT_THAT(largest(), ElementsAre(3, 5));
}

}  // namespace
