#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "tests/e2e/cluster/on_cluster.h"

namespace {

class QualifyOnCluster : public OnCluster {
 protected:
  void TearDown() override {
    for (const auto& host : shaped_) as_root(host, "tc qdisc del dev eth0 root");
    OnCluster::TearDown();
  }

  // What the host sends to each of `slow_peers` gets a quarter of the rate of the rest. That too is
  // limited, so that the result does not depend on how busy the machine is.
  void shape(const std::string& host, const std::vector<std::string>& slow_peers) {
    shaped_.push_back(host);
    std::string script = R"(set -e
      tc qdisc add dev eth0 root handle 1: htb default 1
      tc class add dev eth0 parent 1: classid 1:1 htb rate 80mbit burst 64k cburst 64k quantum 9000
      tc class add dev eth0 parent 1: classid 1:2 htb rate 20mbit burst 64k cburst 64k quantum 9000
      filter() { tc filter add dev eth0 parent 1: protocol ip "$@"; }
      # Acknowledgements go round the queues.
      filter prio 1 u32 match u16 0 0xff80 at 2 flowid 1:0
    )";
    for (const auto& peer : slow_peers) {
      script += fmt::format(
          "filter prio 2 u32 match ip dst \"$(getent hosts {} | cut -d' ' -f1)\" "
          "flowid 1:2\n",
          peer);
    }
    const auto outcome = as_root(host, script);
    ASSERT_EQ(outcome.status, 0) << outcome;
  }

 private:
  std::vector<std::string> shaped_;
};

TEST_F(QualifyOnCluster, Iperf3NamesTheHostAndTheLinkThatWereSlowedAndNothingElse) {
  shape("h1", {"h3"});
  shape("h2", {"h1", "h3", "h4"});
  shape("h3", {"h1"});
  shape("h4", {});
  const auto example = support::source_folder() / "configs/examples/qualify-iperf3.yaml";
  const auto outcome = sweep({"qualify", example, "--pairs", "--json", "-s", "h[1-4]", "--set",
                              "seconds=1", "--set", "streams=2", "-o", "out"});
  ASSERT_EQ(outcome.status, 1) << outcome;
  const auto suspects = nlohmann::json::parse(outcome.out).at("suspects");
  ASSERT_EQ(suspects.size(), 2) << outcome;
  EXPECT_EQ(suspects[0]["kind"], "node");
  EXPECT_EQ(suspects[0]["hosts"], nlohmann::json({"h2"}));
  EXPECT_EQ(suspects[1]["kind"], "link");
  EXPECT_EQ(suspects[1]["hosts"], nlohmann::json({"h1", "h3"}));
  for (const auto& suspect : suspects) EXPECT_NEAR(suspect["ratio"], 0.25, 0.15) << outcome;

  const auto next = sweep({"--hostfile", "out/good-hosts.txt", "--cpu", "--launcher", "each", "-n",
                           "1", "2", "-c", support::print_result, "-o", "next"});
  EXPECT_EQ(next.status, 0) << next;
  EXPECT_EQ(support::report_of(folder() / "next")["trials"][1]["hosts"],
            nlohmann::json({"h1", "h4"}));
}

TEST_F(QualifyOnCluster, AHostWithoutItsEngineIsAFindingAndAThrottledOneHasItsEvidence) {
  cluster({"stop-docker", "h1"});
  on("h3", "cd /run/fake-gpus; echo 600 >clocks.sm; echo 470.57 >driver_version");
  const auto file = experiment(R"yaml(
servers: ["h[1-4]"]
image: sweep-test
before_trial: nvidia-smi --query-gpu=clocks.sm --format=csv,noheader,nounits -i 0 >"$SWEEP_TRIAL_DIR/mhz"
command: 'echo "total images/sec: $(cat "$SWEEP_TRIAL_DIR/mhz")"')yaml");
  const auto outcome = sweep({"qualify", file[0], "-o", "out"});
  on("h3", "rm /run/fake-gpus/*");
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("unusable node h1\n    docker does not answer"),
                                 HasSubstr("slow node h3\n    alone: 0.39 of the median"),
                                 HasSubstr("GPU driver 470.57 (others: 535.104.05)"),
                                 HasSubstr("Found 2 bad nodes among 4 hosts.")));
}

TEST_F(QualifyOnCluster, AHostThatLosesPowerIsAFindingAndItsPartnerIsNot) {
  const auto file = experiment(R"(
servers: ["h[1-4]"]
cpu: true
lease: 6s
command: |
  [ {{num_nodes}} = 1 ] || { echo waiting; until [ -e /mnt/t/go ]; do sleep 0.1; done; }
  echo 'total images/sec: 100')");
  auto run = start_sweep({"qualify", file[0], "--pairs", "--json", "-o", "out"});
  ASSERT_TRUE(support::eventually_logs(out(), "worker-1.stdout", "waiting")) << run.err();
  cluster({"kill", "h2"});
  for (const auto* host : {"h1", "h3", "h4"}) on(host, "touch /mnt/t/go");
  const auto outcome = run.wait();
  EXPECT_EQ(outcome.status, 1) << outcome;
  const auto result = nlohmann::json::parse(outcome.out);
  ASSERT_EQ(result["suspects"].size(), 1) << outcome;
  EXPECT_EQ(result["suspects"][0]["hosts"], nlohmann::json({"h2"}));
  EXPECT_EQ(result["good_hosts"], nlohmann::json({"h1", "h3", "h4"}));
}

}  // namespace
