// `duration`: trials that are ended after a given time, and measured by their steps.
#include <nlohmann/json.hpp>

#include "tests/e2e/local/local_test.h"

namespace {

class Duration : public LocalTest {
 protected:
  static constexpr const char* rate_metric =
      "metrics: [{name: rate, unit: samples/s, regex: 'rate %{NUMBER}', per: job}]\n";
  static constexpr const char* endless_steps = "while sleep 0.1; do echo rate 100; done";

  support::Outcome run_for(const std::string& time, const std::string& command,
                           const std::string& settings = rate_metric) const {
    return sweep(experiment(settings + "launcher: each\ncommand: |\n  " + command) +
                 Words{"--duration", time});
  }

  nlohmann::json timed_trial(const Words& flags = {}) const {
    const auto outcome = sweep(Words{"report", "out", "-f", "json"} + flags);
    return nlohmann::json::parse(outcome.out).at("trials").at(0);
  }
};

TEST_F(Duration, LeavesOutTheWarmUpAndWhatTheStopMadeItPrint) {
  const auto outcome = run_for(
      "1.5s",
      std::string("trap 'echo rate 1; exit 3' TERM; printf 'rate %s\\n' 5 40 100 100 100; ") +
          endless_steps);
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(support::files_named(out(), "worker-0.stdout").at(0), HasSubstr("rate 1\n"));
  for (const auto& trial : {timed_trial(), timed_trial({"--reparse"})}) {
    EXPECT_EQ(trial.at("status"), "ok");
    EXPECT_EQ(trial.at("metrics").at("rate"), 100);
    EXPECT_EQ(trial.at("duration"), 1.5);
    EXPECT_GE(trial.at("seconds"), 1.4);
  }
}

TEST_F(Duration, AveragesTheStepsAndIgnoresALineThatIsCutOff) {
  const auto outcome =
      run_for("1s", "printf 'rate %s\\n' 99 101 98 102; printf 'rate 1'; sleep 600");
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(timed_trial().at("metrics").at("rate"), 100);
}

TEST_F(Duration, AddsUpTheWorkersRunningMeansWhereTheTotalWasNeverPrinted) {
  // The first ten steps ran at 50 images/s, and all later ones at 100.
  const auto outcome =
      sweep(experiment("launcher: each\nduration: 1s\nparameters: {num_nodes: 2}\ncommand: |\n  "
                       "printf '%s images/sec: "
                       "%s\\n' 10 50 20 66.66667 30 75 40 80 50 83.33333; sleep 600",
                       2));
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_NEAR(timed_trial().at("metrics").at("throughput"), 200, 0.01);
  EXPECT_THAT(outcome.err, HasSubstr("separate jobs"));
}

TEST_F(Duration, WithoutAStepThereIsNoResult) {
  const auto outcome = run_for("0.5s", "echo loading; sleep 600");
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("duration of 0.5s was over"), HasSubstr("| loading"),
                                 HasSubstr("raise `duration`")));
  EXPECT_EQ(timed_trial().at("status"), "no_metric");
  EXPECT_EQ(timed_trial({"--reparse"}).at("status"), "no_metric");
}

TEST_F(Duration, ATrialThatItCutShortIsRetriedButNotOneThatEndedWithoutAMetric) {
  const auto words = experiment(std::string(rate_metric) + R"(launcher: each
parameters: {x: [slow, mute]}
command: if [ {{x}} = slow ]; then if [ -e warm ]; then echo rate 9; else sleep 600; fi; fi)");
  sweep(words + Words{"--duration", "1h", "--set", "x=mute"});
  sweep(words + Words{"--duration", "0.5s", "--resume"});
  ASSERT_THAT(support::trial_fields(out(), "status"), ElementsAre("no_metric", "no_metric"));
  folder().write("warm", "");
  const auto again = sweep(words + Words{"--duration", "1h", "--resume", "--retry-failed"});
  EXPECT_THAT(support::trial_fields(out(), "status"),
              testing::UnorderedElementsAre("ok", "no_metric"));
  EXPECT_THAT(again.err, AllOf(HasSubstr("retrying 1 failed trial"),
                               HasSubstr("not retrying 1 trial"), HasSubstr("--reparse")));
}

TEST_F(Duration, TooFewStepsAndAHangPutTheResultInDoubt) {
  EXPECT_THAT(run_for("1s", "echo rate 7; sleep 600").err, HasSubstr("(in doubt)"));
  run_for("7s", "printf 'rate %s\\n' 100 100 100 100; sleep 600");
  for (const auto& trial : {timed_trial(), timed_trial({"--reparse"})})
    EXPECT_THAT(trial.at("doubts").dump(), HasSubstr("see whether it hung"));
}

TEST_F(Duration, ARateThatStillClimbsIsInDoubtAndOneThatHasLevelledOffIsNot) {
  run_for("1s", "printf 'rate %s\\n' $(seq 100 200); sleep 600");
  EXPECT_THAT(timed_trial().at("doubts").dump(), HasSubstr("still drifting"));
  const auto level = run_for(
      "1s", "printf 'rate %s\\n' 5 40 70 $(seq 40 | sed 's/.*/98 103 101 97 101/'); sleep 600");
  EXPECT_EQ(level.status, 0) << level;
  EXPECT_THAT(level.err, Not(HasSubstr("doubt")));
}

TEST_F(Duration, AProgramThatEndsSoonerIsJudgedAsEver) {
  EXPECT_EQ(run_for("1h", "echo rate 50; echo rate 60").status, 0);
  EXPECT_EQ(timed_trial().at("metrics").at("rate"), 60);
  EXPECT_FALSE(timed_trial().contains("duration"));
  EXPECT_EQ(run_for("1h", "printf 'rate %s\\n' 50 50 50; exit 4").status, 1);
  EXPECT_EQ(timed_trial().at("status"), "failed");
}

TEST_F(Duration, BeginsOnceTheServiceIsReady) {
  const auto outcome = sweep(experiment(std::string(rate_metric) + R"(duration: 1s
roles:
  server: {kind: service, command: "sleep 1.5; echo up; sleep 600", ready: {log: up}}
  client: {after: server, command: "printf 'rate %s\\n' 9 9 9; sleep 600"})"));
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(timed_trial().at("metrics").at("rate"), 9);
}

TEST_F(Duration, AResumedRunEndsTheSameAttempt) {
  auto driver = start(experiment(std::string(rate_metric) +
                                 "duration: 4s\nlauncher: each\ncommand: " + endless_steps));
  ASSERT_TRUE(support::eventually_logs(out(), "worker-0.stdout", "rate"));
  driver.signal(SIGKILL);
  driver.wait();
  const auto outcome = sweep({"resume", "out"});
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(timed_trial().at("metrics").at("rate"), 100);
  EXPECT_EQ(timed_trial().at("duration"), 4);
}

TEST_F(Duration, ATimeoutThatWouldComeFirstIsRefused) {
  const auto outcome = run_for("60s", "true", "timeout: 1m\n");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("--duration"), HasSubstr("raise `timeout`")));
}

}  // namespace
