#include "tests/e2e/cluster/on_ec2.h"

namespace {

using ::testing::IsEmpty;
using ::testing::SizeIs;

TEST_F(OnEc2, APsWorkerSweepGivesItsTableAndCostsAndEndsEachInstanceOnceItIsNotNeeded) {
  const auto outcome = sweep(experiment(
      rented(", price_per_hour: {g5.12xlarge: 6, c5.large: 1.2}", "g5.12xlarge") + R"yaml(
image: sweep-test
mounts: ["/mnt/t:/t"]
launcher: tf-ps
roles: {ps: {instance_type: c5.large}}
parameters: {num_nodes: [1, 2]}
setup: echo setup >>/mnt/t/hooks
teardown: echo teardown >>/mnt/t/hooks
command: >-
  sh -c 'echo {{role}} {{num_nodes}} >>/t/roles; [ {{role}} = worker ] || exec sleep 999;
  sleep 1; echo "total images/sec: $((100 * {{num_nodes}}))"' train)yaml"));
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.err,
              HasSubstr("rents 2 × g5.12xlarge and 2 × c5.large for ps, at $14.40 an hour"));
  EXPECT_THAT(outcome.err,
              AllOf(HasSubstr("of waiting for instances"), Not(HasSubstr(" in job "))));
  EXPECT_THAT(outcome.err,
              ::testing::ContainsRegex("% idle; [0-9.ms]+ of waiting for instances\n"));
  EXPECT_THAT(outcome.err, Not(HasSubstr("in the queue")));
  EXPECT_THAT(outcome.out, HasSubstr("\tcost\twork_per_dollar\t"));
  EXPECT_THAT(logs("report.html"), ElementsAre(HasSubstr("images/$")));

  const auto report = support::report_of(out());
  const auto& larger = report["points"][1];
  EXPECT_EQ(larger["total_gpus"], 8);
  EXPECT_EQ(larger["metrics"]["throughput"]["mean"], 200);
  EXPECT_DOUBLE_EQ(larger["work_per_dollar"], 200 * 3600 / 14.4);
  EXPECT_DOUBLE_EQ(report["points"][0]["price_per_hour"], 7.2);
  EXPECT_NEAR(larger["cost"], report["trials"][0]["seconds"].get<double>() * 14.4 / 3600, 1e-5);

  const auto all = instances();
  ASSERT_THAT(all, SizeIs(4));
  const std::array roles{"worker 2\nworker 1\n", "worker 2\n", "ps 2\nps 1\n", "ps 2\n"};
  for (std::size_t i = 0; i < roles.size(); ++i) {
    EXPECT_EQ(on(all[i]["host"], "cat /mnt/t/roles").out, roles.at(i));
    EXPECT_EQ(on(all[i]["host"], "cat /mnt/t/hooks").out, "setup\nteardown\n");
  }
  const auto ends = requests("TerminateInstances");
  ASSERT_THAT(ends, SizeIs(2));
  EXPECT_THAT(ends[0]["InstanceIds"], ElementsAre(all[1]["id"], all[3]["id"]));
  for (const auto& entry : std::filesystem::directory_iterator(out()))
    EXPECT_THAT(entry.path().string(), Not(HasSubstr("ec2-login")));
}

TEST_F(OnEc2, ARequestIsRepeatedThroughThrottlingNoCapacityAndALostAnswerButRentsOnce) {
  aws("ec2", R"({"unknown_for": 1, "empty_pages": true, "no_nitro": true})");
  aws("fault", R"({"operation": "RunInstances", "code": "RequestLimitExceeded", "times": 1})");
  aws("fault",
      R"({"operation": "RunInstances", "code": "InsufficientInstanceCapacity", "times": 1})");
  aws("fault",
      R"({"operation": "RunInstances", "code": "InternalError", "after": true, "times": 1})");
  const auto outcome = sweep(one_trial(rented()));
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.err,
              AllOf(HasSubstr("stop throttling"), HasSubstr("to have capacity for 1 × c5.large")));
  EXPECT_THAT(requests("RunInstances"), SizeIs(4));
  EXPECT_THAT(instances(), SizeIs(1));
}

TEST_F(OnEc2, ADriverKilledBeforeTheAnswerIsResumedOnThatVeryInstance) {
  aws("ec2", R"({"unknown_for": 1})");
  aws("fault", R"({"operation": "RunInstances", "hold": true})");
  auto driver = start_sweep(one_trial(rented()));
  ASSERT_TRUE(is_asked("RunInstances")) << driver.err();
  kill_driver(driver);
  aws("heal");
  const auto resumed = sweep({"resume", "out"});
  EXPECT_EQ(resumed.status, 0) << resumed;
  EXPECT_THAT(instances(), SizeIs(1));

  auto other_type = one_trial(rented("", "m5.large") + "repeats: 2\n");
  other_type.emplace_back("--resume");
  EXPECT_THAT(sweep(other_type).err, HasSubstr("has results from c5.large, not m5.large"));
}

TEST_F(OnEc2, AnInstanceEndsItselfIfNobodyEverLogsIn) {
  aws("fault", R"({"operation": "RunInstances", "hold": true})");
  auto driver = start_sweep(one_trial(rented() + "lease: 3s\n"));
  ASSERT_TRUE(is_asked("RunInstances")) << driver.err();
  kill_driver(driver);
  EXPECT_TRUE(all_instances_end());
  EXPECT_EQ(instances()[0]["reason"], "Client.InstanceInitiatedShutdown");
}

TEST_F(OnEc2, StatusAndCleanFindADeadRunsInstanceButNotACopyOfItsTags) {
  aws("fault", R"({"operation": "RunInstances", "hold": true})");
  auto driver = start_sweep(one_trial(rented()));
  ASSERT_TRUE(is_asked("RunInstances")) << driver.err();
  kill_driver(driver);
  const auto sent = requests("RunInstances").front();
  nlohmann::json copy;
  for (const auto& tag : sent["TagSpecifications"][0]["Tags"])
    copy["tags"][tag["Key"].get<std::string>()] = tag["Value"];
  aws("bystander", copy.dump());
  const std::string id = instances()[0]["id"];
  EXPECT_THAT(sweep({"status", "out"}).out, HasSubstr("instance " + id + " (c5.large"));
  EXPECT_THAT(sweep({"clean", "out"}).out,
              testing::MatchesRegex("terminated instance " + id + "[^\n]*\n"));
}

TEST_F(OnEc2, ASpotInterruptionCostsAnAttemptAndExpiredCredentialsNoInstance) {
  auto driver = start_sweep(gated_trial(rented(", spot: true")));
  ASSERT_TRUE(support::eventually_logs(out(), "worker-0.stdout", "waiting")) << driver.err();
  aws("interrupt", nlohmann::json{{"id", instances()[0]["id"]}}.dump());
  ASSERT_TRUE(support::eventually([&] { return logs("worker-0.stdout").size() == 2; }))
      << driver.err();
  aws("fault", R"({"operation": "*", "code": "RequestExpired"})");
  open_gate();
  const auto outcome = driver.wait();
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("EC2 took the spot instance"),
                                 HasSubstr("aws sso login"), HasSubstr("sweep clean")));
  EXPECT_TRUE(all_instances_end());
  EXPECT_THAT(instances(), SizeIs(2));
}

TEST_F(OnEc2, AHostThatLacksTheConsolesKeyIsNotLoggedInTo) {
  aws("ec2", R"({"forged_key": true})");
  auto arguments = one_trial(rented());
  arguments.emplace_back("--accept-new-host-keys");
  const auto outcome = sweep(arguments);
  EXPECT_EQ(outcome.status, 2) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("lacks the host keys that the console"));
  EXPECT_THAT(logs("worker-0.stdout"), IsEmpty());
}

TEST_F(OnEc2, MissingRulesAreNamedBeforeAnythingIsRented) {
  const auto group = aws("security-group", R"({"ports": [[80, 443]]})");
  const auto outcome =
      sweep(one_trial(rented(", security_groups: " + group) + "parameters: {num_nodes: 2}\n"));
  EXPECT_EQ(outcome.status, 2) << outcome;
  EXPECT_THAT(outcome.err, AllOf(HasSubstr(group + " for TCP port 22"),
                                 HasSubstr(group + " for all traffic from that group itself")));
  EXPECT_THAT(requests("RunInstances"), IsEmpty());
}

TEST_F(OnEc2, CheckWarnsThatTheDefaultGroupAdmitsOnlyItsMembers) {
  const auto file = folder().write("check.yaml", rented() + "cpu: true\ncommand: train\n");
  const auto outcome = sweep({"check", file});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("default security group for TCP port 22"));
  EXPECT_THAT(instances(), IsEmpty());
}

TEST_F(OnEc2, AConsoleThatStaysSilentCostsOneInstanceAndNotOneForEachTrial) {
  aws("ec2", R"({"silent_console": true})");
  const auto outcome = sweep(one_trial(rented() + "lease: 3s\nrepeats: 2\n"));
  EXPECT_EQ(outcome.status, 2) << outcome;
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("showed no host keys"), HasSubstr("raise `lease`")));
  EXPECT_THAT(instances(), SizeIs(1));
}

TEST_F(OnEc2, AQuotaStopsTheRunAndEndsWhatItHadRented) {
  aws("fault", R"({"operation": "RunInstances", "code": "VcpuLimitExceeded", "skip": 1})");
  const auto outcome =
      sweep(one_trial(rented() + "launcher: tf-ps\nroles: {ps: {instance_type: t3.micro}}\n"));
  EXPECT_EQ(outcome.status, 2) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("quota does not allow 1 × t3.micro for ps"));
  EXPECT_THAT(instances(), SizeIs(1));
}

class LongFaultsOnEc2 : public OnEc2 {};

TEST_F(LongFaultsOnEc2, DISABLED_TypesRunInTurnAndOneWithoutCapacityIsLeftForResume) {
  aws("ec2", R"({"sold_out": ["c5.large"]})");
  const auto group = aws("security-group", R"({"ports": [[0, 65535]]})");
  const auto outcome =
      sweep(one_trial(rented(", capacity_wait: 1s, security_groups: " + group, "{{type}}") +
                      "parameters: {batch_size: [1, 2], type: [c5.large, m5.large, r5.large]}\n"));
  EXPECT_THAT(outcome.err, HasSubstr("EC2 has no capacity for 1 × c5.large")) << outcome;
  EXPECT_THAT(fields("status"), ElementsAre("skipped", "skipped", "ok", "ok", "ok", "ok"));
  const auto all = instances();
  ASSERT_THAT(all, SizeIs(2));
  EXPECT_LE(all[0]["ended"], all[1]["launched"]);
  aws("ec2");
  EXPECT_EQ(sweep({"resume", "out"}).status, 0);
  EXPECT_THAT(fields("status"), Each("ok"));
  EXPECT_THAT(instances(), SizeIs(3));
}

// At each call, the service has done the work and the driver has not heard of it.
TEST_F(LongFaultsOnEc2, DISABLED_ADriverKilledAtAnyCallIsResumedWithoutDoublingOrForgetting) {
  for (int calls = 0;; ++calls) {
    SCOPED_TRACE(calls);
    remove_all(out());
    aws("fault", fmt::format(R"({{"operation": "*", "hold": true, "skip": {}}})", calls));
    auto driver = start_sweep(one_trial(rented() + R"(
parameters: {num_nodes: [1, 2]}
roles: {worker: {}, side: {kind: service, gpus: 0, replicas: 1, instance_type: t3.micro, command: sleep 999}}
)"));
    ASSERT_TRUE(support::eventually(
        [&] { return !driver.running() || std::ranges::count(aws("requests"), '\n') > calls; },
        std::chrono::minutes(3)));
    if (!driver.running()) {
      EXPECT_EQ(driver.wait().status, 0) << driver.err();
      EXPECT_GE(calls, 8);
      return;
    }
    kill_driver(driver);
    aws("heal");
    if (!exists(out())) {  // the pre-flight only asks, and comes before the run has a folder
      EXPECT_THAT(aws("requests"), testing::Not(HasSubstr("RunInstances")));
      ASSERT_EQ(cluster({"leftovers"}).out, "");
      continue;
    }
    const auto resumed = sweep({"resume", "out"});
    EXPECT_EQ(resumed.status, 0) << resumed;
    EXPECT_THAT(fields("status"), ElementsAre("ok", "ok"));
    EXPECT_THAT(instances(), SizeIs(3)) << resumed;
    ASSERT_EQ(cluster({"leftovers"}).out, "");
  }
}

TEST_F(LongFaultsOnEc2, DISABLED_TheLeaseKeepsAnInstanceWhileTheDriverLivesAndEndsItAfterwards) {
  auto driver = start_sweep(gated_trial(rented() + "lease: 15s\n"));
  ASSERT_TRUE(support::eventually_logs(out(), "worker-0.stdout", "waiting")) << driver.err();
  EXPECT_FALSE(support::eventually([] { return instances()[0]["state"] != "running"; },
                                   std::chrono::seconds(40)));
  kill_driver(driver);
  EXPECT_TRUE(all_instances_end());
  open_gate();
  const auto resumed = sweep({"resume", "out"});
  EXPECT_EQ(resumed.status, 0) << resumed;
  EXPECT_THAT(instances(), SizeIs(2));
}

TEST_F(LongFaultsOnEc2, DISABLED_MaxLifetimeEndsAnInstanceUnderALiveDriverWhichRentsNoMore) {
  const auto outcome = sweep(gated_trial(rented(", max_lifetime: 45s")));
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("has reached its max_lifetime of 45s"));
  EXPECT_THAT(instances(), SizeIs(1));
}

TEST_F(LongFaultsOnEc2, DISABLED_AClosedPortIsAnsweredWithTheRuleToAdd) {
  cluster({"cut", "h1"});
  const auto outcome = sweep(one_trial(rented() + "lease: 30s\n"));
  EXPECT_EQ(outcome.status, 2) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("for TCP port 22 from this machine's address"));
}

}  // namespace
