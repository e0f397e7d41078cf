#include <fmt/format.h>

#include "tests/e2e/cluster/on_sagemaker.h"

namespace {

TEST_F(OnSageMaker, AGridOfDatasetsAndScriptsGivesItsTable) {
  aws("sagemaker", R"({"long_history": true})");
  aws("put", R"({"small/a": "12345", "large/a": "1234567890", "large/b": "1234567890", "l": "x"})");
  const std::string print = "echo PipeModeDatasetOp::Dataset::Iterator read_GB/s: ";
  folder().write("code/once.sh", print + "$(wc -c </opt/ml/input/data/train_0)");
  folder().write("code/lib/twice.sh",
                 print + "$(cat /opt/ml/input/data/train_0 /opt/ml/input/data/train_1 | wc -c)");
  create_symlink("lib/twice.sh", folder() / "code/twice.sh");
  const auto outcome = sweep(jobs_of(R"(
  inputs: {train: {s3: "s3://bucket/{{dataset}}/", mode: Pipe}, labels: s3://bucket/small/a}
  hyperparameters: {file: "file://{{script}}"}
image: sweep-test
launcher: each
upload: code
pack: true
metrics: pipemode
command: cat $SM_CHANNEL_LABELS/a /opt/ml/input/config/hyperparameters.json >&2; sh {{script}}
parameters: {dataset: [small, large], script: [once.sh, twice.sh]})"));
  ASSERT_EQ(outcome.status, 0) << outcome;
  std::vector<double> means;
  const auto report = support::report_of(out());
  for (const auto& point : report["points"])
    means.push_back(point["metrics"]["throughput"]["mean"]);
  EXPECT_THAT(means, ElementsAre(5, 10, 20, 40));
  EXPECT_THAT(outcome.out, HasSubstr("twice.sh"));
  EXPECT_THAT(logs("worker-0.stderr"),
              testing::Contains(testing::StartsWith(
                  R"(12345{"file": "file://once.sh", "dataset": "large", "script": "once.sh")")));
  EXPECT_THAT(of_jobs("TrainingJobStatus"), AllOf(testing::SizeIs(4), Each("Completed")));
}

TEST_F(OnSageMaker, AwkwardLogsOfTwoHostsArriveWholeOnceAndInOrder) {
  aws("logs", R"({"page_size": 150, "empty_pages": true, "late": 3})");
  aws("sagemaker", R"({"unknown_for": 1, "late_names": 2})");
  aws("fault", R"({"operation": "CreateTrainingJob", "code": "InternalFailure", "status": 500,
                   "after": true, "times": 1})");
  aws("fault", R"({"operation": "FilterLogEvents", "code": "ThrottlingException", "skip": 3,
                   "times": 1})");
  std::string wide;
  for (int i = 0; i < 10000; ++i) wide += "€";
  const auto outcome = sweep(jobs_of(fmt::format(R"(
image: sweep-test-bash
launcher: each
env: {{WIDE: "x{}"}}
parameters: {{num_nodes: 2}}
command: |
  grep -c algo- /etc/hosts >&2
  seq 200; echo "$WIDE"; printf '\ttab #011 \\n\r\n\nsweep 1 @ 1 end\ntotal images/sec: 7')",
                                                 wide)));
  ASSERT_EQ(outcome.status, 0) << outcome;
  std::string expected;
  for (int i = 1; i <= 200; ++i) expected += fmt::format("{}\n", i);
  expected += "x" + wide + "\n\ttab #011 \\n\r\n\nsweep 1 @ 1 end\ntotal images/sec: 7";
  for (const auto* name : {"worker-0", "worker-1"}) {
    EXPECT_THAT(logs(name + std::string(".stdout")), ElementsAre(expected));
    EXPECT_THAT(logs(name + std::string(".stderr")), ElementsAre("3\n"));
  }
  EXPECT_THAT(of_jobs("TrainingJobStatus"), ElementsAre("Completed"));
  EXPECT_TRUE(was_called("PutObject")) << "the script fits into no request";
}

TEST_F(OnSageMaker, RolesWaitForEachOtherAndRelayAcrossHostsAndTheJobEndsByItself) {
  cluster({"load", "python"});
  const auto outcome = sweep(jobs_of(R"(
image: sweep-test-python
parameters: {num_nodes: 2}
metrics: [{name: rate, regex: 'rate (\d+)'}]
roles:
  server:
    kind: service
    command: |
      sleep {{rank}}; cd {{trial_dir}}; echo {{rank}} $GLOO_SOCKET_IFNAME >own
      exec busybox httpd -f -p {{port}}
  client:
    replicas: 1
    relay: true
    after: server
    command: |
      for each in $(echo {{server.endpoints}} | tr , ' '); do wget -qO- $each/own; done
      echo sweep-relay 1 rate 12 >&2
      until wget -qO- ${each}/inbox 2>/dev/null; do sleep 0.1; done)"));
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(logs("client-0.stdout"), ElementsAre("0 eth0\n1 eth0\nrate 12\n"));
  EXPECT_THAT(of_jobs("TrainingJobStatus"), ElementsAre("Completed"));
}

TEST_F(OnSageMaker, AJobThatEndsWhileNoDriverWatchesIsReadOnResuming) {
  mount_gate();
  auto driver = start_sweep(
      jobs_of(fmt::format("image: sweep-test\nlauncher: each\ncommand: |\n  echo one; {}; {}", gate,
                          support::print_result)));
  ASSERT_TRUE(logs_text("worker-0.stdout", "one")) << driver.err();
  driver.signal(SIGKILL);
  driver.wait();
  const auto name = of_jobs("TrainingJobName").at(0);
  EXPECT_THAT(sweep({"status", "out"}).out,
              testing::ContainsRegex("training job " + name + ": (Training|InProgress)"));
  open_gate();
  ASSERT_TRUE(in_time([] { return of_jobs("TrainingJobStatus").at(0) == "Completed"; }));
  const auto resumed = sweep({"resume", "out"});
  EXPECT_EQ(resumed.status, 0) << resumed;
  EXPECT_THAT(logs("worker-0.stdout"), ElementsAre("one\ntotal images/sec: 100.5\n"));
  EXPECT_THAT(of_jobs("TrainingJobName"), ElementsAre(name));
}

TEST_F(OnSageMaker, CleanStopsAJobWhoseCreationWasNeverAnsweredAndNoOther) {
  aws("sagemaker", R"({"held": true, "unlisted": true})");
  aws("fault", R"({"operation": "CreateTrainingJob", "hold": true})");
  auto driver = start_sweep(jobs_of("image: sweep-test\nlauncher: each\ncommand: x"));
  ASSERT_TRUE(in_time([] { return !of_jobs("TrainingJobName").empty(); })) << driver.err();
  driver.signal(SIGKILL);
  driver.wait();
  const auto name = of_jobs("TrainingJobName").at(0);
  for (const auto& other : {name + "-copy-1", "my-" + name})
    aws("other-job", fmt::format(R"({{"name": "{}"}})", other));
  EXPECT_EQ(sweep({"clean", "out"}).out, "stopped training job " + name + "\n");
}

TEST_F(OnSageMaker, ALackOfCapacityThatOutlastsTheRetriesIsTheTrialsCause) {
  aws("sagemaker", R"({"failures": ["CapacityError: None left.", "CapacityError: None left."]})");
  const auto outcome = sweep(jobs_of("image: sweep-test\nlauncher: each\nretries: 1\ncommand: x"));
  EXPECT_EQ(of_jobs("TrainingJobName").size(), 2) << outcome;
  EXPECT_THAT(fields("status"), ElementsAre("skipped"));
  EXPECT_THAT(fields("cause"), ElementsAre("no_capacity"));
}

TEST_F(OnSageMaker, ATooSmallQuotaEndsTheRunWithTheRemedy) {
  aws("sagemaker", R"({"quota": 0})");
  const auto outcome = sweep(jobs_of("image: sweep-test\nlauncher: each\ncommand: x"));
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("quota does not allow a training job of 1 x ml.c5.xlarge"));
}

}  // namespace
