// What follows from a failed trial: `prune`, --retry-failed and --fail-fast.
#include <nlohmann/json.hpp>

#include "tests/e2e/local/local_test.h"

namespace {

using ::testing::UnorderedElementsAre;

class FailurePolicy : public LocalTest {
 protected:
  // The files in the folder say what becomes of each point. `name` is made of its placeholders.
  Words steered(const std::string& name, const std::string& yaml, int nodes = 1) const {
    return experiment(yaml + "\ntelemetry: false\ncommand: |\n  p=" + name + R"sh(; echo $p >>ran
  until [ -e "$(cat after$p 2>/dev/null || echo ran)" ]; do sleep 0.05; done
  if [ -e hold$p ]; then touch held$p; while [ -e hold$p ]; do sleep 0.05; done; fi
  [ ! -e oom$p ] || {
      echo CUDA out of memory;
      exit 1; }
  [ ! -e fail$p ] || exit 1
  [ -e mute$p ] || echo total images/sec: 1)sh",
                      nodes);
  }

  void create(const Words& files) const {
    for (const auto& file : files) folder().write(file, "");
  }
  void erase(const Words& files) const {
    for (const auto& file : files) remove(folder() / file);
  }

  // The points that have run since the last call.
  Words ran() const {
    Words points;
    std::ifstream file(folder() / "ran");
    for (std::string line; std::getline(file, line);) points.push_back(line);
    erase({"ran"});
    return points;
  }

  Words statuses() const { return support::trial_fields(out(), "status"); }

  Words largest() const {
    Words found;
    const auto report = support::report_of(out());
    for (const auto& point : report["points"]) {
      if (point["largest"]) found.push_back(point["parameters"]["b"].dump());
    }
    return found;
  }
};

TEST_F(FailurePolicy, PruneSkipsWhatIsAtLeastAsLargeInAllNamedAxesUntilARetryRuns) {
  create({"ooma21"});
  const auto outcome = sweep(
      steered("{{m}}{{b}}{{s}}", "parameters: {m: [a, z], b: [1, 2], s: [1, 2]}\nprune: [b, s]"));
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("b=2 s=1 already ran out of GPU memory"));
  EXPECT_THAT(ran(), ElementsAre("a11", "a12", "a21", "z11", "z12", "z21", "z22"));

  EXPECT_THAT(sweep({"resume", "out", "--retry-failed"}).err, Not(HasSubstr("not all trials")));
  EXPECT_THAT(ran(), ElementsAre("a21"));
  EXPECT_THAT(sweep({"status", "out"}).out, HasSubstr("8 of 8 trials done, finished"));

  erase({"ooma21"});
  EXPECT_EQ(sweep({"resume", "out", "--retry-failed"}).status, 0);
  EXPECT_THAT(ran(), ElementsAre("a21", "a22"));
  EXPECT_EQ(statuses(), Words(8, "ok"));
}

TEST_F(FailurePolicy, WithPackAPrunedPointWaitsForTheRetryOfWhatPrunedIt) {
  create({"oom1"});
  const auto words = steered("{{b}}", "parameters: {b: [1, 2], num_nodes: [1]}\nprune: [b]", 2);
  EXPECT_EQ(sweep(words).status, 1);
  EXPECT_THAT(ran(), ElementsAre("1"));

  auto retry = words;
  retry.insert(retry.end(), {"--resume", "--retry-failed", "--pack"});
  const auto outcome = sweep(retry);
  EXPECT_THAT(ran(), ElementsAre("1")) << outcome;
  EXPECT_THAT(statuses(), UnorderedElementsAre("failed", "skipped"));

  erase({"oom1"});
  EXPECT_EQ(sweep(retry).status, 0);
  EXPECT_THAT(ran(), ElementsAre("1", "2"));
}

TEST_F(FailurePolicy, RetryRunsOnlyTheFailuresOfTheNamedPointsAndEachKeepsOneResult) {
  create({"fail1", "hold2", "mute3", "fail5"});
  const auto arguments = steered("{{x}}", "parameters: {x: [1, 3, 4, 5]}");
  EXPECT_THAT(sweep(arguments + Words{"--retry-failed"}).err, HasSubstr("add -o DIR --resume"));
  sweep(arguments);
  sweep(arguments + Words{"--resume", "--set", "x=2", "--timeout", "0.2s"});
  EXPECT_THAT(statuses(), ElementsAre("failed", "no_metric", "ok", "failed", "timeout"));
  erase({"fail1", "hold2", "mute3", "fail5", "ran"});

  sweep(arguments + Words{"--resume", "--retry-failed", "--set", "x=1,2,3,4"});
  EXPECT_THAT(ran(), UnorderedElementsAre("1", "2"));
  EXPECT_THAT(statuses(), UnorderedElementsAre("ok", "ok", "no_metric", "ok", "failed"));
  sweep({"resume", "out"});
  EXPECT_THAT(ran(), ElementsAre());
}

TEST_F(FailurePolicy, ARetriedProbeThatRunsMovesItsSearchAndGetsTheRepeats) {
  create({"oom4", "fail3", "oom7"});
  sweep(steered("{{b}}", "parameters: {b: {search: largest, from: 1, to: 7}}\nrepeats: {min: 2}"));
  EXPECT_THAT(largest(), ElementsAre());
  erase({"oom4", "fail3"});
  const auto outcome = sweep({"resume", "out", "--retry-failed", "--fail-fast"});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(largest(), ElementsAre("6"));
  EXPECT_EQ(std::ranges::count(ran(), "6"), 2);
}

TEST_F(FailurePolicy, FailFastPassesOverMemoryAndAPlainResumeFinishesARetryThatItEnded) {
  create({"oom1", "fail2", "fail3"});
  auto outcome = sweep(steered("{{x}}", "parameters: {x: [1, 2, 3, 4]}") + Words{"--fail-fast"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("--fail-fast: ending the run, since x=2"),
                                 HasSubstr("sweep resume out")));
  EXPECT_THAT(ran(), ElementsAre("1", "2"));
  EXPECT_EQ(sweep({"resume", "out"}).status, 1);
  EXPECT_THAT(ran(), ElementsAre("3", "4"));

  erase({"oom1", "fail3"});
  outcome = sweep({"resume", "out", "--retry-failed", "--fail-fast"});
  EXPECT_THAT(outcome.err, HasSubstr("sweep resume out"));
  EXPECT_THAT(ran(), ElementsAre("1", "2"));
  sweep({"resume", "out"});
  EXPECT_THAT(ran(), ElementsAre("3"));
  EXPECT_THAT(statuses(), UnorderedElementsAre("ok", "failed", "ok", "ok"));
}

TEST_F(FailurePolicy, FailFastInterruptsPackedTrialsAndStillTearsDown) {
  create({"hold1", "fail2"});
  folder().write("after2", "held1");
  const auto outcome =
      sweep(steered("{{x}}", "parameters: {x: [1, 2, 3], num_nodes: 1}\nteardown: touch torn", 2) +
            Words{"--pack", "--fail-fast"});
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(statuses(), UnorderedElementsAre("interrupted", "failed"));
  EXPECT_TRUE(exists(folder() / "torn"));

  erase({"hold1", "fail2", "ran"});
  EXPECT_EQ(sweep({"resume", "out", "--retry-failed"}).status, 0);
  EXPECT_THAT(ran(), UnorderedElementsAre("1", "2", "3"));
}

}  // namespace
