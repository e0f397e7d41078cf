// What a trial's pods are given, and that they outlast the API server and the driver.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "tests/e2e/cluster/on_kubernetes.h"

namespace {

TEST_F(OnKubernetes, PodsGetWhatTheyNeedAndOutlastTheApiServerAndTheDriver) {
  const support::Options with_secret{{{"TOKEN", "hush-hush-4711"}}};
  auto driver = start_sweep(experiment(R"(
kubernetes:
  labels: {kueue.x-k8s.io/queue-name: main}
  pod: {containers: [{env: [{name: FROM_POD, value: overlay}]}]}
image: sweep-test:1
gpus_per_node: 3
mounts: [/mnt:/mnt]
env: {TOKEN: {from_env: TOKEN}}
parameters: {num_nodes: 2}
command: |
  nc -l -p {{port}} -e echo {{host}} &
  peer=$(echo {{worker.endpoints}} | cut -d, -f$((2 - {{rank}})) | tr : ' ')
  until name=$(nc $peer </dev/null) && [ "$name" ]; do sleep 0.1; done 2>/dev/null
  head -c 80000000 /dev/zero >/dev/shm/large && echo $name $FROM_POD ${#TOKEN} $CUDA_VISIBLE_DEVICES
  for gate in more go; do until [ -e /mnt/t/$gate ]; do sleep 0.1; done; echo $gate; done
  echo 'total images/sec: 100.5')"),
                            with_secret);
  for (const auto* log : {"worker-0.stdout", "worker-1.stdout"})
    ASSERT_TRUE(support::eventually_logs(out(), log, "overlay")) << driver.err();
  const auto pods = of_our_pods(".metadata.uid");
  EXPECT_EQ(of_our_pods(R"(.spec.containers[0].resources.limits.nvidia\.com/gpu)"), "3 3");
  EXPECT_EQ(of_our_pods(R"(.metadata.labels.kueue\.x-k8s\.io/queue-name)"), "main main");
  EXPECT_THAT(kubectl({"get", "jobs,pods,secrets,configmaps,events", "-o", "json"}),
              Not(HasSubstr("hush-hush")));
  EXPECT_EQ(support::run({"sh", "-c", "cat /proc/[0-9]*/cmdline | grep -ac 'hush-hus[h]'"}).out,
            "0\n");
  const auto clients = support::run({"pgrep", "-a", "-P", std::to_string(driver.pid())}).out;
  EXPECT_THAT(clients,
              AllOf(HasSubstr("--watch"), Not(testing::ContainsRegex("--watch .*--watch "))));

  cluster({"restart-api"});
  for (const auto* host : all_hosts) on(host, "touch /mnt/t/more");
  ASSERT_TRUE(support::eventually_logs(out(), "worker-1.stdout", "more")) << driver.err();
  driver.signal(SIGKILL);
  driver.wait();
  auto resumed = start_sweep({"resume", "out"}, with_secret);
  ASSERT_TRUE(says(resumed, "re-attaching")) << resumed.err();
  EXPECT_EQ(of_our_pods(".metadata.uid"), pods);
  open_gate();
  ASSERT_EQ(resumed.wait().status, 0) << resumed.err();

  const std::vector<std::string> hosts = support::report_of(out())["trials"][0]["hosts"];
  ASSERT_THAT(hosts, ElementsAre(testing::MatchesRegex("h[1-4]"), Not(hosts[0])));
  for (const int rank : {0, 1}) {
    EXPECT_THAT(
        logs(fmt::format("worker-{}.stdout", rank)),
        ElementsAre(hosts[1 - rank] + " overlay 14 0,1,2\nmore\ngo\ntotal images/sec: 100.5\n"));
  }
}

TEST_F(OnKubernetes, ReusedPodsServeRolesOfTwoImagesWithoutRoot) {
  folder().write("code/given", "uploaded\n");
  const auto outcome = sweep(experiment(R"(
kubernetes: {pod: {securityContext: {runAsUser: 1000}}}
image: sweep-test:1
gpus_per_node: 1
reuse: true
upload: code
setup: echo set up >>given
teardown: echo torn down
collect: /tmp/made
env: {TOKEN: {from_env: TOKEN}}
parameters: {code: [0, 3], num_nodes: [1, 2]}
roles:
  server: {kind: service, keep: true, ready: {log: up}, command: 'echo up; sleep 600'}
  worker: {image: 'sweep-test-bash:1', gpus: 0, after: server}
command: |
  { cat /sweep/work/given; echo ${BASH_VERSION:+bash} $(id -u) "$TOKEN"; } >/tmp/made
  echo 'total images/sec: 100.5'; [ {{rank}} != 0 ] || exit {{code}})"),
                             {{{"TOKEN", "it's $1 \\n"}}});
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(fields("status"), ElementsAre("ok", "failed", "ok", "failed")) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("ended with exit status 3"));
  const auto jobs = fields("job");
  EXPECT_THAT(jobs, ElementsAre(jobs.at(1), Not(jobs.at(2)), jobs.at(3), Not(jobs[0])));
  EXPECT_THAT(logs("made"),
              testing::Contains("uploaded\nset up\nbash 1000 it's $1 \\n\n").Times(testing::Ge(5)));
  EXPECT_THAT(logs("server-0.stdout"), testing::UnorderedElementsAre("up\n", "up\n", "", ""));
  EXPECT_THAT(logs("teardown-0.stdout"), ElementsAre("torn down\n"));
}

}  // namespace
