// These take too many calls of `aws` for the default run.
#include <fmt/format.h>

#include "tests/backends/contract.h"
#include "tests/e2e/cluster/on_sagemaker.h"

INSTANTIATE_TEST_SUITE_P(DISABLED_LongFaultsOnSageMaker, BackendContract,
                         testing::Values(BackendUnderTest{
                             .name = "sagemaker",
                             .settings = std::string(sagemaker_settings) + "image: sweep-test",
                             .has_shell = false,
                             .needs_cluster = true,
                             .loads = "aws",
                             .uploads_without_shell = true}),
                         testing::PrintToStringParamName());

namespace {

class LongFaultsOnSageMaker : public OnSageMaker {
 protected:
  std::vector<std::string> waiting_job(const std::string& more = "") const {
    return jobs_of(
        fmt::format("image: sweep-test\nlauncher: each\n{}\ncommand: |\n  echo one; {}; {}", more,
                    gate, support::print_result));
  }
  std::vector<std::string> quick_job(const std::string& more = "") const {
    return jobs_of(fmt::format("image: sweep-test\nlauncher: each\n{}\ncommand: |\n  {}", more,
                               support::print_result));
  }
};

TEST_F(LongFaultsOnSageMaker, DISABLED_ParameterServersAreStoppedWhereTheImageHasNoPython) {
  const auto outcome = sweep(jobs_of(R"(
image: sweep-test
launcher: tf-ps
parameters: {num_nodes: 2}
command: |
  sh -c 'echo "$@"; case "$*" in *job_name=ps*) sleep 999;; esac; echo total images/sec: 3' sh)"));
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(logs("worker-1.stdout"),
              ElementsAre(HasSubstr("--ps_hosts=algo-1:50001,algo-2:50001")));
}

TEST_F(LongFaultsOnSageMaker, DISABLED_ALackOfCapacityIsTriedAgainAndAMissingInputIsSkipped) {
  aws("put", R"({"here/a": "1"})");
  aws("sagemaker",
      R"({"failures": ["CapacityError: Unable to provision requested ML capacity."]})");
  const auto outcome = sweep(jobs_of(R"(
  inputs: {train: "s3://bucket/{{set}}"}
image: sweep-test
launcher: each
parameters: {set: [here, absent]}
command: echo 'total images/sec:' 1)"));
  EXPECT_THAT(outcome.err, HasSubstr("AWS had no capacity for job sweep-"));
  EXPECT_THAT(outcome.err, HasSubstr("No S3 objects found"));
  EXPECT_THAT(fields("status"), ElementsAre("ok", "skipped")) << outcome;
}

TEST_F(LongFaultsOnSageMaker, DISABLED_TrialsTakeTurnsUnderAQuota) {
  mount_gate({{"quota", 1}});
  auto driver = start_sweep(waiting_job("pack: true\nrepeats: 2"));
  EXPECT_TRUE(says(driver, "other jobs use up the quota")) << driver.err();
  open_gate();
  EXPECT_EQ(driver.wait().status, 0) << driver.err();
  EXPECT_THAT(of_jobs("TrainingJobStatus"), ElementsAre("Completed", "Completed"));
}

TEST_F(LongFaultsOnSageMaker, DISABLED_ARunWaitsUntilExpiredCredentialsAreRenewed) {
  aws("fault", R"({"operation": "*", "code": "ExpiredTokenException"})");
  const auto refused = sweep(quick_job());
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr("aws sso login"));
  aws("heal");

  mount_gate();
  auto driver = start_sweep(waiting_job());
  ASSERT_TRUE(logs_text("worker-0.stdout", "one")) << driver.err();
  aws("fault", R"({"operation": "*", "code": "ExpiredTokenException"})");
  EXPECT_TRUE(says(driver, "aws sso login")) << driver.err();
  open_gate();
  aws("heal");
  EXPECT_EQ(driver.wait().status, 0) << driver.err();
  EXPECT_THAT(logs("worker-0.stdout"), ElementsAre("one\ntotal images/sec: 100.5\n"));
}

TEST_F(LongFaultsOnSageMaker, DISABLED_AJobThatSomeoneStopsIsLost) {
  mount_gate();
  auto driver = start_sweep(waiting_job("retries: 0"));
  ASSERT_TRUE(logs_text("worker-0.stdout", "one")) << driver.err();
  aws("stop-job", fmt::format(R"({{"name": "{}"}})", of_jobs("TrainingJobName").at(0)));
  EXPECT_THAT(driver.wait().err, HasSubstr("was stopped from outside this run"));
  EXPECT_THAT(fields("status"), ElementsAre("lost"));
}

TEST_F(LongFaultsOnSageMaker, DISABLED_ALogWithAGapGivesNoNumber) {
  aws("logs", R"({"lost": "second"})");
  const auto outcome = sweep(jobs_of(R"(
image: sweep-test
launcher: each
retries: 0
command: echo 'total images/sec:' 1; echo second; echo 'total images/sec:' 2)"));
  EXPECT_THAT(outcome.err, HasSubstr("CloudWatch lacks a part of its log"));
  EXPECT_THAT(fields("status"), ElementsAre("lost"));
}

TEST_F(LongFaultsOnSageMaker, DISABLED_TheTimeLimitEndsAJobWhoseDriverIsDead) {
  mount_gate();
  aws("fault", R"({"operation": "FilterLogEvents", "hold": true, "skip": 1})");
  aws("fault", R"({"operation": "StopTrainingJob", "code": "ThrottlingException"})");
  auto driver = start_sweep(waiting_job("timeout: 15s"));
  ASSERT_TRUE(in_time([&] { return exists(out()) && !logs("worker-0.stdout").empty(); }));
  driver.signal(SIGKILL);
  driver.wait();
  aws("heal");
  ASSERT_TRUE(in_time([] { return of_jobs("TrainingJobStatus").at(0) == "Stopped"; }));
  EXPECT_EQ(sweep({"resume", "out"}).status, 1);
  EXPECT_THAT(fields("status"), ElementsAre("timeout"));
}

TEST_F(LongFaultsOnSageMaker, DISABLED_AnInterruptStopsAJobThatWaitsForInstances) {
  aws("sagemaker", R"({"held": true})");
  auto driver = start_sweep(quick_job());
  ASSERT_TRUE(says(driver, "queued")) << driver.err();
  driver.signal(SIGINT);
  EXPECT_EQ(driver.wait().status, 130);
  EXPECT_THAT(of_jobs("TrainingJobStatus"), ElementsAre(testing::StartsWith("Stop")));
  aws("sagemaker");
  EXPECT_EQ(sweep({"resume", "out"}).status, 0);
  EXPECT_THAT(of_jobs("TrainingJobStatus"), ElementsAre("Stopped", "Completed"));
}

// The driver is killed once the service has carried out a call, and before it has answered.
class LongFaultsOnSageMakerAtEachStep
    : public LongFaultsOnSageMaker,
      public testing::WithParamInterface<std::tuple<std::string, std::string>> {};

TEST_P(LongFaultsOnSageMakerAtEachStep, DISABLED_AKilledDriverLeavesNothingAndDoublesNothing) {
  const auto operation = std::get<0>(GetParam());
  const auto command = std::get<1>(GetParam());
  const bool is_at_the_end = operation == "ListObjectsV2" || operation == "ListTrainingJobs";
  const bool is_in_preflight_too =
      operation == "FilterLogEvents" || operation == "ListTrainingJobs";
  // A list takes two pages.
  const int skip = !is_in_preflight_too ? 0 : operation == "FilterLogEvents" ? 1 : 2;
  mount_gate();
  if (is_at_the_end) open_gate();
  aws("fault", fmt::format(R"({{"operation": "{}", "hold": true, "skip": {}}})", operation, skip));
  folder().write("code/file", "");
  const bool fails = operation == "StopTrainingJob";
  auto driver = start_sweep(waiting_job(fails ? "upload: code\nstall: 1s" : "upload: code"));
  ASSERT_TRUE(in_time([&] {
    const auto calls = aws("requests");
    int count = 0;
    for (auto at = calls.find(operation); at != calls.npos; at = calls.find(operation, at + 1))
      ++count;
    return count > skip;
  })) << driver.err();
  driver.signal(SIGKILL);
  driver.wait();
  aws("heal");

  if (command == "resume") open_gate();
  if (command == "resume" && fails) {
    const auto file = out() / "resolved-experiment.yaml";
    auto text = support::read_file(file);
    folder().write(file, text.replace(text.find("stall: 1"), 8, "stall: 999"));
  }
  const auto outcome = sweep({command, "out"});
  EXPECT_EQ(outcome.status, 0) << outcome;
  if (command != "resume") return;
  EXPECT_THAT(fields("status"), ElementsAre("ok"));
  EXPECT_THAT(of_jobs("TrainingJobStatus"), testing::SizeIs(fails ? 2 : 1));
  EXPECT_EQ(logs("worker-0.stdout").back(), "one\ntotal images/sec: 100.5\n");
}

INSTANTIATE_TEST_SUITE_P(
    Steps, LongFaultsOnSageMakerAtEachStep,
    testing::Combine(testing::Values("PutObject", "CreateTrainingJob", "DescribeTrainingJob",
                                     "FilterLogEvents", "StopTrainingJob", "ListObjectsV2",
                                     "ListTrainingJobs"),
                     testing::Values("resume", "clean")),
    [](const auto& each) { return std::get<0>(each.param) + "_" + std::get<1>(each.param); });

}  // namespace
