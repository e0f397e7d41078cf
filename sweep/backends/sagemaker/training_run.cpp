#include "sweep/backends/sagemaker/training_run.h"

#include <fmt/format.h>

#include <algorithm>
#include <future>
#include <thread>

#include "remote/clock.h"
#include "remote/last_moment.h"
#include "sweep/backends/sagemaker/job_names.h"
#include "sweep/backends/sagemaker/settings.h"
#include "sweep/backends/sagemaker/training_trial.h"
#include "sweep/loader/keys/table.h"
#include "sweep/plan/grid.h"

namespace sweep {
namespace {

class TrainingRun : public BackendRun, Allocator, Executor {
 public:
  explicit TrainingRun(BackendCall call)
      : call_(std::move(call)), aws_(sagemaker_aws(call_.experiment)) {}

  int prepare(const results::Run& earlier, Findings& findings) override {
    staging_.emplace(call_.experiment, call_.run_id);
    if (const auto& text = staging_->note_on_left_out(); !text.empty()) call_.observer.note(text);
    if (!earlier.driver_starts().empty()) run_began_ = earlier.driver_starts().front();
    strays_ = check_training_site(call_, run_began_, findings);
    resumes_ = !earlier.node_requests().empty();
    for (const auto& request : earlier.node_requests())
      unused_names_[request.trial_id].push_back(training_job_name(request.token, request.trial_id));
    // Those before a trial's last job have been passed over already.
    for (const auto& attempt : earlier.attempts()) {
      auto& names = unused_names_[attempt.start.trial_id];
      const auto used = std::ranges::find(names, attempt.start.allocation);
      if (used != names.end()) names.erase(names.begin(), used + 1);
      if (attempt.end && strays_.erase(attempt.start.allocation) > 0)
        stop_in_background(attempt.start.allocation);
    }
    return supposed_gpus_per_node(call_.experiment);
  }

  std::vector<results::HostFacts> facts(const results::Run& /*earlier*/) override {
    const auto settings = settings_of<SageMakerSettings>(call_.experiment);
    std::map<std::string, std::string> known;
    if (settings.instance_type.find("{{") == std::string::npos)
      known["instance_type"] = settings.instance_type;
    if (settings.price_per_hour) known["price_per_hour"] = fmt::to_string(*settings.price_per_hour);
    if (!call_.experiment.upload.empty()) known["upload"] = staging_->code_fingerprint();
    std::vector<results::HostFacts> hosts;
    for (const auto& node : training_nodes(call_.experiment.servers.size(), 0))
      hosts.push_back({node.name, known});
    return hosts;
  }

  Parts open(EventSink& events, results::RunWriter& /*writer*/) override {
    run_ = std::make_unique<TrainingTrial::Run>(call_.experiment, call_.run_id, *staging_, events);
    return {*this, *this};
  }

  // All goes on at once, since a signal leaves only seconds.
  void close(const results::RunWriter& writer, Findings& findings) override {
    for (auto& entry : trials_) {
      entry.second->release();
      strays_.erase(entry.second->name());
    }
    for (const auto& name : strays_) stop_in_background(name);
    auto removal = std::async(std::launch::async, [&] { return remove_staging(); });
    for (auto& entry : trials_) retire(*entry.second);
    trials_.clear();
    for (auto& stop : stops_) stop.wait();
    if (!is_run_signalled() && run_ && (run_->jobs_made > 0 || resumes_)) await_end_of_jobs();

    const auto remedy = "; `sweep clean " + writer.folder().root().string() + "` ";
    for (const auto& [name, why] : leftovers_) {
      findings.warn(
          "", fmt::format("{} may still run, and be paid for ({}){}stops it", name, why, remedy));
    }
    if (const auto why = removal.get(); !why.empty()) {
      findings.warn("", fmt::format("the run's files may still be in {} ({}){}removes them",
                                    staging_url(call_.experiment, call_.run_id), why, remedy));
    }
  }

 private:
  Terms terms() const override {
    const int most = settings_of<SageMakerSettings>(call_.experiment).max_jobs;
    return {.per_trial = true, .most_at_once = call_.experiment.packs() ? most : 1};
  }

  void request(const NodeRequest& request) override {
    auto names = std::exchange(unused_names_[request.trial.id], {});
    names.push_back(training_job_name(request.token, request.trial.id));
    add_trial(request, std::move(names), false);
  }

  void reclaim(const NodeRequest& request, const results::AttemptStart& start) override {
    add_trial(request, {start.allocation}, true);
  }

  void add_trial(const NodeRequest& request, std::vector<std::string> names, bool is_reclaimed) {
    std::erase_if(trials_, [&](auto& entry) {
      const bool is_done = released_.contains(entry.first) && entry.second->is_over();
      if (is_done) retire(*entry.second);
      return is_done;
    });
    trials_[request.ticket] =
        std::make_unique<TrainingTrial>(*run_, request, std::move(names), is_reclaimed);
  }

  void retire(TrainingTrial& trial) {
    const auto why = trial.finish();
    strays_.erase(trial.name());
    if (!why.empty()) note_leftover("job " + trial.name(), why);
  }

  std::vector<std::size_t> join(int ticket, Fleet& fleet) override {
    fleet_ = &fleet;
    const auto& trial = trials_.at(ticket)->trial();
    std::vector<std::size_t> nodes;
    for (auto& node : training_nodes(trial.num_nodes, trial.gpus_per_node)) {
      nodes.push_back(fleet.add(std::move(node)));
      tickets_[nodes.back()] = ticket;
    }
    return nodes;
  }

  void release(int ticket) override {
    trials_.at(ticket)->release();
    released_.insert(ticket);
  }

  std::optional<AllocationEnd> why_ended(const std::string& allocation) override {
    for (const auto& entry : trials_) {
      if (entry.second->name() == allocation) return entry.second->why_ended();
    }
    return std::nullopt;
  }

  void start(const PlannedProcess& process, std::shared_ptr<remote::Output> output) override {
    follow(process, std::move(output), false);
  }
  void attach(const PlannedProcess& process, std::shared_ptr<remote::Output> output) override {
    follow(process, std::move(output), true);
  }
  void follow(const PlannedProcess& process, std::shared_ptr<remote::Output> output,
              bool is_attached) {
    // Every job has an algo-1 of its own, so the next one has to be given the same ports.
    fleet_->ports_handed_out.clear();
    ports_[process.node].insert(process.port);
    trials_.at(tickets_.at(process.node))->follow(process, std::move(output), is_attached);
  }
  void stop(const PlannedProcess& process) override {
    trials_.at(tickets_.at(process.node))->stop();
  }
  // job.sh holds back the roles with `after`, so the driver need not.
  void list_ports(std::size_t node) override {
    run_->events.post(HostEvent{node, remote::PortsListed{.listening = ports_[node]}});
  }
  void release(std::size_t node, const std::string& /*group*/) override { ports_.erase(node); }

  // Each job unpacks an upload of its own, so none has to be put back.
  void collect(std::size_t node, const std::string& group, const std::filesystem::path&) override {
    run_->events.post(HostEvent{node, remote::Collected{group}});
  }

  void note_leftover(const std::string& what, const std::string& why) {
    const std::lock_guard lock(mutex_);
    leftovers_.emplace(what, why);
  }

  void stop_in_background(const std::string& name) {
    stops_.push_back(std::async(std::launch::async, [this, name] {
      try {
        remote::stop_training_job(aws_, name);
      } catch (const remote::AwsError& error) {
        note_leftover("job " + name, error.what());
      }
    }));
  }

  // A job whose processes have ended still stores its output, which stopping would cut short.
  void await_end_of_jobs() {
    constexpr double most_seconds = 180;
    const double began = remote::driver_time();
    try {
      for (int round = 0; leftovers_.empty(); ++round) {
        auto jobs = live_training_jobs(aws_, call_.run_id, run_began_);
        std::erase_if(jobs, [](const auto& job) { return !job.is_in_progress(); });
        if (jobs.empty()) return;
        if (round == 1) call_.observer.note("waiting for SageMaker to end the run's jobs");
        const double waited = remote::driver_time() - began;
        for (const auto& job : waited > most_seconds ? jobs : decltype(jobs)())
          note_leftover("job " + job.name, "it is still in progress");
        std::this_thread::sleep_for(Seconds(std::clamp(waited / 4, 1.0, 5.0)));
        remote::throw_after_last_moment();
      }
    } catch (const std::runtime_error& error) {
      note_leftover("a job of this run", error.what());
    }
  }

  // Returns why that failed. An earlier driver may have put a script there.
  std::string remove_staging() const {
    const bool is_used = staging_->was_used() || (resumes_ && !call_.experiment.upload.empty());
    try {
      if (is_used || resumes_) remove_staged_files(call_.experiment, call_.run_id, false);
    } catch (const remote::AwsError& error) {
      if (is_used) return error.what();
    }
    return "";
  }

  BackendCall call_;
  remote::Aws aws_;
  std::optional<Staging> staging_;
  std::unique_ptr<TrainingTrial::Run> run_;
  Fleet* fleet_ = nullptr;
  double run_began_ = remote::driver_time();
  bool resumes_ = false;
  // By trial: the jobs that earlier drivers asked for, and began no attempt in.
  std::map<std::string, std::vector<std::string>> unused_names_;
  std::set<std::string> strays_;  // live jobs of earlier drivers, until a trial has seen to them
  std::mutex mutex_;
  std::map<std::string, std::string> leftovers_;
  std::vector<std::future<void>> stops_;
  std::map<int, std::unique_ptr<TrainingTrial>> trials_;  // by ticket
  std::set<int> released_;
  std::map<std::size_t, int> tickets_;  // by node
  std::map<std::size_t, std::set<int>> ports_;
};

}  // namespace

std::set<std::string> check_training_site(const BackendCall& call, double began,
                                          Findings& findings) {
  const auto& experiment = call.experiment;
  for (const auto& trial : expand_grid(experiment, supposed_gpus_per_node(experiment))) {
    if (trial.repeat == 0) training_request(experiment, trial, call.run_id, "sweep");
  }
  const auto aws = sagemaker_aws(experiment);
  const remote::AwsCallOptions briefly{.retry_for = std::chrono::seconds(20)};
  // Without its log, a job would be paid for and give no result.
  auto logs = std::async(std::launch::async, [&] {
    const auto now = static_cast<std::int64_t>(remote::driver_time() * 1000);
    remote::read_training_log(
        aws, "sweep-" + call.run_id, now, [](const remote::LogEvent&) {}, briefly);
  });
  std::set<std::string> names;
  try {
    for (const auto& job : live_training_jobs(aws, call.run_id, began, briefly))
      names.insert(job.name);
    logs.get();
  } catch (const remote::AwsError& error) {
    findings.refuse(error.what());
  }
  return names;
}

std::unique_ptr<BackendRun> training_run(const BackendCall& call) {
  return std::make_unique<TrainingRun>(call);
}

}  // namespace sweep
