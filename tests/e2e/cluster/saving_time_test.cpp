#include <nlohmann/json.hpp>

#include "tests/e2e/cluster/on_cluster.h"

namespace {

using SavingTimeOnCluster = OnCluster;

// Only `steady` ends these trials, and none before the gate opens.
TEST_F(SavingTimeOnCluster, AllWaysCombineAndOutliveTheDriver) {
  auto driver = start_sweep(experiment(R"yaml(
servers: ["h[1-4]"]
image: sweep-test
mounts: [/mnt:/mnt]
pack: true
reuse: true
steady: {after: 0s}
repeats: {min: 2, max: 4}
parameters:
  num_nodes: [1, 2]
  batch_size: {search: largest, from: 10, to: 70, step: 10}
metrics: {name: rate, regex: 'rate=(\d+)', across: sum}
command: |
  echo {{trial_id}} >>/mnt/t/starts; echo {{trial_id}} >>/tmp/tenants; echo tenants $(wc -l </tmp/tenants)
  until [ -e /mnt/t/go ]; do sleep 0.1; done
  [ $(({{batch_size}} * {{num_nodes}})) -le 60 ] || { echo CUDA out of memory; exit 1; }
  while sleep 0.1; do yes rate={{batch_size}}00 | head -n 20; done)yaml"));
  ASSERT_TRUE(support::eventually([&] {
    return std::ranges::count(logs("worker-0.stdout"), "tenants 1\n") == 2 &&
           logs("worker-1.stdout") == std::vector<std::string>{"tenants 1\n"};
  })) << driver.err();
  driver.signal(SIGKILL);
  driver.wait();
  open_gate();
  const auto outcome = sweep({"resume", "out"});
  ASSERT_EQ(outcome.status, 0) << outcome;

  const auto report = support::report_of(out());
  std::vector<int> largest;
  for (const auto& point : report["points"]) {
    if (!point["largest"]) continue;
    largest.push_back(point["parameters"]["batch_size"]);
    EXPECT_EQ(point["stopped_early"], true);
    EXPECT_EQ(point["metrics"]["rate"]["n"], 2);
    EXPECT_NEAR(point["metrics"]["rate"]["mean"], 6000, 1e-6);
  }
  EXPECT_THAT(largest, ElementsAre(60, 30));
  // Three probes, a repeat of the only one that failed, and one of the largest.
  EXPECT_EQ(report["trials"].size(), 2 * (3 + 1 + 1));
  EXPECT_THAT(report["trials"][0]["overlapped"], Not(::testing::IsEmpty()));
  EXPECT_THAT(logs("worker-0.stdout"), ::testing::Contains(::testing::StartsWith("tenants 2\n")));
  for (const auto* host : all_hosts) EXPECT_EQ(on(host, "sort /mnt/t/starts | uniq -d").out, "");
}

}  // namespace
