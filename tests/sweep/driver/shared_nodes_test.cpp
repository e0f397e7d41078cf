// How the driver uses the nodes that serve a whole run.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <deque>

#include "sweep/backends/shell/spool_workspace.h"
#include "sweep/driver/driver.h"
#include "tests/sweep/driver/silent_observer.h"
#include "tests/sweep/experiment/loading.h"

namespace {

// Three nodes, on which every process ends well at once.
class WholeRunNodes : public testing::Test,
                      sweep::Allocator,
                      sweep::Executor,
                      sweep::EventSource,
                      sweep::Recorder,
                      SilentObserver,
                      sweep::Study {
 protected:
  void run_two_trials() {
    run_.apply(results::RunStart{
        .run_id = "r",
        .trials = {{.id = "a", .num_nodes = 1, .gpus_per_node = 4}, {.id = "b", .num_nodes = 1}}});
    sweep::Fleet fleet;
    sweep::Driver(experiment_, *this, fleet, *this, *this, *this, *this, *this).run();
  }

  std::vector<std::string> calls;
  std::optional<std::size_t> stuck_node;

 private:
  Terms terms() const override { return {}; }
  std::vector<std::size_t> join(int, sweep::Fleet& fleet) override {
    for (const auto* name : {"a", "b", "c"})
      fleet.add(sweep::with_spool({.name = name, .gpus = {0, 1, 2, 3}}, {}, experiment_));
    return {0, 1, 2};
  }

  void start(const sweep::PlannedProcess& process, std::shared_ptr<remote::Output>) override {
    if (process.role == "worker") calls.push_back(fmt::format("worker on {}", process.node));
    events_.emplace_back(
        sweep::HostEvent{process.node, remote::ProcessNews{.key = process.spec.key(),
                                                           .end = remote::ProcessNews::End(),
                                                           .gone = true,
                                                           .stuck = process.node == stuck_node}});
  }
  void attach(const sweep::PlannedProcess&, std::shared_ptr<remote::Output>) override {}
  void stop(const sweep::PlannedProcess&) override {}
  void list_ports(std::size_t node) override {
    events_.emplace_back(sweep::HostEvent{node, remote::PortsListed{}});
  }
  void release(int) override {}
  void release(std::size_t, const std::string&) override {}

  double now() override { return 0; }
  std::optional<sweep::Event> next(double) override {
    auto event = events_.at(0);
    events_.pop_front();
    return event;
  }

  const results::Run& run() const override { return run_; }
  void append(const results::TrialsAdded&) override {}
  void append(const results::NodesRequested&) override { calls.emplace_back("request"); }
  void append(const results::AttemptStart& record) override { run_.apply(record); }
  void append(const results::AttemptEnd& record) override { run_.apply(record); }
  std::shared_ptr<remote::Output> open_output(const results::AttemptStart&, const sweep::JobPlan&,
                                              std::size_t) override {
    return nullptr;
  }
  sweep::LogDigest read_logs(const results::AttemptStart&, const sweep::JobPlan& plan,
                             const results::Trial&) override {
    return {.processes = std::vector<sweep::LogDigest::Process>(plan.size())};
  }
  std::filesystem::path collected_folder(const results::AttemptStart&) const override { return {}; }
  int unused_number(const std::string&) const override { return 1; }

  void plan(results::RunStart&, int, const results::Run&) override {}
  std::vector<results::Trial> more_trials(const results::Run&, bool) override { return {}; }
  int conclude(const results::RunFolder&, const results::Run&, sweep::Observer&) override {
    return 0;
  }

  sweep::Experiment experiment_ = loading::from_file(
      "servers: [a, b]\ncommand: x\ntelemetry: false\nroles: {worker: {}, ps: {kind: service, "
      "gpus: 0, servers: c}}");
  results::Run run_;
  std::deque<sweep::Event> events_;
};

TEST_F(WholeRunNodes, NeedNoRequestAndOneWithAStuckProcessGetsNoFurtherTrial) {
  stuck_node = 0;
  run_two_trials();
  EXPECT_THAT(calls, testing::ElementsAre("worker on 0", "worker on 1"));
}

}  // namespace
