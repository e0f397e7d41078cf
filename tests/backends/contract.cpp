#include "tests/backends/contract.h"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <nlohmann/json.hpp>

#include "tests/support/runs.h"

void BackendContract::SetUp() {
  create_directory(folder() / "site");
  if (!GetParam().needs_cluster) return;
  ClusterTest::SetUp();
  if (!IsSkipped() && !HasFatalFailure() && !GetParam().loads.empty())
    load_or_skip(GetParam().loads);
}

void BackendContract::TearDown() {
  EXPECT_TRUE(support::eventually([&] { return waiters().empty(); }));
  EXPECT_TRUE(is_empty(folder() / "site"));
  ClusterTest::TearDown();
}

support::Background BackendContract::start(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), support::sweep_program().parent_path() / GetParam().program);
  if (GetParam().needs_cluster) return start_on_driver(arguments);
  return support::Background(
      arguments,
      {{{"TMPDIR", folder() / "site"}, {"XDG_CACHE_HOME", folder() / "cache"}}, folder().path()});
}

std::vector<std::string> BackendContract::run_of(const std::string& yaml) const {
  folder().write("experiment.yaml", fmt::format("{}\ncpu: true\n{}\n", GetParam().settings, yaml));
  return {"experiment.yaml", "-o", "out"};
}

std::string BackendContract::wait_text() const {
  return "sh -c 'trap \"exit 0\" USR1; echo waiting; while sleep 0.1; do :; done' " +
         (folder() / "waiter").string();
}

// The test cluster's hosts are namespaces, so their processes show here too.
std::vector<pid_t> BackendContract::waiters() const {
  const auto last_word = '\0' + (folder() / "waiter").string() + '\0';
  std::vector<pid_t> found;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    std::string words;
    std::getline(std::ifstream(entry.path() / "cmdline"), words, '\x01');
    if (words.ends_with(last_word)) found.push_back(std::stoi(entry.path().filename()));
  }
  return found;
}

void BackendContract::let_go() const {
  for (const auto pid : waiters()) kill(pid, SIGUSR1);
}

support::Background BackendContract::start_waiting_trial() const {
  auto driver = start(run_of(fmt::format("parameters: {{num_nodes: 2}}\ncommand: |\n  {}; {}",
                                         wait_text(), support::print_result)));
  for (const auto* log : {"worker-0.stdout", "worker-1.stdout"}) {
    EXPECT_TRUE(support::eventually_logs(out(), log, "waiting")) << driver.err();
  }
  return driver;
}

namespace {

TEST_P(BackendContract, EveryPointRunsOnItsNodesAndGivesItsNumber) {
  const auto outcome = finish(run_of(R"(
parameters: {batch_size: [3, 5], num_nodes: [1, 2]}
env: {WORD: "it's $2"}
metrics: [{name: rate, regex: 'rate (\d+)', across: sum}]
command: echo "$WORD" {{host}}; echo rate $(({{batch_size}} * ({{rank}} + 1))))"));
  ASSERT_EQ(outcome.status, 0) << outcome;
  std::vector<double> means;
  const auto report = support::report_of(out());
  for (const auto& point : report["points"]) means.push_back(point["metrics"]["rate"]["mean"]);
  EXPECT_THAT(means, testing::ElementsAre(3, 9, 5, 15));
  EXPECT_THAT(support::files_named(out(), "worker-1.stdout"),
              testing::AllOf(testing::SizeIs(2), testing::Each(testing::StartsWith("it's $2 "))));
  const auto hosts = report["trials"][1]["hosts"];
  EXPECT_NE(hosts.at(0), hosts.at(1));
}

TEST_P(BackendContract, AFailureEndsTheOtherProcessesAndNamesItsCause) {
  const auto outcome =
      finish(run_of(fmt::format("parameters: {{num_nodes: 2}}\ncommand: |\n  [ {{{{rank}}}} = 1 ] "
                                "|| {}\n  echo 'CUDA out of memory' >&2; exit 7",
                                wait_text())));
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(outcome.err, testing::ContainsRegex("worker 1 on .* ended with exit status 7"));
  EXPECT_THAT(support::trial_fields(out(), "cause"), testing::ElementsAre("gpu_oom"));
}

TEST_P(BackendContract, ATrialIsStoppedAtItsTimeout) {
  const auto outcome =
      finish(run_of("parameters: {num_nodes: 1}\ntimeout: 1s\ncommand: |\n  " + wait_text()));
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(support::trial_fields(out(), "status"), testing::ElementsAre("timeout"));
}

TEST_P(BackendContract, ATrialThatIsSkippedLeavesNothingRunning) {
  auto driver = start_waiting_trial();
  const auto skipped = finish({"skip", "out"});
  EXPECT_EQ(skipped.status, 0) << skipped;
  EXPECT_EQ(driver.wait().status, 1);
  EXPECT_THAT(support::trial_fields(out(), "status"), testing::ElementsAre("skipped"));
}

TEST_P(BackendContract, ATrialThatIsEndedAfterItsDurationHasTheRateOfItsSteps) {
  const auto outcome = finish(run_of(
      "parameters: {num_nodes: 1}\nduration: 2s\ncommand: |\n  for i in 1 2 3 4; do echo \"$i "
      "images/sec: 100\"; done; " +
      wait_text()));
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_NEAR(support::report_of(out())["trials"][0]["metrics"].value("throughput", 0.0), 100,
              1e-6);
}

TEST_P(BackendContract, AnInterruptLeavesNothingRunningAndTheRunCanBeResumed) {
  auto driver = start_waiting_trial();
  EXPECT_THAT(finish({"status", "out"}).out, testing::HasSubstr("0 of 1 trials done, running"));
  driver.signal(SIGINT);
  EXPECT_EQ(driver.wait().status, 130);
  EXPECT_THAT(waiters(), testing::IsEmpty());

  auto resumed = start({"resume", "out"});
  EXPECT_TRUE(support::eventually([&] {
    const auto logs = support::files_named(out(), "worker-0.stdout");
    if (logs.size() == 2 && logs.back().starts_with("waiting")) let_go();
    return !resumed.running();
  }));
  EXPECT_EQ(resumed.wait().status, 0) << resumed.err();
  EXPECT_THAT(support::trial_fields(out(), "status"), testing::ElementsAre("ok"));
}

TEST_P(BackendContract, ATrialOutlivesAKilledDriverAndIsTakenOverWithItsWholeLog) {
  auto driver = start_waiting_trial();
  driver.signal(SIGKILL);
  driver.wait();
  auto resumed = start({"resume", "out"});
  EXPECT_TRUE(support::eventually([&] {
    return resumed.err().find("re-attaching") != std::string::npos;
  })) << resumed.err();
  let_go();
  EXPECT_EQ(resumed.wait().status, 0) << resumed.err();
  EXPECT_THAT(support::files_named(out(), "worker-1.stdout"),
              testing::ElementsAre("waiting\ntotal images/sec: 100.5\n"));
}

TEST_P(BackendContract, CleanRemovesWhatAKilledDriverLeft) {
  auto driver = start_waiting_trial();
  driver.signal(SIGKILL);
  driver.wait();
  EXPECT_THAT(finish({"clean", "out", "--dry-run"}).out, testing::HasSubstr("would "));
  EXPECT_THAT(waiters(), testing::Not(testing::IsEmpty()));
  const auto cleaned = finish({"clean", "out", "--force"});
  EXPECT_EQ(cleaned.status, 0) << cleaned;
  EXPECT_TRUE(support::eventually([&] {
    return finish({"clean", "out", "--force"}).out == "nothing to remove\n";
  }));
}

TEST_P(BackendContract, PlanAndCheckStartNothing) {
  run_of("parameters: {num_nodes: [1, 2]}\ncommand: |\n  " + wait_text());
  const auto plan = finish({"plan", "experiment.yaml", "--json"});
  ASSERT_EQ(plan.status, 0) << plan;
  EXPECT_EQ(nlohmann::json::parse(plan.out)["trials"][1]["processes"].size(), 2);
  const auto check = finish({"check", "experiment.yaml"});
  EXPECT_EQ(check.status, 0) << check;
  EXPECT_THAT(check.out, testing::EndsWith("ready\n"));
}

TEST_P(BackendContract, HooksAndFilesWorkOrAreRefusedWithTheReason) {
  folder().write("code/rate", "total images/sec: 4");
  const std::vector<std::string> keys{"upload: code", "setup: echo 2 >>rate", "collect: made"};
  if (GetParam().has_shell) {
    const auto outcome = finish(
        run_of(fmt::format("parameters: {{num_nodes: 1}}\ncommand: tee made <rate\n{}\n{}\n{}",
                           keys[0], keys[1], keys[2])));
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_THAT(support::files_named(out(), "made"),
                testing::ElementsAre("total images/sec: 42\n"));
    return;
  }
  const auto place =
      fmt::format("experiment.yaml:{}:", 4 + std::ranges::count(GetParam().settings, '\n'));
  for (const auto& key : keys) {
    run_of("command: x\n" + key);
    const auto plan = finish({"plan", "experiment.yaml"});
    if (key == keys[0] && GetParam().uploads_without_shell) {
      EXPECT_EQ(plan.status, 0) << plan;
      continue;
    }
    EXPECT_EQ(plan.status, 2);
    EXPECT_THAT(plan.err, testing::AllOf(testing::HasSubstr(place),
                                         testing::HasSubstr(fmt::format(
                                             "remove `{}`", key.substr(0, key.find(':'))))));
  }
}

}  // namespace
