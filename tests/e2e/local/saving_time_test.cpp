#include <nlohmann/json.hpp>

#include "tests/e2e/local/local_test.h"

namespace {

class SavingTime : public LocalTest {
 protected:
  static constexpr const char* search_up_to_100 = R"(
parameters: {batch_size: {search: largest, from: 8, to: 256, step: 8}, num_nodes: [1, 2]}
command: |
  [ {{rank}} != 0 ] || echo {{num_nodes}}:{{batch_size}}:{{repeat}} >>ran
  [ $(({{batch_size}} * {{num_nodes}})) -le 100 ] || { echo CUDA out of memory; exit 1; }
  echo at {{batch_size}}; while [ -e hold{{batch_size}} ]; do sleep 0.1; done
  echo total images/sec: {{batch_size}})";

  Words largest() const {
    Words found;
    const auto report = support::report_of(out());
    for (const auto& point : report["points"]) {
      if (point["largest"]) {
        found.push_back(point["parameters"].dump() + point["metrics"]["throughput"]["n"].dump());
      }
    }
    return found;
  }
};

TEST_F(SavingTime, PackedTrialsRunAtOnceOnTheirOwnNodesAndPortsAndTheRecordSaysSo) {
  const auto arguments = experiment(R"(
parameters: {x: [1, 2, 3], num_nodes: 1}
command: |
  touch port{{port}}-{{x}}
  while [ "$PACKED" ] && [ $(ls port* | cut -d- -f1 | sort -u | wc -l) != 3 ]; do sleep 0.1; done
  sleep 0.1; echo total images/sec: {{x}})",
                                    3);
  const auto outcome = sweep(arguments + Words{"--pack", "--env", "PACKED=1", "--timeout", "60"});
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("% measuring"));
  auto trials = support::report_of(out())["trials"];
  std::set<std::string> hosts;
  for (const auto& trial : trials) {
    hosts.insert(trial["hosts"][0].get<std::string>());
    EXPECT_EQ(trial["overlapped"].size(), 2);
  }
  EXPECT_EQ(hosts.size(), 3);

  ASSERT_EQ(sweep(arguments).status, 0);
  trials = support::report_of(out())["trials"];
  ASSERT_EQ(trials.size(), 3);
  for (const auto& trial : trials) EXPECT_EQ(trial["overlapped"].size(), 0);
}

TEST_F(SavingTime, APackedSearchWithAdaptiveRepeatsOutlivesItsDriverAndRunsNothingTwice) {
  const auto arguments =
      experiment(std::string("pack: true\nrepeats: {min: 2, max: 5}") + search_up_to_100, 3);
  for (const auto& resume : {Words{"resume", "out"}, arguments + Words{"--resume"}}) {
    remove_all(out());
    folder().write("ran", "");
    folder().write("hold72", "");
    auto driver = start(arguments);
    ASSERT_TRUE(support::eventually_logs(out(), "worker-0.stdout", "at 72"));
    driver.signal(SIGKILL);
    driver.wait();
    remove(folder() / "hold72");

    const auto outcome = sweep(resume);
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_THAT(largest(), ::testing::UnorderedElementsAre(R"({"batch_size":96,"num_nodes":1}2)",
                                                           R"({"batch_size":48,"num_nodes":2}2)"));
    EXPECT_EQ(std::ranges::count(support::read_file(folder() / "ran"), '\n'), 2 * (5 + 1));
  }
}

TEST_F(SavingTime, ASearchThatIsInterruptedBetweenProbesNamesNoLargestUntilResumed) {
  auto driver = start(experiment(std::string(R"(
parameters: {b: {search: largest, from: 1, to: 3}}
after_trial: echo waiting; until [ -e go ]; do sleep 0.1; done
command: ": {{b}}; )") + support::print_result +
                                 '"'));
  ASSERT_TRUE(support::eventually_logs(out(), "after_trial-0.stdout", "waiting"));
  driver.signal(SIGTERM);
  ASSERT_TRUE(
      support::eventually([&] { return driver.err().find("interrupted") != std::string::npos; }));
  folder().write("go", "");
  EXPECT_THAT(driver.wait().err, HasSubstr("sweep resume"));
  EXPECT_THAT(largest(), ElementsAre());
  EXPECT_EQ(sweep({"resume", "out"}).status, 0);
  EXPECT_THAT(largest(), ElementsAre(R"({"b":3,"num_nodes":1}1)"));
}

TEST_F(SavingTime, LargerSizesArePrunedAndThePictureSaysSoToo) {
  sweep(experiment(R"(
parameters: {batch_size: [16, 32, 128]}
repeats: 2
command: |
  [ {{batch_size}} != 32 ] || { echo CUDA out of memory; exit 1; }
  echo total images/sec: 1)"));
  std::multiset<int> pruned;
  const auto report = support::report_of(out());
  for (const auto& trial : report["trials"]) {
    if (trial["cause"] == "pruned") pruned.insert(trial["parameters"]["batch_size"].get<int>());
  }
  EXPECT_THAT(pruned, ElementsAre(128, 128));
  sweep({"report", "out", "--format", "svg", "-o", "picture.svg"});
  EXPECT_THAT(support::read_file(folder() / "picture.svg"), HasSubstr("inferred, not measured"));
}

TEST_F(SavingTime, PruningIsTakenBackOnceThatSizeOrALargerOneRuns) {
  const std::string once = R"(
telemetry: false
command: |
  [ {{batch_size}}-{{repeat}} != 16-0 ] || { echo CUDA out of memory; exit 1; }
  echo total images/sec: 1
)";
  sweep(experiment(once + "parameters: {batch_size: [16, 32]}\nrepeats: {min: 2, max: 2}"));
  EXPECT_THAT(support::trial_fields(out(), "status"), ElementsAre("failed", "ok", "ok", "ok"));
  sweep(experiment(once + "parameters: {batch_size: [32, 16, 64]}"));
  EXPECT_THAT(support::trial_fields(out(), "status"), ElementsAre("ok", "failed", "ok"));
}

TEST_F(SavingTime, ASearchFailsWhereNothingFitsOrAProbeFailsOtherwise) {
  const std::string search = "parameters: {b: {search: largest, from: 1, to: 3}}\ncommand: ";
  auto outcome = sweep(experiment(search + "echo {{b}} CUDA out of memory; false"));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("even the smallest b did not run"));

  outcome = sweep(experiment(search + "|\n  [ {{b}} != 3 ] && " + support::print_result));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("the largest b is undetermined"));
  EXPECT_THAT(largest(), ElementsAre());
  EXPECT_THAT(support::report_of(out()).dump(), HasSubstr("the largest b is undetermined"));
}

}  // namespace
