// What a whole run makes of logs that mislead.
#include <nlohmann/json.hpp>

#include "tests/e2e/local/local_test.h"

namespace {

const std::string own_rate = "\nmetrics: [{name: r, regex: 'rate: %{NUMBER}', per: job}]";

class MisleadingLogs : public LocalTest {
 protected:
  nlohmann::json only_trial() const { return support::report_of(out()).at("trials").at(0); }
};

TEST_F(MisleadingLogs, ACrashBehindTeeFailsTheTrialWithItsCause) {
  folder().write("crash.sh",
                 "echo rate: 5; echo 'Traceback (most recent call last):' >&2\n"
                 "echo 'torch.OutOfMemoryError: CUDA out of memory.' >&2; exit 1");
  const auto outcome =
      sweep(experiment("command: sh crash.sh 2>&1 | tee /dev/null\nupload: crash.sh" + own_rate));
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_EQ(only_trial().at("status"), "failed");
  EXPECT_EQ(only_trial().at("cause"), "gpu_oom");
  EXPECT_TRUE(only_trial().at("metrics").empty());
}

TEST_F(MisleadingLogs, APipeWhoseReaderLeavesEarlyIsFine) {
  const auto outcome = sweep(experiment("command: \"yes 'rate: 5' | head -n 3\"" + own_rate));
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.err, Not(HasSubstr("warning")));
}

TEST_F(MisleadingLogs, ATimeoutsExcerptIsOfTheLinesBeforeItWasStopped) {
  const auto outcome =
      sweep(experiment("timeout: 2s\ncommand: trap 'seq -f \"traceback line %g\" 30 >&2; echo CUDA "
                       "out of memory; exit 1' TERM; "
                       "echo waiting at barrier >&2; sleep 600 & wait"));
  EXPECT_THAT(outcome.err,
              AllOf(HasSubstr("| waiting at barrier"), Not(HasSubstr("traceback line"))));
  EXPECT_EQ(only_trial().at("status"), "timeout");
  EXPECT_TRUE(only_trial().at("cause").is_null());
}

TEST_F(MisleadingLogs, AHangAfterTheResultIsCalledThat) {
  const auto outcome =
      sweep(experiment("stall: 2s\ncommand: \"echo 'rate: 5'; sleep 600\"" + own_rate));
  EXPECT_EQ(only_trial().at("status"), "stalled");
  EXPECT_THAT(outcome.err,
              AllOf(HasSubstr("hung after its result"), Not(HasSubstr("raise --stall"))));
}

TEST_F(MisleadingLogs, AUnitOfTimeMakesLowerBetter) {
  sweep(
      experiment("command: 'echo time: {{t}}'\nparameters: {t: [100, 50]}\n"
                 "metrics: [{name: step, unit: ms, regex: 'time: %{NUMBER}'}]"));
  EXPECT_EQ(support::report_of(out()).at("points").at(1).at("best"), true);
}

TEST_F(MisleadingLogs, ASecretThatTheWorkloadPrintsIsInNothingThatWeWriteOrShow) {
  const std::string secret = "hf_Qx7TheSecretValue";
  const auto outcome =
      sweep(experiment("env: {A: {from_env: MINE}}\nbefore_trial: echo $A\n"
                       "command: 'set -x; test -n \"$A\"; echo \"Error: 401 for $A\"; exit 1'" +
                       own_rate) +
                Words{"--verbose"},
            {.env = {{"MINE", secret}}});
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("401 for ********"), Not(HasSubstr(secret))));
  for (const auto& file : std::filesystem::recursive_directory_iterator(out())) {
    if (!file.is_regular_file()) continue;
    EXPECT_THAT(support::read_file(file.path()), Not(HasSubstr(secret))) << file.path();
  }
}

}  // namespace
