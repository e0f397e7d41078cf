// Profiles of unchanged programs, with the real tools.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <memory>
#include <nlohmann/json.hpp>

#include "tests/support/cluster.h"
#include "tests/support/runs.h"

namespace {

using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;

class Profiling : public support::ClusterTest {
 protected:
  static std::string installed(const char* variable) {
    const char* folder = std::getenv(variable);
    if (folder == nullptr) throw std::runtime_error("run this through scripts/test --frameworks");
    return folder;
  }

  // The containers borrow this machine's Python.
  static std::string in_containers(const std::string& further_mount) {
    return fmt::format(R"(
image: sweep-test-bash
mounts: ["/usr/bin:/usr/bin:ro", "/usr/lib:/usr/lib:ro", "/usr/share:/usr/share:ro",
         "/etc/alternatives:/etc/alternatives:ro", "/etc/openmpi:/etc/openmpi:ro", "{}"]
)",
                       further_mount);
  }

  // Under Python 3.11, torchrun 1.13 cannot parse its own defaults of the first two options.
  static std::string data_parallel(const std::string& further_env) {
    return fmt::format(R"(
launcher: torchrun
upload: ["{}"]
command: torch_ddp.py --num_batches=10
env: {{PET_REDIRECTS: "9:1", PET_TEE: "9:1", PET_MONITOR_INTERVAL: "0.1", OMP_NUM_THREADS: "1", {}}}
profile: true
)",
                       (support::source_folder() / "configs/examples/programs").string(),
                       further_env);
  }

  // Runs the experiment on so many hosts, and returns its profiled trial.
  json profile(const std::string& yaml, int nodes, const std::string& gpus = "--cpu") {
    const auto file = folder().write("experiment.yaml", yaml + R"(
servers: [h1, h2]
timeout: 4m
metrics: [{name: throughput, regex: 'total images/sec: ([0-9.]+)', across: max}]
)");
    const auto outcome = sweep({file, "-n", std::to_string(nodes), gpus, "-o", "run"});
    EXPECT_EQ(outcome.status, 0) << outcome;
    printed_ = outcome.out + outcome.err;
    report_ = support::report_of(folder() / "run");
    const auto& trial = report_.at("trials").at(1);
    EXPECT_EQ(trial.at("status"), "ok") << outcome;
    EXPECT_EQ(trial.at("warnings"), json::array());
    return trial;
  }

  // Returns each file as "TOOL RANK HOST".
  static std::vector<std::string> files_of(const json& trial) {
    std::vector<std::string> files;
    for (const auto& file : trial.at("profile_files")) {
      files.push_back(fmt::format("{} {} {}", file.at("tool").get<std::string>(),
                                  file.at("rank").dump(), file.at("host").get<std::string>()));
    }
    return files;
  }

  std::string content_of(const json& trial, std::size_t index) const {
    const std::string path = trial.at("profile_files").at(index).at("path");
    return support::run({"gzip", "-cdf", folder() / "run" / path}).out;
  }

  static int occurrences(const std::string& word, const std::string& text) {
    int count = 0;
    for (auto at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) ++count;
    return count;
  }

  const json& breakdown() const { return report_.at("points").at(0).at("profile"); }
  const std::string& printed() const { return printed_; }

 private:
  json report_;
  std::string printed_;
};

TEST_F(Profiling, ASlowedRankIsNamedWithItsHost) {
  // The fault lies in a sitecustomize that only h2 has, so the profiler's own has to keep it.
  on("h1", "rm -rf /mnt/site; mkdir /mnt/site");
  on("h2", R"(mkdir -p /mnt/site; cat >/mnt/site/sitecustomize.py <<END
import os, time
if "RANK" in os.environ:
    import torch
    torch.nn.modules.module.register_module_forward_pre_hook(lambda *_: time.sleep(0.03))
END)");
  const auto trial =
      profile(in_containers("/mnt/site:/site:ro") + data_parallel("PYTHONPATH: /site"), 2);
  EXPECT_THAT(files_of(trial), ElementsAre("torch 0 h1", "torch 1 h2"));
  EXPECT_EQ(occurrences("\"gloo:all_reduce\"", content_of(trial, 0)), 5);
  ASSERT_TRUE(breakdown().at("straggler").is_object()) << breakdown();
  EXPECT_EQ(breakdown().at("straggler").at("rank"), 1);
  EXPECT_EQ(breakdown().at("straggler").at("host"), "h2");
  EXPECT_THAT(printed(), HasSubstr("rank 1 on h2"));
}

TEST_F(Profiling, ASlowLinkIsBlamedOnCommunicationAlthoughAClockIsSecondsOff) {
  for (const auto* host : {"h1", "h2"})
    as_root(host, "tc qdisc replace dev eth0 root tbf rate 20mbit burst 16kb latency 200ms");
  on("h2", R"(echo "export LD_PRELOAD=$(echo /usr/lib/*/faketime/libfaketimeMT.so.1) FAKETIME=+7 \
    NO_FAKE_STAT=1" >~/.bashrc)");
  const std::shared_ptr<void> undo(nullptr, [](void*) {
    on("h2", "rm ~/.bashrc");
    for (const auto* host : {"h1", "h2"}) as_root(host, "tc qdisc del dev eth0 root");
  });

  const auto trial = profile(data_parallel(""), 2);
  EXPECT_TRUE(breakdown().at("straggler").is_null()) << breakdown();
  ASSERT_EQ(breakdown().at("ranks").size(), 2);
  for (const auto& rank : breakdown().at("ranks"))
    EXPECT_GT(rank.at("exposed_communication"), 0.5 * rank.at("span").get<double>());
  EXPECT_THAT(printed(), HasSubstr("no rank stands out"));

  for (const auto& [host, offset] : {std::pair("h1", 0), std::pair("h2", 7)}) {
    const auto& clock = trial.at("clocks").at(host);
    EXPECT_NEAR(clock.at("offset"), offset, clock.at("error"));
    EXPECT_LT(clock.at("error"), 0.1);
  }

  // No rank can finish a collective before the other has begun it.
  EXPECT_THAT(printed(), HasSubstr("sweep report run -f trace -o timeline.json"));
  const auto merged = sweep({"report", "run", "-f", "trace"});
  EXPECT_THAT(merged.err, testing::StartsWith("note: the hosts' clocks are corrected"));
  const json timeline = json::parse(merged.out);
  std::map<int, std::map<double, double>> calls;
  for (const auto& event : timeline.at("traceEvents")) {
    if (event.value("name", "") != "gloo:all_reduce") continue;
    const double start = event.at("ts");
    calls[event.at("pid")][start] = start + event.at("dur").get<double>();
  }
  ASSERT_EQ(calls.size(), 2);
  const auto& first = calls.begin()->second;
  const auto& second = calls.rbegin()->second;
  ASSERT_EQ(first.size(), second.size());
  double error = 0;
  for (const auto& track : timeline.at("metadata").at("tracks"))
    error += 1e6 * track.at("clock_error").get<double>();
  for (auto a = first.begin(), b = second.begin(); a != first.end(); ++a, ++b)
    EXPECT_LT(std::max(a->first, b->first), std::min(a->second, b->second) + error);

  // Both ranks leave their last all-reduce at about the same time.
  EXPECT_THAT(merged.out, testing::Not(HasSubstr("not aligned")));
  EXPECT_NEAR(first.rbegin()->second, second.rbegin()->second, 1e6);
}

TEST_F(Profiling, TwoOptimizersMakeOneStepAndOnlyTheChosenRankRecords) {
  const auto script = support::source_folder() / "tests/e2e/frameworks/two_optimizers.py";
  const auto trial = profile(fmt::format(R"(
launcher: each
upload: ["{}"]
command: python3 two_optimizers.py 2>/dev/null
profile: {{after: 3, steps: 6, ranks: [1]}})",
                                         script.string()),
                             2);
  ASSERT_THAT(files_of(trial), ElementsAre("torch 1 h2"));
  EXPECT_EQ(occurrences("\"ProfilerStep#", content_of(trial, 0)), 6);
  EXPECT_EQ(occurrences("\"aten::linear\"", content_of(trial, 0)), 6);
}

TEST_F(Profiling, AWindowByTimeNeedsNoOptimizerAndLeavesOutTheLauncher) {
  const auto script = folder().write("serve.py", R"(
import os, time, torch
print("total images/sec: 100")
while "SWEEP_PROFILE_HOOK" in os.environ:
    torch.nn.functional.linear(torch.ones(8), torch.ones(8, 8))
    time.sleep(0.01)
)");
  const auto trial = profile(fmt::format(R"(
launcher: torchrun
upload: ["{}"]
command: serve.py
env: {{PET_REDIRECTS: "9:1", PET_TEE: "9:1", PET_MONITOR_INTERVAL: "0.1"}}
profile: {{after: 0.1s, duration: 1s}})",
                                         script.string()),
                             1);
  ASSERT_THAT(files_of(trial), ElementsAre("torch 0 h1"));
  EXPECT_THAT(content_of(trial, 0), HasSubstr("aten::linear"));
}

TEST_F(Profiling, TensorFlowRecordsTheBatchesOfKeras) {
  const auto script = folder().write("fit.py", R"(
import tensorflow as tf
model = tf.keras.Sequential([tf.keras.layers.Dense(4)])
model.compile("sgd", "mse")
model.fit(tf.ones((20, 4)), tf.ones((20, 4)), batch_size=1, verbose=0)
print("total images/sec: 100")
)");
  const auto trial = profile(fmt::format(R"(
launcher: each
upload: ["{}"]
command: {}/bin/python fit.py
env: {{NO_GCE_CHECK: "true"}}
profile: {{tool: tensorflow}})",
                                         script.string(), installed("SWEEP_TENSORFLOW")),
                             1);
  ASSERT_THAT(files_of(trial), ElementsAre("tensorflow 0 h1"));
  EXPECT_THAT(content_of(trial, 0), HasSubstr("MatMul"));
}

TEST_F(Profiling, PySpySamplesEachMpiRankInContainersUnderSlurm) {
  cluster({"load", "slurm"});
  // It writes the timeline where Horovod would.
  const auto script = folder().write("idle.py", R"(
import os, time
def wait_for_data():
    time.sleep(0.01)
print("total images/sec: 100")
if os.environ["OMPI_COMM_WORLD_RANK"] == "0" and "HOROVOD_TIMELINE" in os.environ:
    with open(os.environ["HOROVOD_TIMELINE"], "w") as timeline:
        timeline.write("[\n")
while "SWEEP_PROFILE_HOOK" in os.environ:
    wait_for_data()
)");
  const auto trial =
      profile(in_containers(installed("SWEEP_PY_SPY") + ":/usr/local/bin/py-spy:ro") +
                  fmt::format(R"(
slurm: true
runtime: docker
launcher: mpi
upload: ["{}"]
command: python3 idle.py
profile: {{tool: py-spy, after: 0.5s, duration: 1s}})",
                              script.string()),
              2, "--num-gpus-per-node=2");
  ASSERT_THAT(files_of(trial), ElementsAre("py-spy 0 h1", "py-spy 1 h1", "py-spy 2 h2",
                                           "py-spy 3 h2", "horovod null h1"));
  EXPECT_THAT(content_of(trial, 3), HasSubstr("wait_for_data"));
  EXPECT_THAT(sweep({"report", "run", "-f", "trace"}).out,
              HasSubstr("h2 rank 3 py-spy (clock +/-"));
}

TEST_F(Profiling, AKeptContainerOfAnotherUserAndABusyBoxClockWillDo) {
  on("h1",
     "mkdir -p ~/box && ln -sf /bin/busybox ~/box/date && echo 'PATH=~/box:$PATH' >~/.bashrc");
  const std::shared_ptr<void> undo(nullptr, [](void*) { on("h1", "rm -r ~/.bashrc ~/box"); });
  const auto trial =
      profile(in_containers(installed("SWEEP_PY_SPY") + ":/usr/local/bin/py-spy:ro") + R"(
launcher: each
reuse: true
container_options: [--user=4321]
command: |
  echo total images/sec: 100
  [ -z "$SWEEP_PROFILE_HOOK" ] || python3 -c 'import time; time.sleep(600)'
profile: {tool: py-spy, after: 0.1s, duration: 0.5s})",
              1);
  EXPECT_THAT(files_of(trial), ElementsAre("py-spy 0 h1"));
  const auto& clock = trial.at("clocks").at("h1");
  EXPECT_NEAR(clock.at("offset"), 0, clock.at("error"));
  EXPECT_LT(clock.at("error"), 0.4);
}

TEST_F(Profiling, NsysRecordsAnyProgramByTimeAndPyTorchBySteps) {
  const char* nsys = std::getenv("SWEEP_NSYS");
  if (nsys == nullptr) GTEST_SKIP() << "scripts/test --full installs nsys";
  const auto script = support::source_folder() / "tests/e2e/frameworks/two_optimizers.py";
  for (const auto* how : {R"(
command: echo total images/sec:' '1; while [ -n "$SWEEP_PROFILE_HOOK" ]; do sleep 0.1; done
profile: {tool: nsys, after: 5s, duration: 1s})",
                          R"(
command: python3 two_optimizers.py
profile: {tool: nsys})"}) {
    const auto trial = profile(fmt::format(R"(
launcher: each
upload: ["{}"]
env: {{PATH: {{append: "{}"}}}}{})",
                                           script.string(), nsys, how),
                               1);
    ASSERT_THAT(files_of(trial), ElementsAre("nsys null h1"));
    EXPECT_THAT(content_of(trial, 0), testing::StartsWith("NVIDIA"));
  }
}

}  // namespace
