// What works over SSH, tried in pods.
#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>

#include "tests/e2e/cluster/on_kubernetes.h"

namespace {

class FeaturesOnKubernetes : public OnKubernetes {
 protected:
  support::Outcome run_in_pods(const std::string& yaml) const {
    return sweep(experiment(in_pods + yaml));
  }
  nlohmann::json trials() const { return support::report_of(out()).at("trials"); }
  // The lines of that file in /mnt/t, of all nodes.
  static std::string noted(const std::string& file) {
    std::string text;
    for (const auto* host : all_hosts) text += on(host, "cat /mnt/t/" + file).out;
    return text;
  }
};

TEST_F(FeaturesOnKubernetes, OneFileGivesTheSameTableOverSshSlurmAndKubernetes) {
  cluster({"load", "slurm"});
  for (const auto* host : all_hosts) as_root(host, "docker tag sweep-test sweep-test:1");
  folder().write("code/train", R"sh(case "$*" in *job_name=ps*) exec sleep 1000;; esac
gpus=${3#*=} batch=${4#*=}
echo "total images/sec: $((gpus * batch * $(echo $1 | tr , ' ' | wc -w))).$(cat made)")sh");
  experiment(R"(
servers: [h3, h4]
image: sweep-test:1
launcher: tf-ps
upload: code
setup: echo 5 >made
gpus_per_node: 4
command: sh train
parameters: {batch_size: 32, num_nodes: [1, 2]})");
  for (const std::string backend : {"no-slurm", "slurm", "kubernetes"}) {
    const auto outcome = sweep({"experiment.yaml", "--" + backend, "-o", backend});
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_EQ(outcome.out, "\t# GPUs = 4\t# GPUs = 8\nBatch size = 32\t128.5\t256.5\n") << backend;
    EXPECT_THAT(outcome.err, Not(HasSubstr("warning")));
  }
  EXPECT_THAT(support::read_file(folder() / "kubernetes/host-facts.json"), HasSubstr("Tesla V100"));
  for (const auto* host : all_hosts) as_root(host, "docker rmi sweep-test:1");
}

TEST_F(FeaturesOnKubernetes, RolesHooksFilesLogsAndTelemetryWorkAsOnAHost) {
  std::string bytes;
  for (int i = 0; i < 300000; ++i) bytes += static_cast<char>(i * 7 % 256);
  folder().write("code/bytes", bytes);
  const auto outcome = run_in_pods(R"(
upload: code
mounts: [/mnt:/mnt]
gpus_per_node: 2
parameters: {num_nodes: 2}
setup: echo setup >hooks
before_trial: echo before >{{trial_dir}}/hooks
after_trial: echo after >>/mnt/t/after
teardown: echo teardown >>/mnt/t/teardown
collect: ["result-*"]
roles:
  server:
    kind: service
    replicas: 1
    gpus: 0
    image: sweep-test-bash:1
    command: bash -c 'echo from bash' >{{trial_dir}}/page; exec httpd -f -p {{port}} -h {{trial_dir}}
    ready: {http: /page}
  worker:
    replicas: per_gpu
    after: server
    command: |
      set -e
      { cat hooks {{trial_dir}}/hooks; wget -qO- http://{{server.endpoints}}/page; } >result-{{rank}}
      cat bytes >&2
      echo "GPU $CUDA_VISIBLE_DEVICES"; sleep 3.5; echo total images/sec: 1)");
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.err, Not(HasSubstr("warning")));
  for (int rank = 0; rank < 4; ++rank) {
    EXPECT_THAT(logs(fmt::format("result-{}", rank)),
                AllOf(Not(testing::IsEmpty()), Each("setup\nbefore\nfrom bash\n")));
    EXPECT_THAT(logs(fmt::format("worker-{}.stdout", rank)),
                ElementsAre(fmt::format("GPU {}\ntotal images/sec: 1\n", rank % 2)));
    EXPECT_TRUE(logs(fmt::format("worker-{}.stderr", rank)) == std::vector{bytes});
  }
  EXPECT_EQ(noted("after"), "after\nafter\n");
  EXPECT_EQ(noted("teardown"), "teardown\nteardown\n");
  const auto trial = trials().at(0);
  const auto nodes = trial.at("hosts").get<std::set<std::string>>();
  EXPECT_EQ(nodes.size(), 2);
  for (const auto& node : nodes) {
    EXPECT_EQ(on(node, "cat /mnt/t/after").out, "after\n");
    EXPECT_TRUE(trial.at("telemetry").at(node).contains("gpu_power_w")) << trial;
  }
  EXPECT_THAT(sweep({"logs", "out", trial.at("id")}).out, HasSubstr("GPU 1"));
}

TEST_F(FeaturesOnKubernetes, ASearchFindsTheLargestSizeWhileSteadyStopsItsTrialsInKeptPods) {
  const auto outcome = run_in_pods(R"(
cpu: true
reuse: true
pack: true
steady: {within: 1%, after: 1ms}
parameters: {num_nodes: 1, batch_size: {search: largest, values: [10, 20, 30, 40, 50]}}
command: |
  hostname >&2
  [ {{batch_size}} -le 30 ] || { echo CUDA out of memory; exit 1; }
  while :; do
    step=$((step + 10))
    printf '%d\timages/sec: %d.0 +/- 0.1 (jitter = 0.2)\t7.8\n' $step {{batch_size}}
    [ $((step % 200)) != 0 ] || sleep 0.2
  done)");
  ASSERT_EQ(outcome.status, 0) << outcome;
  const auto report = support::report_of(out());
  std::vector<double> largest;
  for (const auto& point : report.at("points")) {
    if (point.value("largest", false)) largest.push_back(point["metrics"]["throughput"]["mean"]);
  }
  EXPECT_THAT(largest, ElementsAre(testing::DoubleNear(30, 1e-6)));
  EXPECT_THAT(fields("cause"), testing::Contains("gpu_oom"));
  const auto pods = logs("worker-0.stderr");
  ASSERT_GE(pods.size(), 2);
  EXPECT_THAT(pods, Each(pods[0]));
}

TEST_F(FeaturesOnKubernetes, PackedTrialsRunAtOnceAndTheReportSaysWhichSharedANode) {
  const auto outcome = sweep(experiment(R"(
kubernetes: {nodes: [h2]}
image: sweep-test:1
mounts: [/mnt:/mnt]
pack: gpus
gpus_per_node: 2
parameters: {x: [1, 2]}
command: |
  touch /mnt/t/{{x}}
  until [ -e /mnt/t/1 ] && [ -e /mnt/t/2 ]; do sleep 0.1; done
  sleep 0.5; echo total images/sec: {{x}}
timeout: 2m)"));
  ASSERT_EQ(outcome.status, 0) << outcome;
  ASSERT_EQ(trials().size(), 2);
  for (const auto& trial : trials()) EXPECT_EQ(trial.at("shared_host"), true) << trial;
}

TEST_F(FeaturesOnKubernetes, RotatingTheNodesIsRefused) {
  const auto outcome = run_in_pods("command: x\nplacement: rotate");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("experiment.yaml:4:"), HasSubstr("sweep qualify")));
}

TEST_F(FeaturesOnKubernetes, AKeptServiceStartsOnceForTheTrialsThatShareIt) {
  const auto outcome = run_in_pods(R"(
cpu: true
mounts: [/mnt:/mnt]
parameters: {num_nodes: 1, model: [a, b], x: [1, 2]}
roles:
  server:
    kind: service
    keep: true
    command: echo {{model}} | tee /tmp/model >>/mnt/t/starts; exec httpd -f -p {{port}} -h /tmp
    ready: {http: /model}
  client:
    after: server
    command: 'wget -qO- http://{{server.endpoints}}/model | grep {{model}} && echo total images/sec: {{x}}')");
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(noted("starts"), testing::AnyOf("a\nb\n", "b\na\n"));
}

TEST_F(FeaturesOnKubernetes, QualifyPinsItsPodsAndNamesTheSlowAndTheBrokenNode) {
  on("h1", "echo 0 >/run/fake-gpus/lost");
  on("h3", "echo 600 >/run/fake-gpus/clocks.sm");
  const auto file = experiment(R"yaml(
kubernetes: {nodes: [h1, h2, h3, h4]}
retries: 0
image: sweep-test:1
gpus_per_node: 1
reuse: true
command: 'echo "total images/sec: $(nvidia-smi --query-gpu=clocks.sm --format=csv,noheader,nounits)"')yaml");
  const auto outcome = sweep({"qualify", file[0], "-o", "out"});
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("slow node h3\n    alone: 0.39 of the median"),
                                 HasSubstr("unusable node h1\n"),
                                 HasSubstr("Found 2 bad nodes among 4 hosts.")));
  EXPECT_THAT(outcome.err, HasSubstr("good hosts: h[2,4]\n"));
}

}  // namespace
