#include "tests/e2e/cluster/on_cluster.h"

namespace {

class Reliability : public OnCluster {
 protected:
  // Counts aloud until the gate opens.
  support::Background start_counting(const std::string& settings) {
    auto driver = start_sweep(experiment(settings + R"(
image: sweep-test
mounts: [/mnt:/mnt]
command: |
  echo started >>/mnt/t/starts
  { until [ -e /mnt/t/go ]; do echo line $((n += 1)); sleep 0.05; done
    echo total images/sec: 1;
  } | tee /mnt/t/printed)"));
    EXPECT_TRUE(support::eventually_logs(out(), "worker-0.stdout", "line 2")) << driver.err();
    EXPECT_TRUE(support::eventually_logs(out(), "worker-1.stdout", "line 2"));
    return driver;
  }

  static bool eventually_says(support::Background& driver, const std::string& text) {
    return support::eventually([&] { return driver.err().find(text) != std::string::npos; });
  }

  void expect_one_unbroken_trial(const support::Outcome& outcome) {
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_EQ(on("h2", "cat /mnt/t/starts").out, "started\n");
    EXPECT_THAT(logs("worker-1.stdout"), ElementsAre(on("h2", "cat /mnt/t/printed").out));
  }
};

TEST_F(Reliability, ATrialGoesOnThroughASilentCutAndADroppedSession) {
  auto driver = start_counting("servers: [h1, h2]");
  cluster({"cut", "h2"});
  EXPECT_TRUE(eventually_says(driver, "h2: connection lost"));
  cluster({"mend", "h2"});
  EXPECT_TRUE(eventually_says(driver, "h2: connected again"));
  cluster({"restart-sshd", "h2"});
  open_gate();
  expect_one_unbroken_trial(driver.wait());
  EXPECT_TRUE(
      support::eventually([] { return on("h2", "pgrep -x 'sh|cat' | grep -vx $$").out.empty(); }));
}

TEST_F(Reliability, ResumeReattachesToTheTrialOfAKilledDriver) {
  start_counting("servers: [h1, h2]").signal(SIGKILL);
  EXPECT_THAT(sweep({"check", "-s", "h2"}).err, HasSubstr("whose driver is gone"));
  auto driver = start_sweep({"resume", "out"});
  EXPECT_TRUE(eventually_says(driver, "re-attaching")) << driver.err();
  open_gate();
  expect_one_unbroken_trial(driver.wait());
}

TEST_F(Reliability, TheLeaseEndsTheTrialOfADriverThatIsGoneAndResumeRunsItAgain) {
  start_counting("servers: [h1, h2]\nlease: 5s\nretries: 0").signal(SIGKILL);
  EXPECT_TRUE(
      support::eventually([] { return runs_nothing_of_ours("h1") && runs_nothing_of_ours("h2"); }));
  open_gate();
  const auto outcome = sweep({"resume", "out"});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("the lease ran out"));
  EXPECT_THAT(fields("attempts"), ElementsAre("2"));
}

TEST_F(Reliability, CleanRemovesTheContainersOfADeadRunEvenWithoutTheirSpool) {
  // Otherwise the engine would remove the container itself after the reboot.
  start_counting("servers: [h1, h2]\ncontainer_options: [--rm=false]").signal(SIGKILL);
  cluster({"kill", "h2"});
  cluster({"boot", "h2"});
  const auto outcome = sweep({"clean", "-s", "h[1-4]", "--force"});
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("h1: removed"), HasSubstr("h2: removed container")));
}

TEST_F(Reliability, ADeadHostIsSetAsideAndAllThatStillFitsIsFinished) {
  auto driver =
      start_counting("servers: [h1, h2, h3]\nlease: 5s\nparameters: {num_nodes: [2, 3, 1]}");
  cluster({"kill", "h2"});
  for (const auto* host : {"h1", "h3"}) on(host, "touch /mnt/t/go");
  const auto outcome = driver.wait();
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(fields("status"), ElementsAre("ok", "skipped", "ok"));
  EXPECT_EQ(fields("hosts").at(0), R"(["h1","h3"])");
  EXPECT_EQ(sweep({"resume", "out"}).status, 1);

  cluster({"boot", "h2"});
  open_gate();
  EXPECT_EQ(sweep({"resume", "out"}).status, 0);
  EXPECT_THAT(fields("attempts"), ::testing::UnorderedElementsAre("2", "1", "1"));
}

TEST_F(Reliability, AnEngineRestartLosesTheTrialWhichIsTriedAgainElsewhere) {
  auto driver = start_counting("servers: [h1, h2, h3]\nparameters: {num_nodes: 2}");
  cluster({"restart-docker", "h2"});
  open_gate();
  const auto outcome = driver.wait();
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("worker 1 on h2: the container engine went away"));
  EXPECT_THAT(fields("hosts"), ElementsAre(R"(["h1","h3"])"));
}

TEST_F(Reliability, ResumeGoesOnWithoutAHostWhoseEngineIsDown) {
  start_counting("servers: [h1, h2, h3]\nparameters: {num_nodes: 2}").signal(SIGKILL);
  cluster({"stop-docker", "h2"});
  open_gate();
  const auto outcome = sweep({"resume", "out"});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(fields("hosts"), ElementsAre(R"(["h1","h3"])"));
  cluster({"start-docker", "h2"});
  EXPECT_EQ(sweep({"clean", "out", "--force"}).status, 0);
}

TEST_F(Reliability, AContainerThatRunsOutOfMemoryIsToldFromOneThatIsKilled) {
  const auto outcome = sweep(experiment(R"(
servers: [h1]
image: sweep-test
container_options: [--memory=32m, --memory-swap=32m]
parameters: {megabytes: [100, 1]}
command: dd if=/dev/zero of=/dev/null bs={{megabytes}}M count=1; kill -KILL $$)"));
  EXPECT_THAT(fields("status"), Each("failed")) << outcome;
  EXPECT_THAT(fields("cause"), ElementsAre("host_oom", "null"));
}

TEST_F(Reliability, WhatIsMountedInASpoolIsNotRemovedWithIt) {
  auto driver = start_counting("servers: [h1, h2]\nrepeats: 2");
  // Files that only root can remove make the keeper widen permissions.
  as_root("h1",
          "cd /tmp/sweep-*/ && mkdir -p work/data && mount --bind /mnt/t work/data && "
          "cd files/*/trial && mkdir roots && touch roots/file");
  open_gate();
  EXPECT_THAT(driver.wait().err, HasSubstr("something is mounted"));
  EXPECT_EQ(on("h1", "cat /mnt/t/starts").out, "started\nstarted\n");
  EXPECT_EQ(on("h1", "stat -c %a /mnt/t/starts").out, "644\n");
  as_root("h1", "umount /tmp/sweep-*/work/data");
  EXPECT_EQ(sweep({"clean", "out"}).status, 0);
}

TEST_F(Reliability, AFullDiskOnAHostIsNamedAndGivesNoNumber) {
  ASSERT_EQ(as_root("h1", "mount -t tmpfs -o size=12m,mode=1777 small /tmp").status, 0);
  const auto outcome = sweep(experiment(R"(
servers: [h1]
retries: 0
command: |
  echo total images/sec: 1
  [ -e /mnt/t/go ] || head -c 20M /dev/zero >{{trial_dir}}/big; true)"));
  EXPECT_EQ(on("h1", "ls /tmp").out, "");
  as_root("h1", "umount -l /tmp");
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(fields("cause"), ElementsAre("disk_full"));
  open_gate();
  EXPECT_EQ(sweep({"resume", "out"}).status, 0);
}

TEST_F(Reliability, AFullDiskOnTheDriverEndsTheRunWithAFolderThatResumes) {
  experiment(
      "servers: [h1]\ncommand: 'echo x >>/mnt/t/starts; seq 300000; echo total images/sec: 1'");
  const auto outcome = start_on_driver({"unshare", "--mount", "sh", "-c", R"(
mkdir small && mount -t tmpfs -o size=1m small small || exit
"$0" experiment.yaml -o small/out; echo "first: $?"
mount -o remount,size=16m small && "$0" resume small/out; echo "second: $?"
cp -R small/out out)",
                                        support::sweep_program()})
                           .wait();
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("first: 3"), HasSubstr("second: 0"))) << outcome;
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("No space left"), HasSubstr("sweep resume small/out")));
  EXPECT_TRUE(logs("worker-0.stdout").back() ==
              on("h1", "seq 300000; echo total images/sec: 1").out);
}

TEST_F(Reliability, FetchedOutputDoesNotPileUpOnTheHost) {
  auto driver = start_sweep(experiment(R"(
servers: [h1]
command: "head -c 60M /dev/zero; echo; echo total images/sec: 1; until [ -e /mnt/t/go ]; do sleep 0.1; done")"));
  EXPECT_TRUE(support::eventually([&] {
    return on("h1",
              "[ $(du -sm --apparent-size /tmp/sweep-* | cut -f1) -ge 60 ] && "
              "[ $(du -sm /tmp/sweep-* | cut -f1) -le 25 ]")
               .status == 0;
  }));
  open_gate();
  EXPECT_EQ(driver.wait().status, 0);
  EXPECT_EQ(logs("worker-0.stdout").at(0).size(), (60 << 20) + 21);
}

}  // namespace
