#include <fmt/format.h>

#include <cstdlib>
#include <nlohmann/json.hpp>
#include <random>
#include <thread>

#include "tests/e2e/cluster/on_cluster.h"

namespace {

// Every run of a worker makes up a token and prints it, with 40 lines that can be told from it. The
// last line is the result. Before it ends, it notes on its host that it came so far.
constexpr const char* chaos_experiment = R"(
servers: h[1-4]
image: sweep-test
cpu: true
mounts: [/mnt:/mnt]
lease: 20s
retries: 100
parameters: {num_nodes: [1, 2, 4], point: {from: 1, to: 3, step: 1}}
roles:
  ps: {kind: service, replicas: 1, command: exec sleep 10000}
  worker:
    command: |
      token=$(od -An -N3 -tu4 /dev/urandom | tr -d ' ')
      for line in $(seq 40); do echo "$token $line"; sleep 0.05; done
      echo "total images/sec: {{point}}{{num_nodes}}"
      echo "{{trial_id}} {{rank}} $token" >>/mnt/t/finished)";

// The parameter is a flag.
class Chaos : public OnCluster, public testing::WithParamInterface<std::string> {
 protected:
  void pause(int most_milliseconds) {
    std::this_thread::sleep_for(std::chrono::milliseconds(random_() % most_milliseconds));
  }

  void inject(support::Background& driver, int number) {
    const std::string host = all_hosts.at(random_() % all_hosts.size());
    static const std::vector<std::string> kinds{"kill driver",    "cut",         "restart-sshd",
                                                "restart-docker", "kill driver", "kill",
                                                "restart-sshd",   "interrupt"};
    const auto& kind = kinds[number % kinds.size()];
    ++faults_[kind];
    if (kind == "kill driver" || kind == "interrupt") {
      driver.signal(kind == "interrupt" ? SIGINT : SIGKILL);
      driver.wait();
      return;
    }
    cluster({kind, host});
    if (kind != "cut" && kind != "kill") return;
    pause(kind == "cut" && number % 5 == 1 ? 16000 : 3000);
    cluster({kind == "cut" ? "mend" : "boot", host});
  }

  support::Background start_or_resume() {
    auto arguments = experiment(chaos_experiment);
    arguments.insert(arguments.end(), {"--resume", GetParam()});
    return start_sweep(arguments);
  }

  // Runs one whole sweep, with as many of the faults as it has time for.
  void run_sweep(int faults_wanted) {
    auto driver = start_or_resume();
    int restarts_since_fault = 0;
    while (true) {
      pause(3000);
      if (injected_ < faults_wanted && driver.running()) {
        inject(driver, injected_++);
        restarts_since_fault = 0;
        if (driver.running()) continue;
      }
      const auto outcome = driver.wait();
      if (outcome.status == 0) return;
      ASSERT_LT(++restarts_since_fault, 4) << outcome;
      ASSERT_NE(outcome.status, 3) << outcome;
      driver = start_or_resume();
    }
  }

  void check_sweep() {
    std::string finished;
    for (const auto* host : all_hosts) {
      finished += on(host, "cat /mnt/t/finished; rm -f /mnt/t/finished").out;
    }
    const auto journal = support::read_file(out() / "journal.jsonl");
    auto report = support::report_of(out());
    ASSERT_EQ(report["trials"].size(), 9);
    for (auto& trial : report["trials"]) {
      const auto id = trial["id"].get<std::string>();
      const int nodes = trial["parameters"]["num_nodes"];
      const int result = trial["parameters"]["point"].get<int>() * 10 + nodes;
      EXPECT_EQ(trial["metrics"]["throughput"], result);
      attempts_ += trial["attempts"].get<int>();
      for (int rank = 0; rank < nodes; ++rank) {
        const auto log =
            support::read_file(out() / fmt::format("trials/{}/attempt-{}/worker-{}.stdout", id,
                                                   trial["attempts"].dump(), rank));
        const auto token = log.substr(0, log.find(' '));
        std::string expected;
        for (int line = 1; line <= 40; ++line) expected += fmt::format("{} {}\n", token, line);
        EXPECT_EQ(log, expected + fmt::format("total images/sec: {}\n", result));
        EXPECT_THAT(finished, HasSubstr(fmt::format("{} {} {}\n", id, rank, token)));
      }
    }
    // One result per trial: none that finished was repeated, and no fault was taken for a failure.
    const auto count = [&](const std::string& status) {
      const auto pattern = R"("status":")" + status + '"';
      int found = 0;
      for (auto at = journal.find(pattern); at != std::string::npos;
           at = journal.find(pattern, at + 1))
        ++found;
      return found;
    };
    EXPECT_EQ(count("ok"), 9);
    EXPECT_EQ(count("failed") + count("no_metric"), 0) << journal;
  }

  void check_hosts() {
    for (const auto* host : all_hosts) {
      EXPECT_TRUE(support::eventually([&] { return runs_nothing_of_ours(host); })) << host;
    }
    // Only a host that was out of reach at the very end may keep a spool.
    sweep({"clean", "out", "--force"});
    EXPECT_EQ(cluster({"leftovers"}).out, "");
  }

  void run_chaos(int faults_wanted) {
    int sweeps = 0;
    for (; injected_ < faults_wanted && !HasFailure(); ++sweeps) {
      remove_all(out());
      ASSERT_NO_FATAL_FAILURE(run_sweep(faults_wanted));
      check_sweep();
      check_hosts();
    }
    fmt::print("{} faults in {} sweeps of 9 trials, which took {} attempts\n", injected_, sweeps,
               attempts_);
    for (const auto& [kind, count] : faults_) fmt::print("  {}: {}\n", kind, count);
  }

 private:
  std::mt19937 random_{4};
  std::map<std::string, int> faults_;
  int injected_ = 0;
  int attempts_ = 0;
};

INSTANTIATE_TEST_SUITE_P(Containers, Chaos, testing::Values("--no-reuse", "--reuse"),
                         [](const auto& flag) { return flag.index == 0 ? "fresh" : "kept"; });

TEST_P(Chaos, NothingIsOrphanedLostOrDoubledAndTheBystandersLive) {
  const char* wanted = std::getenv("SWEEP_CHAOS_FAULTS");
  run_chaos(wanted == nullptr ? 6 : std::stoi(wanted));
}

}  // namespace
