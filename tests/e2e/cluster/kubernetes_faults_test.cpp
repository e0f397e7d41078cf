// Waiting, requests that cannot be met, pods that are taken away, and drivers that are.
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <thread>

#include "tests/e2e/cluster/on_kubernetes.h"

namespace {

class FaultsOnKubernetes : public OnKubernetes {
 protected:
  // Runs in a folder of that name.
  support::Background start_run(const std::string& name, const std::string& yaml) const {
    return start_sweep({folder().write(name + ".yaml", yaml + "\n"), "-o", name});
  }

  void create(const std::string& yaml) const {
    kubectl({"create", "--validate=false", "-f", folder().write("objects.yaml", yaml)});
  }

  // Someone else's pod, which takes all GPUs of a node.
  static std::string rival(const std::string& node, const std::string& priority = "") {
    return fmt::format(R"(---
apiVersion: v1
kind: Pod
metadata: {{generateName: rival-, labels: {{rival: "yes"}}}}
spec:
  priorityClassName: "{}"
  nodeSelector: {{kubernetes.io/hostname: {}}}
  terminationGracePeriodSeconds: 1
  containers: [{{name: it, image: "sweep-test:1", command: [sleep, "600"], resources: {{limits: {{nvidia.com/gpu: 4}}}}}}]
)",
                       priority, node);
  }
  static void remove_rivals() {
    kubectl({"delete", "pods", "-l", "rival", "--now", "--wait=false"});
  }

  static std::string our_objects() {
    return kubectl({"get", "jobs,pods", "-l", "sweep/run", "-o", "name"});
  }

  // Waits until so many attempts have begun to wait for the gate.
  bool has_attempts_at_gate(std::ptrdiff_t count, const std::string& run = "out") const {
    return support::eventually(
        [&] {
          return std::ranges::count(support::files_named(folder() / run, "worker-0.stdout"),
                                    "waiting\n") == count;
        },
        std::chrono::minutes(3));
  }

  static constexpr const char* until_gate = R"(
image: sweep-test:1
mounts: [/mnt:/mnt]
command: "echo waiting; until [ -e /mnt/t/go ]; do sleep 0.1; done; echo 'total images/sec: 100.5'"
)";
};

TEST_F(FaultsOnKubernetes, APartlyScheduledTrialSaysWhyAndGivesItsGpusBack) {
  create(rival("h1"));
  open_gate();
  auto driver = start_run("out", std::string(until_gate) + R"(
kubernetes: {nodes: 'h[1-2]'}
gpus_per_node: 4
lease: 8s
timeout: 7s
parameters: {num_nodes: 2})");
  ASSERT_TRUE(says(driver, "Insufficient nvidia.com/gpu")) << driver.err();
  EXPECT_TRUE(support::eventually([&] {
    return testing::Value(sweep({"status", "out"}).out,
                          testing::ContainsRegex("num_nodes=2: job .* waits .*Insufficient"));
  }));
  create(rival("h2"));
  ASSERT_TRUE(says(driver, "giving those back")) << driver.err();
  EXPECT_TRUE(support::eventually([] {
    return kubectl({"get", "pods", "-l", "rival", "-o", "jsonpath={.items[*].status.phase}"}) ==
           "Running Running";
  }));
  EXPECT_THAT(logs("worker-0.stdout"), testing::IsEmpty());
  remove_rivals();
  ASSERT_EQ(driver.wait().status, 0) << driver.err();
  const auto trial = support::report_of(out())["trials"][0];
  EXPECT_GT(trial["queued_seconds"], 8);
  EXPECT_LT(trial["seconds"], 7);
}

TEST_F(FaultsOnKubernetes, WhatCanNeverStartIsAnErrorAndLackOfMemoryACause) {
  kubectl({"create", "quota", "devices", "--hard=requests.example.com/device=3"});
  const std::string rest = "\ncommand: x\nimage: sweep-test:1\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"kubernetes: true\ngpus_per_node: 5" + rest,
       "no nodes can ever take 1 pod of sweep-test:1 with 5 nvidia.com/gpu .*Insufficient"},
      {"kubernetes: true\ncpu: true\ncommand: x\nimage: 127.0.0.1:1/absent:1",
       "the image cannot be pulled for 1 pod of 127.0.0.1:1/absent:1 .*connection refused"},
      {"kubernetes: {gpu_resource: example.com/device}\ngpus_per_node: 2\n"
       "parameters: {num_nodes: 2}" +
           rest,
       "quota.*example.com/device"}};
  std::vector<support::Background> drivers;
  drivers.reserve(cases.size());
  for (const auto& each : cases)
    drivers.push_back(start_run(fmt::format("run{}", drivers.size()), each.first));

  // The first kills only the process. Files in memory leave no room for the holder either.
  auto hungry = start_run("out", R"(
kubernetes: {pod: {containers: [{resources: {limits: {memory: 32Mi}}}]}}
image: sweep-test:1
cpu: true
parameters: {eat: [tail /dev/zero, 'while :; do cat /dev/zero >>/dev/shm/all; done']}
command: sh -c {{eat}})");
  EXPECT_EQ(hungry.wait().status, 1) << hungry.err();
  EXPECT_THAT(fields("status"), ElementsAre("failed", "failed")) << hungry.err();
  EXPECT_THAT(fields("cause"), Each("host_oom"));

  for (std::size_t i = 0; i < cases.size(); ++i) {
    const auto outcome = drivers[i].wait();
    EXPECT_EQ(outcome.status, 2) << outcome;
    EXPECT_THAT(outcome.err, testing::ContainsRegex("error: .*" + cases[i].second));
  }
}

TEST_F(FaultsOnKubernetes, AnEvictedOrPreemptedTrialIsLostAndTriedAgain) {
  auto driver = start_run("out", std::string(until_gate) + R"(
kubernetes: true
gpus_per_node: 1
retries: 2
parameters: {num_nodes: 2})");
  ASSERT_TRUE(has_attempts_at_gate(1)) << driver.err();
  const auto names = of_our_pods(".metadata.name");
  cluster({"evict", names.substr(0, names.find(' '))});
  ASSERT_TRUE(has_attempts_at_gate(2)) << driver.err();
  EXPECT_THAT(driver.err(), testing::ContainsRegex("lost .*the pod on h. was evicted"));

  const auto nodes = of_our_pods(".spec.nodeName");
  const auto node = nodes.substr(nodes.rfind(' ') + 1);
  create(rival(node, "system-cluster-critical"));
  EXPECT_TRUE(says(driver, "the pod on " + node + " was pre-empted")) << driver.err();
  open_gate();
  EXPECT_EQ(driver.wait().status, 0) << driver.err();
  EXPECT_THAT(fields("status"), ElementsAre("ok"));
  EXPECT_THAT(support::read_file(out() / "journal.jsonl"),
              testing::ContainsRegex(R"("cause":"evicted".*"cause":"preempted")"));
  remove_rivals();
}

TEST_F(FaultsOnKubernetes, CtrlCRemovesOneRunAndTheLeaseAllThatADeadDriverLeft) {
  const auto on_h1 =
      std::string(until_gate) +
      "kubernetes: {node_selector: {kubernetes.io/hostname: h1}}\ngpus_per_node: 4\n";
  auto doomed = start_run("out", on_h1 + "lease: 8s\npack: true\nrepeats: 2");
  ASSERT_TRUE(has_attempts_at_gate(1)) << doomed.err();
  ASSERT_TRUE(
      support::eventually([] { return of_our_pods(".status.phase") == "Running Pending"; }));
  const auto before = our_objects();

  auto interrupted = start_run("other", on_h1);
  ASSERT_TRUE(says(interrupted, "waits")) << interrupted.err();
  interrupted.signal(SIGINT);
  EXPECT_EQ(interrupted.wait().status, 130);
  EXPECT_EQ(our_objects(), before);

  // As Kueue does, so that the Job has no pod that could end it.
  const auto jobs = of_our_pods(".metadata.labels.sweep/job");
  doomed.signal(SIGKILL);
  doomed.wait();
  kubectl(
      {"patch", "job", jobs.substr(jobs.find(' ') + 1), "-p", R"({"spec": {"suspend": true}})"});
  EXPECT_TRUE(support::eventually([] {
    std::this_thread::sleep_for(std::chrono::seconds(1));  // kubectl is costly
    return our_objects().empty();
  })) << our_objects();

  auto resumed = start_sweep({"resume", "out"});
  EXPECT_TRUE(says(resumed, "the run no longer has the pods")) << resumed.err();
  resumed.signal(SIGINT);
  EXPECT_EQ(resumed.wait().status, 130);
}

TEST_F(FaultsOnKubernetes, DeletingAllJobsCostsOneAttempt) {
  auto driver = start_run("out", std::string(until_gate) + "kubernetes: true\ncpu: true");
  ASSERT_TRUE(has_attempts_at_gate(1)) << driver.err();
  kubectl({"delete", "jobs", "-l", "sweep/run", "--wait=false"});
  ASSERT_TRUE(says(driver, "trying it again")) << driver.err();
  open_gate();
  EXPECT_EQ(driver.wait().status, 0) << driver.err();
  EXPECT_THAT(fields("status"), ElementsAre("ok"));
}

using DISABLED_LongFaultsOnKubernetes = FaultsOnKubernetes;

TEST_F(DISABLED_LongFaultsOnKubernetes, ARunOutlastsAnExpiredLoginAQuotaOfJobsAndACopyOfItsFolder) {
  const auto client = folder().write("bin/kubectl", R"(#!/bin/sh
echo 'plugin: using the cached token' >&2
if [ -e expired ]; then echo 'error: You must be logged in to the server (Unauthorized)' >&2; exit 1; fi
PATH=${PATH#*:} exec kubectl "$@"
)");
  std::filesystem::permissions(client, std::filesystem::perms::owner_all);
  kubectl({"create", "quota", "jobs", "--hard=count/jobs.batch=2"});
  const auto file = folder().write(
      "packed.yaml", std::string(until_gate) +
                         "kubernetes: true\ncpu: true\npack: true\nrepeats: 2\nlease: 20s\n");
  auto driver = start_on_driver(
      {"sh", "-c", R"(PATH=$PWD/bin:$PATH exec "$0" "$1" -o out)", support::sweep_program(), file});
  ASSERT_TRUE(has_attempts_at_gate(1)) << driver.err();
  ASSERT_TRUE(says(driver, "exceeded quota: jobs")) << driver.err();

  // As on a colleague's machine.
  const auto before = our_objects();
  kubectl({"annotate", "jobs", "-l", "sweep/run", "--overwrite", "--field-selector",
           "metadata.name!=sweep-" + support::report_of(out())["run_id"].get<std::string>() + "-1",
           "sweep/owner=ada@elsewhere"});
  std::filesystem::copy(out(), folder() / "copy", std::filesystem::copy_options::recursive);
  EXPECT_THAT(sweep({"clean", "copy"}).err, testing::ContainsRegex("live driver .*ada@elsewhere"));
  EXPECT_EQ(our_objects(), before);

  folder().write("expired", "");
  ASSERT_TRUE(says(driver, "cannot renew the run's lease")) << driver.err();
  std::filesystem::remove(folder() / "expired");
  open_gate();
  EXPECT_EQ(driver.wait().status, 0) << driver.err();
  EXPECT_THAT(fields("status"), ElementsAre("ok", "ok"));
  EXPECT_THAT(logs("worker-0.stdout"), testing::SizeIs(2));
}

TEST_F(DISABLED_LongFaultsOnKubernetes, ALostNodeCostsOneAttemptAndLeavesNoPod) {
  auto driver = start_run(
      "out", std::string(until_gate) + "kubernetes: true\ncpu: true\nparameters: {num_nodes: 2}");
  ASSERT_TRUE(has_attempts_at_gate(1)) << driver.err();
  const auto node = of_our_pods(".spec.nodeName").substr(0, 2);
  cluster({"cut", node});
  ASSERT_TRUE(has_attempts_at_gate(2)) << driver.err();
  EXPECT_THAT(driver.err(), testing::ContainsRegex("lost .*the node " + node + " was lost"));
  open_gate();
  EXPECT_EQ(driver.wait().status, 0) << driver.err();
  EXPECT_EQ(our_objects(), "");
}

// It is away for so long that the control plane takes every node for lost.
TEST_F(DISABLED_LongFaultsOnKubernetes, TrialsOutlastALongOutageOfTheApiServer) {
  auto driver =
      start_run("out", std::string(until_gate) +
                           "kubernetes: true\ncpu: true\nparameters: {num_nodes: 2}\nrepeats: 2");
  ASSERT_TRUE(has_attempts_at_gate(1)) << driver.err();
  cluster({"stop-api"});
  std::this_thread::sleep_for(std::chrono::seconds(50));
  cluster({"start-api"});
  ASSERT_TRUE(says(driver, "connected again")) << driver.err();
  std::this_thread::sleep_for(std::chrono::seconds(25));
  open_gate();
  EXPECT_EQ(driver.wait().status, 0) << driver.err();
  EXPECT_THAT(logs("worker-0.stdout"), testing::SizeIs(2)) << driver.err();
}

TEST_F(DISABLED_LongFaultsOnKubernetes, ARunUnderWayWaitsForItsQuotaAndItsQueue) {
  auto driver =
      start_run("out", std::string(until_gate) + "kubernetes: true\ngpus_per_node: 4\nrepeats: 2");
  ASSERT_TRUE(has_attempts_at_gate(1)) << driver.err();
  create(rival(of_our_pods(".spec.nodeName")));
  kubectl({"create", "quota", "gpus", "--hard=requests.nvidia.com/gpu=4"});
  open_gate();
  ASSERT_TRUE(says(driver, "waits (exceeded quota: gpus")) << driver.err();
  const auto job = "sweep-" + support::report_of(out())["run_id"].get<std::string>() + "-2";
  kubectl({"patch", "job", job, "-p", R"({"spec": {"suspend": true}})"});
  EXPECT_THAT(sweep({"status", "out"}).out, HasSubstr("suspended until its queue admits it"));
  kubectl({"delete", "quota", "gpus"});
  kubectl({"patch", "job", job, "-p", R"({"spec": {"suspend": false}})"});
  EXPECT_EQ(driver.wait().status, 0) << driver.err();
  remove_rivals();
}

}  // namespace
