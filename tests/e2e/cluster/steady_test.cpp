#include <nlohmann/json.hpp>

#include "tests/e2e/cluster/on_cluster.h"

namespace {

using ClusterSteady = OnCluster;

TEST_F(ClusterSteady, EndlessWorkersAreStoppedWithTheWholeClustersRate) {
  const auto outcome = sweep(experiment(R"(
servers: [h1, h2, h3]
image: sweep-test
launcher: tf-ps
steady: {within: 1%, after: 1ms}
pack: true
reuse: true
collect: [/tmp/note]
parameters: {num_nodes: [1, 2], batch_size: [100, 200]}
command: |
  train() {
    case "$*" in *job_name=ps*) exec sleep 600 ;; esac
    echo kept >/tmp/note
    while :; do
      step=$((step + 10))
      printf '%d\timages/sec: %d.0 +/- 0.1 (jitter = 0.2)\t7.8\n' $step {{batch_size}}
      [ $((step % 200)) != 0 ] || sleep 0.2
    done
  }
  train)"));
  EXPECT_EQ(outcome.status, 0) << outcome;
  const auto trials = support::report_of(out()).at("trials");
  ASSERT_EQ(trials.size(), 4);
  for (const auto& trial : trials) {
    const auto& parameters = trial.at("parameters");
    EXPECT_EQ(trial.at("stopped_early"), true);
    EXPECT_NEAR(trial.at("metrics").at("throughput"),
                parameters.at("num_nodes").get<int>() * parameters.at("batch_size").get<int>(),
                1e-6);
  }
  EXPECT_THAT(logs("note"), AllOf(Each("kept\n"), ::testing::SizeIs(6)));
}

}  // namespace
