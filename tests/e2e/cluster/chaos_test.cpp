#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "tests/e2e/cluster/chaos_faults.h"
#include "tests/e2e/cluster/on_cluster.h"

namespace {

// Every run of a worker makes up a token and prints it, with 40 lines that can be told from it. The
// last line is the result. It adds the token and the upload to the file that is collected. Before
// it ends, it notes on its host that it came so far. While it lives, every process notes its
// attempt and its GPUs on its host. The first process of an attempt on a host makes up its name
// there.
constexpr const char* chaos_experiment = R"(
mounts: [/mnt:/mnt]
lease: 12s
retries: 100
upload: code
collect: [product]
roles:
  ps:
    kind: service
    replicas: 1
    command: |
      ln -s {{trial_id}}-$(cat /proc/sys/kernel/random/uuid) {{trial_dir}}/attempt 2>/dev/null
      attempt=$(readlink {{trial_dir}}/attempt) || exit
      while :; do echo "$attempt -" >>/mnt/t/alive; sleep 0.2; done
  worker:
    command: |
      ln -s {{trial_id}}-$(cat /proc/sys/kernel/random/uuid) {{trial_dir}}/attempt 2>/dev/null
      attempt=$(readlink {{trial_dir}}/attempt) || exit
      token=$(od -An -N3 -tu4 /dev/urandom | tr -d ' ')
      for line in $(seq 40); do
        echo "$token $line"
        echo "$attempt ${NVIDIA_VISIBLE_DEVICES:--}" >>/mnt/t/alive
        sleep 0.05
      done
      echo "$token" | cat - data >>product || exit
      echo "total images/sec: {{point}}{{num_nodes}}"
      echo "{{trial_id}} {{rank}} $token" >>/mnt/t/finished
)";

constexpr const char* chaos_on_whole_hosts = R"(
servers: h[1-4]
image: sweep-test
cpu: true
parameters: {num_nodes: [1, 2, 4], point: [1, 2, 3]})";

constexpr const char* chaos_on_shared_hosts = R"(
servers: h[1-4]
image: sweep-test
pack: gpus
parameters: {num_nodes: [1, 2], gpus_per_node: [1, 2], point: [1, 2, 3]})";

// A pod takes all GPUs of its node, and so has the node to itself.
constexpr const char* chaos_in_pods = R"(
kubernetes: {max_jobs: 2}
image: sweep-test:1
gpus_per_node: 4
parameters: {num_nodes: [2, 1, 3], point: [1, 2]})";

int chaos_setting(const char* name, int otherwise) {
  const char* value = std::getenv(name);
  return value == nullptr ? otherwise : std::stoi(value);
}

// The first and the last of an attempt's lines in a host's /mnt/t/alive.
struct Lifetime {
  int first = 0;
  int last = 0;
  std::set<std::string> gpus;
};

std::map<std::string, Lifetime> lifetimes_in(const std::string& alive) {
  std::map<std::string, Lifetime> lifetimes;
  std::istringstream lines(alive);
  int number = 0;
  for (std::string attempt, gpus; lines >> attempt >> gpus; ++number) {
    auto& lifetime = lifetimes.try_emplace(attempt, Lifetime{number, number, {}}).first->second;
    lifetime.last = number;
    if (gpus != "-") boost::split(lifetime.gpus, gpus, boost::is_any_of(","));
  }
  return lifetimes;
}

// The parameter is "fresh", "kept", "packed" or "kubernetes". The last two have both kinds of
// container by turns.
class Chaos : public OnCluster, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    OnCluster::SetUp();
    if (is_in_pods() && !IsSkipped() && !HasFatalFailure()) load_or_skip("kubernetes");
  }

  static bool is_in_pods() { return GetParam() == "kubernetes"; }

  void run_chaos(int faults_wanted) {
    // A sweep gets only so many, and can then finish.
    constexpr int most_faults = 28;
    for (; faults_.total() < faults_wanted && !HasFailure(); ++sweeps_) {
      prepare_sweep();
      run_sweep(std::min(faults_wanted, faults_.total() + most_faults));
      faults_.end_all();
      if (!HasFailure()) check_results();
      if (!HasFailure()) check_hosts();
    }
    if (!HasFailure()) {
      EXPECT_GE(lifetimes_, trials_) << "the processes did not note when they ran";
    }
    if (HasFailure()) keep_evidence();
    fmt::print("seed {}: {} faults in {} sweeps, whose {} trials took {} attempts\n", seed_,
               faults_.total(), sweeps_, trials_, attempts_);
    for (const auto& [kind, count] : faults_.counts()) fmt::print("  {}: {}\n", kind, count);
    if (is_packed()) fmt::print("{} pairs of attempts shared a host\n", pairs_);
  }

 private:
  static bool is_packed() { return GetParam() == "packed"; }
  static int trials_per_sweep() { return is_packed() ? 12 : is_in_pods() ? 6 : 9; }
  // So that the short runs have every kind between them.
  static std::size_t first_kind() { return GetParam() == "kept" ? 5 : is_packed() ? 10 : 0; }

  void prepare_sweep() {
    remove_all(out());
    messages_.clear();
    data_.clear();
    for (int line = 0; line < 20000; ++line) data_ += fmt::format("{} {}\n", sweeps_, line);
    folder().write("code/data", data_);
    if (is_in_pods()) return;
    for (const auto* host : all_hosts) cluster({"add-disk", host});
  }

  support::Background start_or_resume() const {
    const auto* hosts = is_packed() ? chaos_on_shared_hosts : chaos_on_whole_hosts;
    auto arguments =
        experiment(std::string(chaos_experiment) + (is_in_pods() ? chaos_in_pods : hosts));
    const bool keeps =
        is_packed() || is_in_pods() ? (seed_ + sweeps_) % 2 == 1 : GetParam() == "kept";
    arguments.insert(arguments.end(), {"--resume", keeps ? "--reuse" : "--no-reuse"});
    return start_sweep(arguments);
  }

  // Runs one whole sweep, with as many of the faults as it has time for.
  void run_sweep(int faults_wanted) {
    for (int restarts_without_fault = 0;;) {
      const int faults_before = faults_.total();
      const bool began_amid_faults = faults_.any_lasts();
      auto driver = start_or_resume();
      faults_.wait_for_a_trial(driver);
      while (faults_.total() < faults_wanted && driver.running()) {
        faults_.pause();
        if (driver.running()) faults_.inject(driver);
      }
      faults_.wait_for(driver);
      const auto outcome = driver.wait();
      messages_ += fmt::format("{}-- exit status {}\n", outcome.err, outcome.status);
      if (outcome.status == 0) return;
      ASSERT_NE(outcome.status, 3) << outcome;
      ASSERT_EQ(records_with("failed") + records_with("no_metric"), 0)
          << "a fault was taken for a failure";
      if (faults_.total() > faults_before) restarts_without_fault = 0;
      if (!began_amid_faults) ++restarts_without_fault;
      ASSERT_LT(restarts_without_fault, 4) << outcome;
      if (faults_.total() == faults_before) faults_.pause();
    }
  }

  std::size_t records_with(const std::string& status) const {
    if (!exists(out() / "journal.jsonl")) return 0;
    const auto journal = support::read_file(out() / "journal.jsonl");
    std::vector<boost::iterator_range<std::string::const_iterator>> found;
    return boost::find_all(found, journal, R"("status":")" + status + '"').size();
  }

  void check_results() {
    std::string finished;
    for (const auto* host : all_hosts) finished += on(host, "cat /mnt/t/finished").out;
    auto report = support::report_of(out());
    ASSERT_EQ(report["trials"].size(), trials_per_sweep());
    for (auto& trial : report["trials"]) {
      const auto id = trial["id"].get<std::string>();
      const int nodes = trial["parameters"]["num_nodes"];
      const int result = trial["parameters"]["point"].get<int>() * 10 + nodes;
      EXPECT_EQ(trial["metrics"]["throughput"], result);
      ++trials_;
      attempts_ += trial["attempts"].get<int>();
      const auto attempt = out() / "trials" / id / ("attempt-" + trial["attempts"].dump());
      for (int rank = 0; rank < nodes; ++rank) {
        const auto log = support::read_file(attempt / fmt::format("worker-{}.stdout", rank));
        const auto token = log.substr(0, log.find(' '));
        std::string expected;
        for (int line = 1; line <= 40; ++line) expected += fmt::format("{} {}\n", token, line);
        EXPECT_EQ(log, expected + fmt::format("total images/sec: {}\n", result)) << attempt;
        EXPECT_THAT(finished, HasSubstr(fmt::format("{} {} {}\n", id, rank, token)));
        const auto product = attempt / fmt::format("collected/worker-{}/product", rank);
        // A host that is lost right after its trial takes the files with it, and the report says
        // so.
        const auto loss = "no files were collected from " + trial["hosts"][rank].get<std::string>();
        if (!exists(product) && trial["warnings"].dump().find(loss) != std::string::npos) {
          fmt::print("not collected: {}\n", trial["warnings"].dump());
          continue;
        }
        EXPECT_TRUE(exists(product) && support::read_file(product) == token + "\n" + data_)
            << product << " is missing or not exact";
      }
    }
    // One result per trial: none that finished was repeated, and no fault was taken for a failure.
    EXPECT_EQ(records_with("ok"), trials_per_sweep());
    EXPECT_EQ(records_with("failed") + records_with("no_metric"), 0);
  }

  void check_sharing(const std::string& host) {
    const auto alive = on(host, "cat /mnt/t/alive").out;
    folder().write("alive-" + host, alive);
    const auto lifetimes = lifetimes_in(alive);
    lifetimes_ += static_cast<int>(lifetimes.size());
    for (const auto& [name, one] : lifetimes) {
      for (const auto& [later_name, later] : lifetimes) {
        if (later.first <= one.first || later.first > one.last) continue;
        ++pairs_;
        const bool shares_gpu = std::ranges::find_first_of(one.gpus, later.gpus) != one.gpus.end();
        EXPECT_TRUE(is_packed() && !shares_gpu && has_one_node(name) && has_one_node(later_name))
            << later_name << " began on " << host << " while " << name << " ran";
      }
    }
  }

  bool has_one_node(const std::string& attempt) {
    return std::ranges::any_of(single_node_trials_,
                               [&](const std::string& id) { return attempt.starts_with(id); });
  }

  void check_hosts() {
    auto report = support::report_of(out());
    for (auto& trial : report["trials"]) {
      if (trial["parameters"]["num_nodes"] != 1) continue;
      single_node_trials_.insert(trial["id"].get<std::string>());
    }
    for (const auto* host : all_hosts) {
      EXPECT_TRUE(support::eventually([&] { return runs_nothing_of_ours(host); }))
          << host << ":\n"
          << on(host, "docker ps -a; ps -ef --forest").out;
      check_sharing(host);
      as_root(host, "rm -f /mnt/t/*");
    }
    // Only a host that was out of reach at the very end may keep a spool.
    sweep({"clean", "out", "--force"});
    // One whose lease has run out may be in the middle of removing its own.
    std::string left;
    EXPECT_TRUE(support::eventually([&] { return (left = cluster({"leftovers"}).out).empty(); }))
        << left;
  }

  void keep_evidence() const {
    folder().write("faults", faults_.history());
    folder().write("messages", messages_);
    const auto kept = folder().path().string() + "-chaos";
    copy(folder().path(), kept, std::filesystem::copy_options::recursive);
    fmt::print("the run, the driver's messages and the faults are in {}\n", kept);
  }

  int seed_ = chaos_setting("SWEEP_CHAOS_SEED", 4);
  ChaosFaults faults_{
      [](const std::vector<std::string>& verb) { return cluster(verb); },
      {all_hosts.begin(), all_hosts.end()},
      static_cast<unsigned>(seed_),
      is_in_pods() ? ChaosFaults::kinds_on_kubernetes() : ChaosFaults::kinds_over_ssh(),
      first_kind()};
  std::string data_;
  std::string messages_;
  std::set<std::string> single_node_trials_;
  int sweeps_ = 0;
  int trials_ = 0;
  int attempts_ = 0;
  int lifetimes_ = 0;
  int pairs_ = 0;
};

INSTANTIATE_TEST_SUITE_P(Containers, Chaos,
                         testing::Values("fresh", "kept", "packed", "kubernetes"),
                         [](const auto& variant) { return variant.param; });

TEST_P(Chaos, NothingIsOrphanedLostOrDoubledAndTheBystandersLive) {
  run_chaos(chaos_setting("SWEEP_CHAOS_FAULTS", is_in_pods() ? 6 : 5));
}

}  // namespace
