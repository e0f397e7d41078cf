#pragma once

#include <deque>
#include <list>

#include "remote/connection.h"
#include "remote/keeper/follower.h"
#include "results/store/run.h"
#include "sweep/backends/shell/host_executor.h"
#include "sweep/driver/interfaces/allocator.h"
#include "sweep/driver/interfaces/events.h"
#include "tests/sweep/driver/simulated_host.h"

namespace simulation {

// What HostLink's thread does.
class SimulatedLink : public remote::Host {
 public:
  SimulatedLink(SimulatedHost& host, std::vector<std::string> live_groups,
                const remote::Follower::Post& post, double now)
      : host_(host), post_(post), follower_(std::move(live_groups), post), last_contact_(now) {}

  void start(const remote::ProcessSpec& process, std::shared_ptr<remote::Output> output) override {
    follower_.start(process, output);
  }
  void attach(const remote::ProcessSpec& process, std::shared_ptr<remote::Output> output) override {
    follower_.attach(process, output);
  }
  void stop(const std::string& key) override { follower_.stop(key); }
  void leave(const std::string& key) override { follower_.leave(key); }
  void list_ports() override { follower_.list_ports(); }
  void deliver(const std::string&, const std::string&) override {}
  void collect(const std::string& group, const std::filesystem::path&) override {
    post_(remote::Collected{group});
  }
  void release(const std::string& group) override { follower_.release(group); }

  void serve(double now) {
    try {
      if (!host_.is_reachable()) throw remote::ConnectionError("cut");
      if (!std::exchange(connected_, true)) {
        host_.connect();
        follower_.connected(host_);
      }
      follower_.give_orders(host_);
      follower_.take_answer(answer(follower_.ask()));
      last_contact_ = now;
    } catch (const remote::ConnectionError& error) {
      connected_ = false;
      follower_.disconnected(error.what());
      if (now > last_contact_ + lease_seconds + 10) follower_.give_up(error.what());
    }
  }

 private:
  remote::KeeperReport answer(const remote::KeeperQuery& query) {
    auto report = host_.poll(query.keys);
    for (const auto& log : query.logs) {
      const auto found = report.processes.find(log.key);
      if (found == report.processes.end()) continue;
      const auto size = found->second.log_sizes.at(static_cast<std::size_t>(log.stream));
      if (size <= log.offset) continue;
      report.pieces.push_back(
          {log, host_.read(log.key, log.stream, log.offset, size - log.offset)});
    }
    if (query.wants_ports) report.ports = host_.list_ports();
    return report;
  }

  SimulatedHost& host_;
  remote::Follower::Post post_;
  remote::Follower follower_;
  bool connected_ = false;
  double last_contact_;
};

// Hands out the simulated hosts, for a whole run or for each trial. Allocations outlive a driver,
// and the end of one clears its hosts.
class SimulatedSite : public sweep::Allocator {
 public:
  SimulatedSite(SimulatedHost::World& world, std::deque<SimulatedHost>& hosts,
                const results::Run& run, std::deque<sweep::Event>& events,
                const sweep::Experiment& experiment, Terms terms)
      : world_(world),
        hosts_(hosts),
        run_(run),
        events_(events),
        experiment_(experiment),
        terms_(std::move(terms)) {}

  // What a backend does before a driver starts, and after it has returned.
  void open();
  void close();
  // Grants what fits, and lets the links work.
  void serve();
  // Returns the hosts that were in the host's allocation.
  std::vector<std::size_t> end_allocation_of(std::size_t host);
  sweep::Executor& executor() { return executor_; }

  Terms terms() const override { return terms_; }
  void request(const sweep::NodeRequest& request) override;
  void reclaim(const sweep::NodeRequest& request, const results::AttemptStart& start) override;
  std::vector<std::size_t> join(int ticket, sweep::Fleet& fleet) override;
  void release(int ticket) override;

 private:
  struct Link {
    std::string token;
    SimulatedLink link;
    bool is_served = true;
  };

  void end(const std::string& token);
  void post(int ticket, sweep::AllocationEvent::Kind kind);
  bool has_open_attempt(const std::string& token) const;

  SimulatedHost::World& world_;
  std::deque<SimulatedHost>& hosts_;
  const results::Run& run_;
  std::deque<sweep::Event>& events_;
  const sweep::Experiment& experiment_;
  Terms terms_;
  std::map<std::string, std::vector<std::size_t>> allocations_;  // by token
  // The rest is the present driver's.
  std::list<sweep::NodeRequest> queue_;
  std::map<int, std::string> tokens_;
  std::list<Link> links_;
  sweep::HostExecutor executor_;
};

}  // namespace simulation
