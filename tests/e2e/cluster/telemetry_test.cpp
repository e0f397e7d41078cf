#include <nlohmann/json.hpp>

#include "tests/e2e/cluster/on_cluster.h"

namespace {

using ClusterTelemetry = OnCluster;

TEST_F(ClusterTelemetry, NamesALinkThatIsSaturatedAtItsShapedRate) {
  ASSERT_EQ(
      as_root("h1", "tc qdisc add dev eth0 root tbf rate 8mbit burst 16kb latency 20ms").status, 0);
  const auto outcome = sweep(experiment(R"yaml(
servers: [h1, h2]
cpu: true
launcher: each
parameters: {num_nodes: [2]}
metrics: [{name: rate, unit: images/s, regex: 'rate %{NUMBER}', over_time: mean, steps: true}]
command: |
  PATH=$PATH:/usr/sbin:/sbin
  samples() { cat "$SWEEP_PROCESS"../telemetry-*/stdout | grep -c '^cpu'; }
  if [ {{rank}} = 1 ]; then exec busybox nc -l -p 7013 -e dd of=/dev/null; fi
  until busybox nc h2 7013 </dev/zero; do sleep 0.1; done &
  until tc -s qdisc show dev eth0 | grep -q 'Sent [0-9]\{7\}'; do sleep 0.1; done
  last=$(($(samples) + 4))
  until [ "$(samples)" -ge $last ]; do echo rate 10; sleep 0.2; done
  kill $!)yaml"));
  as_root("h1", "tc qdisc del dev eth0 root");
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("The link eth0 on h1 was saturated"),
                                 HasSubstr("8 Mbit/s that tc allows"), Not(HasSubstr("on h2"))));
}

}  // namespace
