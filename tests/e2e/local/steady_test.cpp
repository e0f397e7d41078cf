#include <nlohmann/json.hpp>

#include "tests/e2e/local/local_test.h"

namespace {

class LocalSteady : public LocalTest {
 protected:
  // Each worker does 100 x (rank + 20) images a second, for ever, once the file "go" is there.
  // Until then it slows down.
  Words endless(const std::string& more, int nodes = 2) const {
    return experiment(more + R"yaml(
steady: {within: 1%, after: 1ms}
command: |
  echo {{rank}} >>ran; echo kept >note; step=0
  while :; do
    step=$((step + 1))
    [ -e go ] && echo "rate=$((100 * ({{rank}} + 20))).0 loss=$((9000 - step))" ||
      echo "rate=$((1000000 / (step + 1000))).0 loss=9000"
    [ $((step % 10)) != 0 ] || sleep 0.1
  done
metrics:
  - {name: rate, regex: 'rate=(\S+)', across: sum}
  - {name: loss, regex: 'loss=(\S+)', across: mean})yaml",
                      nodes);
  }

  nlohmann::json only_trial(const Words& more = {}) const {
    const auto outcome = sweep(Words{"report", "out", "--format", "json"} + more);
    return nlohmann::json::parse(outcome.out).at("trials").at(0);
  }

  static void expect_stopped_at(double rate, const nlohmann::json& trial) {
    EXPECT_EQ(trial.at("status"), "ok") << trial;
    EXPECT_EQ(trial.at("stopped_early"), true);
    EXPECT_NEAR(trial.at("metrics").at("rate"), rate, rate / 100);
    EXPECT_FALSE(trial.at("metrics").contains("loss"));
  }
};

TEST_F(LocalSteady, AStoppedTrialIsOkAndReadsTheSameAgain) {
  folder().write("go", "");
  const auto outcome = sweep(endless("after_trial: echo hook >>hooks\ncollect: [note]"));
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("stopped early"), Not(HasSubstr("warning"))));
  expect_stopped_at(4100, only_trial());
  EXPECT_EQ(only_trial({"--reparse"}), only_trial());
  EXPECT_EQ(support::read_file(folder() / "hooks"), "hook\nhook\n");
  EXPECT_THAT(support::files_named(out(), "note"), ElementsAre("kept\n", "kept\n"));

  const auto loss = folder().write(
      "loss.yaml", "metrics: {name: loss, regex: 'loss=(\\S+)', over_time: min, across: min}");
  EXPECT_EQ(only_trial({"--reparse", "--metrics", loss}).at("status"), "no_metric");
}

TEST_F(LocalSteady, ASumOverWorkersThatMayBeSeparateJobsComesWithAWarning) {
  for (const std::string peers : {"--num_batches={{port}}", "{{worker.endpoints}}"}) {
    sweep(experiment("steady: {after: 1ms}\ncommand: |\n  : " + peers + R"(
  while step=$((step + 10)); do
    printf '%d\timages/sec: 100.0 +/- 0.1\n' $step
    [ $((step % 200)) != 0 ] || sleep 0.1
  done)",
                     2));
    const auto trial = only_trial();
    EXPECT_NEAR(trial.at("metrics").at("throughput"), 200, 1e-6);
    EXPECT_EQ(trial.at("warnings").dump().find("adds up 2 processes") != std::string::npos,
              peers.starts_with("--num"))
        << trial;
    EXPECT_EQ(only_trial({"--reparse"}), trial);
  }
}

TEST_F(LocalSteady, ADriftingTrialRunsOnAndTheNextDriverStopsItOnceItHasSettled) {
  {
    auto driver = start(endless("", 1));
    ASSERT_TRUE(support::eventually_logs(out(), "worker-0.stdout", "rate=800.0"));
    ASSERT_TRUE(driver.running());
    driver.signal(SIGKILL);
    driver.wait();
  }
  folder().write("go", "");
  const auto outcome = sweep({"resume", "out"});
  EXPECT_EQ(outcome.status, 0) << outcome;
  expect_stopped_at(2000, only_trial());
  EXPECT_EQ(support::read_file(folder() / "ran"), "0\n");
}

TEST_F(LocalSteady, ATrialWhoseDriverDiedWhileStoppingItIsRunAgain) {
  folder().write("go", "");
  {
    auto driver =
        start(endless("after_trial: touch waits; until [ -e on ]; do sleep 0.1; done", 1));
    ASSERT_TRUE(support::eventually([&] { return exists(folder() / "waits"); }));
    driver.signal(SIGKILL);
    driver.wait();
  }
  folder().write("on", "");
  EXPECT_EQ(sweep({"resume", "out"}).status, 0);
  expect_stopped_at(2000, only_trial());
  EXPECT_EQ(only_trial().at("attempts"), 2);
}

TEST_F(LocalSteady, ATrialThatHangsBeforeItsTimeIsStalled) {
  sweep(experiment(R"(
steady: {after: 1s}
stall: 3s
metrics: {name: rate, regex: 'rate=(\S+)'}
command: awk 'BEGIN { for (i = 0; i < 100; i++) print i, "rate=100" }'; sleep 600)"));
  EXPECT_EQ(only_trial().at("status"), "stalled");
}

TEST_F(LocalSteady, TheUserIsToldOnceWhyTrialsRunToTheirEnd) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"tf_cnn_benchmarks", "no line gives step_throughput"},
      {"{name: peak, regex: 'sec: (\\S+)', over_time: max}", "the highest of a whole run"}};
  for (const auto& [metrics, reason] : cases) {
    const auto outcome = sweep(experiment("steady: {after: 1ms}\nrepeats: 2\nmetrics: " + metrics +
                                          "\ncommand: |\n  " + support::print_result));
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_THAT(outcome.err, HasSubstr(reason));
    EXPECT_EQ(outcome.err.find(reason), outcome.err.rfind(reason)) << outcome;
    EXPECT_FALSE(only_trial().value("stopped_early", false));
  }
}

}  // namespace
