#include <nlohmann/json.hpp>

#include "tests/e2e/cluster/on_cluster.h"

namespace {

using ClusterSweep = OnCluster;

TEST_F(ClusterSweep, RunsTheOldScriptsGridInContainers) {
  const std::string trainer = R"(train() {
    echo "$(hostname) $*"; case "$*" in *job_name=ps*) exec sleep 1000;; esac
    batch=${4#*=}; echo "total images/sec: $((batch * $(echo $1 | tr , ' ' | wc -w))).5"; }; train)";
  const auto outcome = sweep(
      {"--servers", "h1", "h2", "h3", "h4", "--num-nodes", "1",  "2",     "4",  "--batch-size",
       "32",        "64", "-g", "1",  "-d", "sweep-test",  "-c", trainer, "-o", "out"});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(outcome.out,
            "\t# GPUs = 1\t# GPUs = 2\t# GPUs = 4\n"
            "Batch size = 32\t32.5\t64.5\t128.5\nBatch size = 64\t64.5\t128.5\t256.5\n");
  EXPECT_THAT(logs("worker-3.stdout"), Each(AllOf(HasSubstr("h4 --worker_hosts=10.77.0."),
                                                  HasSubstr("--job_name=worker --task_index=3"))));
  EXPECT_THAT(support::read_file(out() / "host-facts.json"),
              AllOf(HasSubstr("Tesla V100"), HasSubstr("sha256:")));
}

TEST_F(ClusterSweep, EachContainerGetsItsGpusInTheWayOfItsHost) {
  const auto arguments = experiment(R"(
servers: [{host: h1, gpus: [1, 3]}, h3]
image: sweep-test-bash
mounts: [/mnt:/mnt]
launcher: tf-ps
gpus_per_node: 2
command: "echo up $BASH; until [ -e /mnt/t/go ]; do sleep 0.1; done; echo total images/sec: 1; :")");
  auto driver = start_sweep(arguments);
  for (const auto* log : {"worker-0.stdout", "worker-1.stdout", "ps-0.stdout", "ps-1.stdout"}) {
    ASSERT_TRUE(support::eventually_logs(out(), log, "up /bin/bash")) << driver.err();
  }
  const auto inspect = [](const std::string& host, const std::string& role) {
    const auto text = on(host, "docker inspect $(docker ps -q --filter name=-" + role + "-)").out;
    return nlohmann::json::parse(text).at(0);
  };
  auto by_flag = inspect("h1", "worker")["HostConfig"];
  EXPECT_EQ(by_flag["DeviceRequests"][0]["DeviceIDs"].dump(), R"(["1","3"])");
  EXPECT_EQ(by_flag["NetworkMode"], "host");
  EXPECT_EQ(by_flag["Init"], true);
  EXPECT_GE(by_flag["ShmSize"], 1 << 30);
  auto by_runtime = inspect("h3", "worker");
  EXPECT_EQ(by_runtime["HostConfig"]["Runtime"], "nvidia");
  EXPECT_THAT(by_runtime["Config"]["Env"].dump(), HasSubstr(R"("NVIDIA_VISIBLE_DEVICES=0,1")"));
  for (const auto* host : {"h1", "h3"}) {
    auto ps = inspect(host, "ps");
    EXPECT_TRUE(ps["HostConfig"]["DeviceRequests"].is_null());
    EXPECT_THAT(ps["Config"]["Env"].dump(), AllOf(HasSubstr(R"("CUDA_VISIBLE_DEVICES=")"),
                                                  HasSubstr("NVIDIA_VISIBLE_DEVICES=void")));
  }
  EXPECT_EQ(on("h1", "stat -c %a /tmp/sweep-*").out, "700\n");
  open_gate();
  EXPECT_EQ(driver.wait().status, 0);

  const auto wrapped =
      sweep({"-s", "h4", "-g", "3", "--runtime", "nvidia-docker", "-d", "sweep-test", "--launcher",
             "each", "-c", "echo $NVIDIA_VISIBLE_DEVICES", "--verbose"});
  EXPECT_THAT(wrapped.err, HasSubstr("[worker-0 h4] 0,1,2\n"));
}

TEST_F(ClusterSweep, PodmanHandsOutGpusThroughCdi) {
  cluster({"load", "podman"});
  const auto arguments = experiment(R"(
servers: [{host: h3, gpus: [1]}]
runtime: podman
image: sweep-test
command: echo "$GPU0-$GPU1")");
  EXPECT_THAT(sweep(arguments).err, HasSubstr("podman cannot hand GPUs to containers"));
  as_root("h3", R"(mkdir -p /etc/cdi; cat >/etc/cdi/nvidia.yaml <<END
cdiVersion: 0.5.0
kind: nvidia.com/gpu
devices:
  - {name: "0", containerEdits: {env: [GPU0=given]}}
  - {name: "1", containerEdits: {env: [GPU1=given]}}
END)");
  const auto outcome = sweep(arguments);
  as_root("h3", "rm /etc/cdi/nvidia.yaml");
  EXPECT_THAT(logs("worker-0.stdout"), ElementsAre("-given\n")) << outcome;
}

TEST_F(ClusterSweep, SixteenProcessesShareAHostWithAPsOnAnotherInItsOwnImage) {
  const auto outcome = sweep(experiment(R"(
servers: [h1]
cpu: true
gpus_per_node: 16
roles:
  ps: {kind: service, servers: [h4], image: sweep-test, command: "exec nc -ll -p {{port}} -e hostname"}
  worker:
    replicas: per_gpu
    after: [ps]
    command: "echo {{local_rank}} $(cat </dev/tcp/{{ps.first.address}}/{{ps.first.port}}) rate=2"
metrics: [{name: rate, regex: 'h4 rate=(\d+)', across: sum}])"));
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(fields("metrics"), ElementsAre(R"({"rate":32.0})"));
  EXPECT_THAT(logs("worker-15.stdout"), ElementsAre("15 h4 rate=2\n"));
}

TEST_F(ClusterSweep, APortThatIsTakenIsPassedOver) {
  const auto pid = on("h1", "setsid busybox nc -ll -p 50000 -e true >/dev/null 2>&1 & echo $!").out;
  ASSERT_TRUE(
      support::eventually([] { return on("h1", "grep :C350 /proc/net/tcp*").status == 0; }));
  sweep(experiment("servers: [h1]\ncommand: echo {{port}}"));
  on("h1", "kill " + pid);
  EXPECT_THAT(logs("worker-0.stdout"), ElementsAre(AllOf(HasSubstr("500"), Not("50000\n"))));
}

TEST_F(ClusterSweep, AnyLoginShellAndItsBannerWillDo) {
  const auto use_shell = [](const std::string& host, const std::string& shell) {
    as_root(host, "sed -i '/^tester:/s|[^:]*$|" + shell + "|' /etc/passwd");
  };
  on("h1", "echo 'echo total images/sec: 999; echo noise >/dev/stderr' >~/.cshrc");
  on("h2", "mkdir -p ~/.config/fish; echo 'printf Welcome' >~/.config/fish/config.fish");
  use_shell("h1", "/usr/bin/tcsh");
  use_shell("h2", "/usr/bin/fish");
  folder().write("code/result", "total images/sec: 7\n");
  const auto outcome = sweep(experiment(
      "servers: [h1, h2]\nupload: code\ncollect: copy\ncommand: tee copy <result; echo \"it's!\""));
  for (const auto* host : {"h1", "h2"}) use_shell(host, "/bin/bash");
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(logs("worker-1.stdout"), ElementsAre("total images/sec: 7\nit's!\n"));
  EXPECT_THAT(logs("copy"), ElementsAre("total images/sec: 7\n", "total images/sec: 7\n"));
}

TEST_F(ClusterSweep, TheKeeperAlsoRunsOnBashAndOnBusyBoxAlone) {
  on("h1", "mkdir /mnt/t/bin; ln -s /bin/bash /mnt/t/bin/sh");
  set_login_script("h1", "PATH=/mnt/t/bin:$PATH");
  leave_only_busybox("h2");
  folder().write("code/result", "total images/sec: 7\n");
  const auto outcome = sweep(experiment(R"(
servers: [h1, h2]
cpu: true
upload: code
collect: copy
before_trial: sleep 1000 &
roles:
  ps: {kind: service, command: setsid sleep 1000 & sleep 1000; true}
  worker: {command: readlink -f $(command -v sh); tee copy <result})"));
  for (const auto* host : {"h1", "h2"}) {
    EXPECT_EQ(on(host, "pgrep -x sleep -u tester").out, "");
  }
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(logs("worker-0.stdout"), ElementsAre(HasSubstr("bash\n")));
  EXPECT_THAT(logs("worker-1.stdout"), ElementsAre(HasSubstr("busybox\n")));
  EXPECT_THAT(logs("copy"), ::testing::SizeIs(::testing::Ge(2)));
}

TEST_F(ClusterSweep, ThePreflightAndAllTrialsTakeOneLoginShell) {
  set_login_script("h1", "echo >>/mnt/t/logins; echo banner; echo banner >&2");
  const auto outcome =
      sweep({"-s", "h1", "h2", "-d", "sweep-test", "-b", "1", "2", "--launcher", "each", "-c",
             std::string(": {{batch_size}}; ") + support::print_result});
  EXPECT_EQ(on("h1", "wc -l </mnt/t/logins").out, "1\n");
  EXPECT_EQ(outcome.status, 0) << outcome;
}

TEST_F(ClusterSweep, SixtyFourHostsWorkBehindOneBastion) {
  const auto config = folder().write("ssh-config", R"(
Host n*
  HostName h2
  ProxyJump h1
Host *
  User tester
)");
  const auto outcome =
      sweep({"-s", "n[01-64]", "--ssh-config", config, "--cpu", "--no-telemetry", "-o", "out",
             "--launcher", "each", "-c", "echo {{host}} $(hostname) total images/sec: 1"});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(logs("worker-63.stdout"), ElementsAre("n64 h2 total images/sec: 1\n"));
}

TEST_F(ClusterSweep, OnlyWhatChangedIsUploadedAgain) {
  folder().write("code/same", "1");
  folder().write("code/edited", "2");
  folder().write("code/sub/removed", "3");
  const auto arguments =
      experiment("servers: [h1]\nupload: code\ncommand: cat $(find . -type f | sort)");
  EXPECT_THAT(sweep(arguments).err, HasSubstr("uploaded code: 5 changed"));
  EXPECT_THAT(sweep(arguments).err, Not(HasSubstr("uploaded")));
  folder().write("code/edited", "22");
  remove(folder() / "code/sub/removed");
  EXPECT_THAT(sweep(arguments).err, HasSubstr("uploaded code: 1 changed"));
  EXPECT_THAT(support::files_named(out() / "trials", "worker-0.stdout"), ElementsAre("221"));
}

TEST_F(ClusterSweep, CheckpointsAreCopiedOutOfAContainerWithoutAScriptInTheImage) {
  const auto outcome =
      sweep({"-s", "h2", "-d", "sweep-test", "-i", "/mnt/t/train", "-p", "/mnt/t/copies", "-o",
             "out", "-c", "echo weights >/mnt/t/train/ckpt; echo total images/sec: 1; :", "--mount",
             "/mnt/t/train:/x"});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(on("h2", "cat /mnt/t/copies/" + fields("id").at(0) + "/00000/ckpt").out, "weights\n");
}

}  // namespace
