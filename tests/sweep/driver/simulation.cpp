#include "tests/sweep/driver/simulation.h"

#include <algorithm>
#include <deque>

#include "sweep/driver/driver.h"
#include "sweep/plan/render.h"
#include "tests/sweep/driver/silent_observer.h"
#include "tests/sweep/driver/simulated_site.h"

namespace simulation {
namespace {

constexpr std::size_t host_count = 3;
constexpr double time_step = 0.5;

// Not a std::exception, so nothing in the driver can react to it.
struct DriverKilled {};
constexpr const char* disk_is_full_message = "no space left";

class Simulation : sweep::EventSource, sweep::Recorder, SilentObserver, sweep::Study {
 public:
  Simulation(std::uint32_t seed, const std::vector<Injection>& injections)
      : injections_(injections) {
    world_.seed = seed;
    world_.step = [this] { step(); };
    world_.fail = [this](const std::string& text) { outcome_.broken_promises.push_back(text); };
    world_.on_start = [this](const remote::ProcessSpec& process) { check_start(process); };
    world_.were_neighbours = [this](const std::string& one, const std::string& other) {
      return neighbours_.contains({one, other}) || neighbours_.contains({other, one});
    };
    for (std::size_t index = 0; index < host_count; ++index) hosts_.emplace_back(world_, index);
    plan_sweep(seed);
    const auto bit = [&](int number) { return ((seed >> number) & 1U) != 0; };
    site_.emplace(
        world_, hosts_, run_, events_, experiment_,
        sweep::Allocator::Terms{.per_trial = bit(6), .most_at_once = experiment_.packs() ? 2 : 1});
  }

  Outcome complete() {
    for (int turn = 0; turn < 8 && !is_complete(); ++turn) run_one_driver();
    check_results();
    for (const auto& attempt : run_.attempts()) {
      outcome_.shared_attempts += attempt.start.share.gpus.empty() ? 0 : 1;
      for (const auto& process : attempt.start.processes)
        outcome_.services_taken_over += process.log_offsets.empty() ? 0 : 1;
    }
    return std::move(outcome_);
  }

 private:
  class Log : public remote::Output {
   public:
    Log(Simulation& simulation, std::string& bytes) : simulation_(simulation), bytes_(bytes) {}
    std::uint64_t size(remote::OutputStream stream) const override {
      return stream == remote::OutputStream::out ? bytes_.size() : 0;
    }
    void append(remote::OutputStream, std::string_view bytes) override {
      bytes_ += bytes.substr(0, bytes.size() / 2);
      simulation_.step();
      bytes_ += bytes.substr(bytes.size() / 2);
    }

   private:
    Simulation& simulation_;
    std::string& bytes_;
  };

  void plan_sweep(std::uint32_t seed) {
    const auto bit = [&](int number) { return ((seed >> number) & 1U) != 0; };
    experiment_.timeout = sweep::Seconds(40);
    experiment_.lease = sweep::Seconds(lease_seconds);
    experiment_.telemetry = false;
    experiment_.roles = {{.name = "ps", .kind = sweep::Role::Kind::service, .command = "hang"},
                         {.name = "worker", .command = "{{behaviour}}"}};
    if (bit(0)) experiment_.roles[1].after = {"ps"};
    if (bit(1)) experiment_.hooks = {.before_trial = "ok", .after_trial = "ok"};
    if (bit(2)) experiment_.hooks.setup = "ok";
    if (bit(3)) experiment_.collect = {"profile"};
    if (bit(12)) {
      experiment_.roles[0].keep = true;
      experiment_.roles[0].ready = {sweep::Readiness::Sign::command, "ok"};
      experiment_.roles[1].after = {"ps"};
    }
    experiment_.pack = bit(5) ? sweep::Pack::hosts : sweep::Pack::off;
    results::RunStart start;
    for (std::size_t index = 0; index < host_count; ++index) {
      experiment_.servers.push_back({.name = "h" + std::to_string(index)});
    }
    const std::vector<std::pair<std::string, int>> trials{{"ok", 2}, {"fail", 2}, {"ok", 3}};
    for (const auto& [behaviour, nodes] : trials) {
      start.trials.push_back({.id = behaviour + std::to_string(nodes),
                              .parameters = {{"behaviour", behaviour}},
                              .num_nodes = nodes});
    }
    if (bit(5) && !bit(6) && bit(8)) plan_sharing(start);
    first_trials_ = start.trials.size();
    run_.apply(start);
  }

  // More trials of one node than there are hosts.
  void plan_sharing(results::RunStart& start) {
    experiment_.pack = sweep::Pack::gpus;
    experiment_.roles[0].gpus = 0;
    experiment_.roles[1].after.clear();  // a simulated host listens only on its first two ports
    for (auto& pattern : experiment_.collect) pattern = "{{trial_dir}}/profile";
    for (auto& server : experiment_.servers) server.gpus = {0, 1, 2, 3};
    for (const int gpus : {1, 2, 1, 4, 1, 2}) {
      const std::string behaviour = start.trials.size() == 5 ? "fail" : "ok";
      start.trials.push_back({.id = behaviour + "-part" + std::to_string(start.trials.size()),
                              .parameters = {{"behaviour", behaviour}},
                              .gpus_per_node = gpus});
    }
  }

  bool is_complete() const {
    return run_.start().trials.size() == first_trials_ + (experiment_.packs() ? 1 : 0) &&
           std::ranges::all_of(run_.start().trials, [&](const results::Trial& trial) {
             return sweep::is_finished(run_.last_attempt(trial.id));
           });
  }

  void run_one_driver() {
    sweep::Fleet fleet;
    events_.clear();
    site_->open();
    absence_ = 1;
    try {
      sweep::Driver(experiment_, *this, fleet, *site_, site_->executor(), *this, *this, *this)
          .run();
      check_nothing_runs(fleet);
      site_->close();
    } catch (const DriverKilled&) {
      events_.clear();
    } catch (const std::runtime_error& error) {
      const std::string_view what = error.what();
      // Before its first trial, a run gives up on a host that is lost during the setup.
      const bool lost_setup = run_.attempts().empty() && what.starts_with("the setup failed") &&
                              (what.find("the host was lost") != std::string_view::npos ||
                               what.find("the lease ran out") != std::string_view::npos);
      if (what != disk_is_full_message && !lost_setup) throw;
      site_->close();
    }
    disk_is_full_ = false;
    const double back_at = world_.now + absence_;
    const auto is_reachable = [](const SimulatedHost& host) { return host.is_reachable(); };
    while (world_.now < back_at || !std::ranges::all_of(hosts_, is_reachable)) pass_time();
  }

  void pass_time() {
    world_.now += time_step;
    for (auto& host : hosts_) host.pass_time();
    if (world_.now > 5000) throw std::logic_error("the driver hangs");
  }

  void step() {
    const int current = outcome_.steps++;
    for (const auto& injection : injections_) {
      if (injection.step == current) inject(injection.fault, injection.host);
    }
  }

  void inject(Fault fault, std::size_t host) {
    switch (fault) {
      case Fault::kill_driver_for_long:
        absence_ = 3 * lease_seconds;
        [[fallthrough]];
      case Fault::kill_driver:
        throw DriverKilled{};
      case Fault::interrupt:
        interrupted_ = true;
        events_.emplace_front(sweep::SignalEvent{2});
        break;
      case Fault::fill_driver_disk:
        disk_is_full_ = true;
        break;
      case Fault::cut_link_briefly:
        hosts_[host].cut_link(2);
        break;
      case Fault::cut_link_for_long:
        damaged_.insert(host);
        hosts_[host].cut_link(25);
        break;
      case Fault::reboot_host:
        damaged_.insert(host);
        hosts_[host].reboot(3);
        break;
      case Fault::restart_engine:
        hosts_[host].restart_engine();
        break;
      case Fault::hang_engine:
        hosts_[host].hang_engine(10);
        break;
      case Fault::hang_engine_for_long:
        hosts_[host].hang_engine(90);
        break;
      case Fault::delete_spool:
        damaged_.insert(host);
        hosts_[host].delete_spool(5);
        break;
      case Fault::end_allocation:
        for (const auto lost : site_->end_allocation_of(host)) damaged_.insert(lost);
        break;
    }
  }

  static std::string group_of(const results::Attempt& attempt) {
    return sweep::attempt_group(attempt.start.trial_id, attempt.start.number);
  }

  static bool is_part_of(const std::string& key, const results::Attempt& attempt) {
    return sweep::groups_of(attempt.start).contains(key.substr(0, key.find('/')));
  }

  bool may_run_beside(const std::string& key, const results::Attempt& starting) const {
    const auto& hosts = starting.start.hosts;
    const auto& gpus = starting.start.share.gpus;
    return std::ranges::any_of(run_.attempts(), [&](const results::Attempt& other) {
      const auto& theirs = other.start.share.gpus;
      const bool has_other_gpus = !gpus.empty() && !theirs.empty() &&
                                  std::ranges::find_first_of(gpus, theirs) == gpus.end();
      return !other.end && is_part_of(key, other) &&
             (has_other_gpus ||
              std::ranges::find_first_of(hosts, other.start.hosts) == hosts.end());
    });
  }

  void check_start(const remote::ProcessSpec& process) {
    if (process.group.starts_with("setup")) return;
    const auto is_its = [&](const auto& attempt) {
      return !attempt.end && is_part_of(process.key(), attempt);
    };
    const auto attempt = std::ranges::find_if(run_.attempts(), is_its);
    if (attempt == run_.attempts().end()) {
      world_.fail("orphan: " + process.key() + " started outside a journalled attempt");
      return;
    }
    const auto& share = attempt->start.share.gpus;
    if (!share.empty() && process.name.starts_with("worker") && process.gpus != share) {
      world_.fail("lost: the GPUs that the journal gives " + process.key());
    }
    // Only a host that has lost its memory can be made to start a process again.
    if (const auto earlier = world_.executions.find(process.key());
        earlier != world_.executions.end() && !logs_[process.key()].empty()) {
      world_.fail("doubled: " + process.key() + " ran twice into one log");
    }
    for (const auto& host : hosts_) {
      for (const auto& key : host.running()) {
        if (is_part_of(key, *attempt) || key.starts_with("setup")) continue;
        if (experiment_.packs() && may_run_beside(key, *attempt)) continue;
        world_.fail("orphan: " + key + " still ran when " + process.key() + " started");
      }
    }
  }

  // Before the hosts are closed, which would hide it.
  void check_nothing_runs(const sweep::Fleet& fleet) {
    if (interrupted_ && std::ranges::count(fleet.link_is_down, true) > 0) return;
    for (const auto& host : hosts_) {
      for (const auto& key : host.running()) world_.fail("orphan: " + key + " outlived the driver");
    }
  }

  // Whether all its workers came to a good end, before anything else failed, on hosts that stayed.
  bool deserves_a_result(const results::Attempt& attempt) const {
    return std::ranges::all_of(attempt.start.processes, [&](const results::ProcessRecord& process) {
      if (process.role != "worker") return true;
      const auto found =
          world_.executions.find(group_of(attempt) + "/worker-" + std::to_string(process.rank));
      return found != world_.executions.end() && found->second.how == remote::Ending::exited &&
             found->second.status == 0 && !damaged_.contains(found->second.host);
    });
  }

  void check_results() {
    if (!is_complete()) world_.fail("lost: trials are left to run");
    for (const auto& trial : run_.start().trials) {
      const auto expected =
          trial.id.starts_with("ok") ? results::Status::ok : results::Status::failed;
      const auto* last = run_.last_attempt(trial.id);
      if (last == nullptr || !last->end || last->end->status != expected) {
        world_.fail("lost: " + trial.id + " ended without its result");
      }
    }
    for (const auto& attempt : run_.attempts()) {
      if (attempt.start.processes.empty()) continue;
      const auto group = group_of(attempt);
      const bool is_ok = attempt.end && attempt.end->status == results::Status::ok;
      if (sweep::is_finished(&attempt) && &attempt != run_.last_attempt(attempt.start.trial_id)) {
        world_.fail("doubled: " + group + " finished, yet was repeated");
      }
      if (!is_ok && deserves_a_result(attempt)) world_.fail("lost: the result of " + group);
      for (const auto& [key, execution] : world_.executions) {
        if (is_part_of(key, attempt) && !execution.output.starts_with(logs_[key]))
          world_.fail("doubled: bytes of " + key);
        if (!is_ok || !key.starts_with(group + "/worker")) continue;
        if (logs_[key] != execution.output) world_.fail("lost: bytes of " + key);
      }
    }
  }

  void plan(results::RunStart&, int, const results::Run&) override {}
  int conclude(const results::RunFolder&, const results::Run&, sweep::Observer&) override {
    return 0;
  }
  // With pack, one trial's end calls for a small one, which runs beside the next.
  std::vector<results::Trial> more_trials(const results::Run& run, bool) override {
    if (!experiment_.packs() || run.start().trials.size() > first_trials_ ||
        !sweep::is_finished(run.last_attempt("ok3"))) {
      return {};
    }
    return {{.id = "ok1", .parameters = {{"behaviour", "ok"}}}};
  }

  double now() override { return world_.now; }

  std::optional<sweep::Event> next(double deadline) override {
    while (events_.empty() && world_.now < deadline) {
      site_->serve();
      if (events_.empty()) pass_time();
    }
    if (events_.empty()) return std::nullopt;
    step();
    auto event = std::move(events_.front());
    events_.pop_front();
    return event;
  }

  template <typename Record>
  void write(const Record& record) {
    step();
    if (disk_is_full_) throw std::runtime_error(disk_is_full_message);
    run_.apply(record);
    step();
  }

  const results::Run& run() const override { return run_; }
  void append(const results::TrialsAdded& record) override { write(record); }
  void append(const results::NodesRequested& record) override { write(record); }
  void append(const results::AttemptStart& record) override {
    for (const auto& other : run_.attempts()) {
      if (other.end || record.share.gpus.empty() || other.start.hosts != record.hosts) continue;
      neighbours_.emplace(group_of({record}), group_of(other));
    }
    for (const auto& group : sweep::groups_of(record))
      neighbours_.emplace(group_of({record}), group);
    write(record);
  }
  void append(const results::AttemptEnd& record) override { write(record); }
  std::shared_ptr<remote::Output> open_output(const results::AttemptStart&,
                                              const sweep::JobPlan& plan,
                                              std::size_t process) override {
    return std::make_shared<Log>(*this, logs_[plan[process].spec.key()]);
  }
  sweep::LogDigest read_logs(const results::AttemptStart&, const sweep::JobPlan& plan,
                             const results::Trial&) override {
    return {.processes = std::vector<sweep::LogDigest::Process>(plan.size())};
  }
  std::filesystem::path collected_folder(const results::AttemptStart&) const override { return {}; }
  int unused_number(const std::string&) const override { return outcome_.steps + 1; }

  const std::vector<Injection>& injections_;
  SimulatedHost::World world_;
  std::deque<SimulatedHost> hosts_;
  std::deque<sweep::Event> events_;
  sweep::Experiment experiment_;
  results::Run run_;
  std::optional<SimulatedSite> site_;
  std::map<std::string, std::string> logs_;
  std::set<std::size_t> damaged_;
  std::set<std::pair<std::string, std::string>> neighbours_;  // groups
  std::size_t first_trials_ = 0;
  double absence_ = 0;
  bool disk_is_full_ = false;
  bool interrupted_ = false;
  Outcome outcome_;
};

}  // namespace

Outcome simulate(std::uint32_t seed, const std::vector<Injection>& injections) {
  try {
    return Simulation(seed, injections).complete();
  } catch (const std::logic_error& error) {
    return {.broken_promises = {error.what()}};
  }
}

}  // namespace simulation
