#include <nlohmann/json.hpp>

#include "tests/e2e/cluster/on_cluster.h"

namespace {

class TrueGpuCount : public OnCluster {
 protected:
  int total_gpus() const { return support::report_of(out())["points"][0]["total_gpus"]; }

  static void occupy_gpu(const std::string& host, int gpu) {
    as_root(host, "echo '" + std::to_string(gpu) + ", 4711, python, 1200' >/run/fake-gpus/apps");
  }
};

TEST_F(TrueGpuCount, TheDevicesInEnvAreCheckedCountedAndRenumberedInContainers) {
  auto arguments = experiment(R"(
servers: h3
env: {CUDA_VISIBLE_DEVICES: "2,3"}
command: 'echo "$NVIDIA_VISIBLE_DEVICES/$CUDA_VISIBLE_DEVICES total images/sec: 1"')");
  occupy_gpu("h3", 3);
  EXPECT_THAT(sweep(arguments).err, HasSubstr("error: h3: GPU 3 is in use"));
  occupy_gpu("h3", 0);
  ASSERT_EQ(sweep(arguments).status, 0);
  EXPECT_EQ(total_gpus(), 2);

  arguments.insert(arguments.end(), {"-d", "sweep-test"});
  ASSERT_EQ(sweep(arguments).status, 0);
  EXPECT_EQ(total_gpus(), 2);
  EXPECT_THAT(logs("worker-0.stdout"),
              ::testing::UnorderedElementsAre("/2,3 total images/sec: 1\n",
                                              "2,3/0,1 total images/sec: 1\n"));
}

TEST_F(TrueGpuCount, AGpuThatAHostLacksIsRefused) {
  const auto uuid =
      on("h1", "nvidia-smi -i 1 --query-gpu=uuid --format=csv,noheader | tr -d '\\n'").out;
  const auto by_uuid = sweep({"check", "-s", "h1,h2", "--env", "CUDA_VISIBLE_DEVICES=" + uuid});
  EXPECT_THAT(by_uuid.err,
              AllOf(HasSubstr("error: h2: CUDA_VISIBLE_DEVICES in `env` names " + uuid),
                    Not(HasSubstr("h1"))));
  EXPECT_THAT(sweep({"check", "-s", "h1", "--env", "CUDA_VISIBLE_DEVICES=3,4"}).err,
              HasSubstr("names GPU 4, but the host has 0,1,2,3 to give"));
}

TEST_F(TrueGpuCount, OneMachineUnderTwoNamesIsNoPairOfNodesWithTheSameGpus) {
  const auto address = on("h1", "getent hosts h1 | cut -d' ' -f1 | tr -d '\\n'").out;
  for (const auto& alias : {address, std::string("tester@h1:22")}) {
    const auto outcome = sweep({"check", "-s", "h1", "h2", alias});
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr(alias + ": is the same machine as h1, and both would use"));
  }
  const auto on_cpus = sweep({"check", "--cpu", "-s", "h1", "h2", address});
  EXPECT_EQ(on_cpus.status, 0);
  EXPECT_THAT(on_cpus.err, AllOf(HasSubstr("warning: " + address), Not(HasSubstr("h2"))));

  const auto halves = sweep(experiment("servers: [{host: h1, gpus: [0, 1]}, {host: " + address +
                                       ", gpus: [2, 3]}]\ncommand: 'echo total images/sec: 1'"));
  EXPECT_THAT(halves.err, Not(HasSubstr("same machine")));
  EXPECT_EQ(total_gpus(), 4);
}

TEST_F(TrueGpuCount, ExcludeAndDeriveSeeWhatTheHostsGive) {
  const auto arguments = experiment(R"(
servers: [{host: h1, slots: 2}, h2]
command: "echo total images/sec: {{dp}}"
parameters: {tp: [4, 8]}
derive: {dp: 1 / floor(total_gpus / tp)}
exclude: total_gpus % tp != 0)");
  EXPECT_EQ(sweep({"check", "experiment.yaml"}).status, 0);
  EXPECT_THAT(sweep({"check", "experiment.yaml", "--set", "tp=8"}).err,
              HasSubstr("leaves no trial to run with 2 GPUs per node"));
  EXPECT_THAT(sweep({"plan", "experiment.yaml"}).out, HasSubstr("on h2, GPU 0,1\n"));
  ASSERT_EQ(sweep(arguments).status, 0);
  EXPECT_THAT(fields("status"), ElementsAre("ok"));
  EXPECT_EQ(total_gpus(), 4);
}

}  // namespace
