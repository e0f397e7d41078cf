// The example experiments with the real frameworks, on CPU, in containers on two hosts.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "tests/support/cluster.h"

namespace {

using nlohmann::json;
using Arguments = std::vector<std::string>;

// The numbers that follow `label` in the text.
std::vector<double> numbers_after(const std::string& label, const std::string& text) {
  std::vector<double> numbers;
  for (auto at = text.find(label); at != std::string::npos; at = text.find(label, at + 1)) {
    numbers.push_back(std::stod(text.substr(at + label.size())));
  }
  return numbers;
}

class Frameworks : public support::ClusterTest {
 protected:
  static std::filesystem::path examples() { return support::source_folder() / "configs/examples"; }

  static void clutter_network(const std::string& interface_of_h2) {
    cluster({"clutter", "h1"});
    cluster({"clutter", "h2", interface_of_h2});
  }

  static Arguments with_tensorflow(Arguments arguments) {
    const char* folder = std::getenv("SWEEP_TENSORFLOW");
    if (folder == nullptr) throw std::runtime_error("run this through scripts/test --frameworks");
    arguments.insert(arguments.end(), {"--mount", fmt::format("{}:/tensorflow:ro", folder),  //
                                       "--env", "PATH=/tensorflow/bin:/usr/bin:/bin",        //
                                       "--env", "NO_GCE_CHECK=true"});
    return arguments;
  }

  // The containers borrow this machine's Python and Open MPI, which saves importing gigabytes on
  // each host. They get no /usr/sbin, and so no sshd.
  support::Outcome sweep_in_containers(Arguments arguments) const {
    arguments.insert(arguments.end(),
                     {"--servers", "h1", "h2", "-d", image_, "--timeout", "4m", "-o", "run"});
    // These programs compute on the CPU. On a busy machine they take long enough for the stand-in's
    // GPUs to be reported, rightly, as idle.
    arguments.emplace_back("--no-telemetry");
    for (const auto* path :
         {"/usr/bin", "/usr/lib", "/usr/share", "/etc/alternatives", "/etc/openmpi"}) {
      arguments.insert(arguments.end(), {"--mount", fmt::format("{0}:{0}:ro", path)});
    }
    return sweep(std::move(arguments));
  }

  // Runs one point of the launcher's example on both hosts, and returns its metrics.
  json run_example(const std::string& launcher, Arguments arguments) const {
    arguments.insert(arguments.begin(), {"run", examples() / (launcher + ".yaml"), "-n", "2"});
    const auto outcome = sweep_in_containers(std::move(arguments));
    EXPECT_EQ(outcome.status, 0) << outcome;
    const auto trials = json::parse(sweep({"report", "run", "--format", "json"}).out).at("trials");
    EXPECT_EQ(trials.size(), 1);
    EXPECT_EQ(trials.at(0).at("hosts"), json({"h1", "h2"}));
    EXPECT_EQ(trials.at(0).at("doubts"), json::array()) << outcome;
    return trials.at(0).at("metrics");
  }

  // Returns the trials of a sweep of Trainer under torchrun.
  json sweep_trainer(const std::string& flags, Arguments arguments) const {
    const char* packages = std::getenv("SWEEP_TRANSFORMERS");
    if (packages == nullptr) throw std::runtime_error("run this through scripts/test --frameworks");
    const auto script = support::source_folder() / "tests/e2e/frameworks/hf_trainer.py";
    arguments.insert(arguments.end(),
                     {"--launcher",
                      "torchrun",
                      "--metrics",
                      "hf_trainer",
                      "--cpu",
                      "--upload",
                      script,
                      "-c",
                      "hf_trainer.py --batch_size={{batch_size}} " + flags,
                      "-b",
                      "8",
                      "--mount",
                      fmt::format("{}/lib/python3.11/site-packages:/packages:ro", packages),
                      "--env",
                      "PYTHONPATH=/packages",
                      "--env",
                      "HF_HUB_OFFLINE=1",
                      "--env",
                      "OMP_NUM_THREADS=1",
                      "--env",
                      "PET_REDIRECTS=9:1",
                      "--env",
                      "PET_TEE=9:1"});
    const auto outcome = sweep_in_containers(std::move(arguments));
    EXPECT_EQ(outcome.status, 0) << outcome;
    return json::parse(sweep({"report", "run", "--format", "json"}).out).at("trials");
  }

  // The standard output of all of the run's processes.
  std::string printed() const {
    std::string text;
    for (const auto& file : std::filesystem::recursive_directory_iterator(folder() / "run")) {
      const std::string name = file.path().filename();
      if (name.ends_with(".stdout") && !name.starts_with("telemetry")) {
        text += support::read_file(file.path());
      }
    }
    return text;
  }

  static void expect_highest_total(double reported, const std::string& log, size_t workers) {
    const auto totals = numbers_after("total images/sec: ", log);
    ASSERT_EQ(totals.size(), workers) << log;
    EXPECT_NEAR(reported, *std::max_element(totals.begin(), totals.end()), 0.005) << log;
  }

  std::string image_ = "sweep-test-bash";
};

class FrameworksOnKubernetes : public Frameworks {
 protected:
  void SetUp() override {
    Frameworks::SetUp();
    if (!IsSkipped() && !HasFatalFailure()) load_or_skip("kubernetes");
    image_ += ":1";
  }

  // Runs one point of the launcher's example, and returns its trial.
  json run_on_two_nodes(const std::string& launcher, Arguments arguments) const {
    arguments.insert(arguments.begin(),
                     {"run", examples() / (launcher + ".yaml"), "--kubernetes", "-n", "2"});
    const auto outcome = sweep_in_containers(std::move(arguments));
    EXPECT_EQ(outcome.status, 0) << outcome;
    auto trial = json::parse(sweep({"report", "run", "--format", "json"}).out).at("trials").at(0);
    EXPECT_THAT(
        trial.at("hosts").get<std::set<std::string>>(),
        testing::ElementsAre(testing::MatchesRegex("h[1-4]"), testing::MatchesRegex("h[1-4]")));
    EXPECT_EQ(trial.at("doubts"), json::array()) << outcome;
    return trial;
  }
};

TEST_F(FrameworksOnKubernetes, PyTorchTrainsOnTwoNodesAndIsProfiled) {
  const auto trial =
      run_on_two_nodes("torchrun", {"-b", "32", "-g", "1", "--profile", "--reuse", "--env",
                                    "PET_REDIRECTS=9:1", "--env", "PET_TEE=9:1"});
  EXPECT_EQ(trial.at("metrics").at("ranks"), 2);
  const auto log =
      folder() / "run/trials" / trial.at("id").get<std::string>() / "attempt-1/worker-0.stdout";
  expect_highest_total(trial.at("metrics").at("throughput"), support::read_file(log), 1);

  const auto report = json::parse(sweep({"report", "run", "--format", "json"}).out);
  const auto& profiled = report.at("trials").at(1);
  EXPECT_EQ(profiled.at("warnings"), json::array());
  EXPECT_EQ(profiled.at("profile_files").size(), 2);
  for (const std::string node : profiled.at("hosts")) {
    EXPECT_NEAR(profiled.at("clocks").at(node).at("offset"), 0,
                profiled["clocks"][node].at("error"));
  }
  EXPECT_EQ(report.at("points").at(0).at("profile").at("ranks").size(), 2);
}

TEST_F(FrameworksOnKubernetes, OpenMpiSpansTwoNodes) {
  const auto metrics = run_on_two_nodes("mpi", {"--set", "megabytes=1", "-g", "2"}).at("metrics");
  EXPECT_EQ(metrics.at("ranks"), 4);
  EXPECT_EQ(metrics.at("hosts"), 2);
}

TEST_F(Frameworks, TheTableOfATensorFlowSweepByFlagsMatchesTheWorkersLogs) {
  const auto outcome = sweep_in_containers(with_tensorflow(
      {"--num-nodes", "1", "2", "--batch-size", "32", "-g", "1", "-c", "python /code/tf_ps.py",
       "--mount", fmt::format("{}:/code:ro", (examples() / "programs").string())}));
  ASSERT_EQ(outcome.status, 0) << outcome;

  // Other work on the machine can slow one node so much that the efficiency draws a warning.
  const bool has_warning = outcome.err.find("well above 100%") != std::string::npos;
  const std::string start =
      fmt::format("\t# GPUs = 1\t# GPUs = 2{}\nBatch size = 32\t", has_warning ? "\twarnings" : "");
  ASSERT_THAT(outcome.out, testing::StartsWith(start));
  std::istringstream cells(outcome.out.substr(start.size()));
  for (const size_t nodes : {1, 2}) {
    double cell = 0;
    ASSERT_TRUE(cells >> cell) << outcome;
    const auto log = folder() / fmt::format("run/batch_size=32/gpus={}.out", nodes);
    expect_highest_total(cell, support::read_file(log), nodes);
  }
}

TEST_F(Frameworks, TensorFlowTrainsWithParameterServers) {
  const auto metrics = run_example("tf-ps", with_tensorflow({"-b", "32"}));
  expect_highest_total(metrics.at("throughput"), printed(), 2);
}

TEST_F(Frameworks, TensorFlowFindsItsWorkersInTfConfig) {
  const auto metrics = run_example("tf-config", with_tensorflow({"-b", "32"}));
  EXPECT_THAT(numbers_after("ranks: ", printed()), testing::ElementsAre(2, 2));
  expect_highest_total(metrics.at("throughput"), printed(), 2);
}

TEST_F(Frameworks, TorchrunStartsARankPerGpuAndGlooFindsItsInterface) {
  clutter_network("ens5");
  // Under Python 3.11, torchrun 1.13 cannot parse its own default of these two options. Rank 9, the
  // only one they name, does not exist.
  const auto metrics = run_example(
      "torchrun", {"-b", "32", "-g", "2", "--env", "PET_REDIRECTS=9:1", "--env", "PET_TEE=9:1"});
  EXPECT_EQ(metrics.at("ranks"), 4);
  expect_highest_total(metrics.at("throughput"), printed(), 1);
}

TEST_F(Frameworks, ATrainerSweepGivesTheNumbersOfItsOwnLogsWithNoWarning) {
  std::vector<double> reported;
  for (const auto& trial : sweep_trainer("", {"-n", "1", "2"})) {
    // Only other work on the machine can slow one node so much.
    for (const std::string warning : trial.at("warnings"))
      EXPECT_THAT(warning, testing::HasSubstr("well above 100%"));
    reported.push_back(trial.at("metrics").at("throughput"));
  }
  EXPECT_EQ(reported.size(), 2);
  EXPECT_THAT(numbers_after("'train_samples_per_second': ", printed()),
              testing::UnorderedElementsAreArray(reported));
}

TEST_F(Frameworks, ATrainerThatStopsEarlyGetsTheRateOfTheStepsThatRan) {
  const auto metrics = sweep_trainer("--steps=400 --stop_at=20", {"-n", "1"}).at(0).at("metrics");
  const double samples = 20 * 8;
  EXPECT_NEAR(metrics.at("throughput").get<double>() * metrics.at("train_time").get<double>(),
              samples, 1);
}

TEST_F(Frameworks, APyTorchSweepRunsThroughSlurm) {
  cluster({"load", "slurm"});
  const auto outcome =
      sweep_in_containers({"run", examples() / "torchrun.yaml", "--slurm", "-b", "32", "--env",
                           "PET_REDIRECTS=9:1", "--env", "PET_TEE=9:1"});
  ASSERT_EQ(outcome.status, 0) << outcome;
  const auto trials = json::parse(sweep({"report", "run", "--format", "json"}).out).at("trials");
  ASSERT_EQ(trials.size(), 2);
  std::vector<double> reported;
  for (const auto& trial : trials) {
    EXPECT_TRUE(trial.contains("slurm_job"));
    EXPECT_EQ(trial.at("metrics").at("ranks"), trial.at("parameters").at("num_nodes"));
    reported.push_back(trial.at("metrics").at("throughput"));
  }
  EXPECT_THAT(numbers_after("total images/sec: ", printed()),
              testing::UnorderedElementsAreArray(reported));
}

TEST_F(Frameworks, OpenMpiIsNotMisledByTheSlurmJobAroundIt) {
  cluster({"load", "slurm"});
  const auto metrics =
      run_example("mpi", {"--slurm", "--runtime", "none", "--set", "megabytes=1", "-g", "2"});
  EXPECT_EQ(metrics.at("ranks"), 4);
  EXPECT_EQ(metrics.at("hosts"), 2);
}

TEST_F(Frameworks, TorchrunLeavesAScriptItsOwnFlags) {
  const auto script = folder().write("flags.py", "import sys\nprint('got', *sys.argv[1:])\n");
  const auto outcome =
      sweep_in_containers({"--launcher", "torchrun", "--cpu", "-n", "1", "--upload", script, "-c",
                           "python flags.py --r=16 --n 2 && echo 'total images/sec: 1'", "--env",
                           "PET_REDIRECTS=9:1", "--env", "PET_TEE=9:1"});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(printed(), testing::HasSubstr("got --r=16 --n 2\n"));
}

TEST_F(Frameworks, OpenMpiFindsAnInterfaceThatHasAnotherNameOnEachHost) {
  clutter_network("ens5");
  EXPECT_EQ(run_example("mpi", {"--set", "megabytes=1"}).at("hosts"), 2);
}

TEST_F(Frameworks, OpenMpiSpansHostsWithBridgesAndNoSshdInTheImage) {
  clutter_network("eth0");
  const auto metrics = run_example("mpi", {"--set", "megabytes=1", "-g", "2"});
  EXPECT_EQ(metrics.at("ranks"), 4);
  EXPECT_EQ(metrics.at("hosts"), 2);
  EXPECT_THAT(numbers_after("allreduce: ", printed()),
              testing::ElementsAre(testing::DoubleEq(metrics.at("bandwidth"))));
}

}  // namespace
