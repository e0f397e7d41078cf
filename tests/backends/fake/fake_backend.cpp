// `sweep` with one more backend, which has no shell on its hosts: each trial is one job of a
// service.
#include <mutex>
#include <thread>

#include "sweep/backends/backends.h"
#include "sweep/commands/program.h"
#include "sweep/loader/keys/values.h"
#include "tests/backends/fake/job_service.h"

namespace sweep {
namespace {

struct ServiceSettings {
  std::filesystem::path folder;
};

class ServiceWorkspace : public Workspace {
  std::string trial_folder(const remote::ProcessSpec&) const override { return "/output"; }
  std::string upload_folder(const remote::ProcessSpec&) const override { return ""; }
  std::string container_name(const remote::ProcessSpec& process) const override {
    return process.name;
  }
};

Node service_node(const std::string& name) {
  return {.name = name, .address = "127.0.0.1", .workspace = std::make_shared<ServiceWorkspace>()};
}

class ServiceRun : public BackendRun, Allocator, Executor {
 public:
  explicit ServiceRun(std::filesystem::path folder) : folder_(std::move(folder)) {}

  int prepare(const results::Run&, Findings&) override { return 1; }
  Parts open(EventSink& events, results::RunWriter&) override {
    events_ = &events;
    poller_ = std::jthread([this](const std::stop_token& stop) {
      for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(20)))
        poll();
    });
    return {*this, *this};
  }
  void close(const results::RunWriter&, Findings&) override { poller_ = {}; }

 private:
  struct Followed {
    PlannedProcess process;
    std::filesystem::path job;
    std::shared_ptr<remote::Output> output;
    bool was_announced = false;
  };

  // The service provisions as it runs, so every request is granted at once.
  Terms terms() const override { return {.per_trial = true}; }
  void request(const NodeRequest& request) override {
    requests_[request.ticket] = request;
    events_->post(
        AllocationEvent{request.ticket, AllocationEvent::Kind::granted, "", request.token});
  }
  std::vector<std::size_t> join(int ticket, Fleet& fleet) override {
    const auto& request = requests_.at(ticket);
    std::vector<std::size_t> nodes;
    for (int number = 1; number <= request.trial.num_nodes; ++number) {
      nodes.push_back(fleet.add(service_node(fmt::format("algo-{}", number))));
      jobs_[nodes.back()] = folder_ / request.token;
    }
    return nodes;
  }
  void release(int ticket) override { job_service::remove(folder_ / requests_.at(ticket).token); }

  void submit(const JobPlan& plan) override {
    job_service::submit(jobs_.at(plan.front().node), plan);
  }
  void start(const PlannedProcess& process, std::shared_ptr<remote::Output> output) override {
    const std::lock_guard lock(mutex_);
    followed_.push_back({process, jobs_.at(process.node), std::move(output)});
  }
  void attach(const PlannedProcess& process, std::shared_ptr<remote::Output> output) override {
    start(process, std::move(output));
  }
  void stop(const PlannedProcess& process) override {
    job_service::stop(jobs_.at(process.node), process.spec.name);
  }
  void list_ports(std::size_t node) override {
    events_->post(HostEvent{node, remote::PortsListed{}});
  }
  void release(std::size_t, const std::string&) override {}

  void poll() {
    const std::lock_guard lock(mutex_);
    for (auto each = followed_.begin(); each != followed_.end();) {
      each = pass_on_news(*each) ? followed_.erase(each) : each + 1;
    }
  }

  // Returns whether the process is gone.
  bool pass_on_news(Followed& followed) {
    const auto report = job_service::describe(followed.job, followed.process.spec.name);
    const auto known = followed.output->size(remote::OutputStream::out);
    if (report.log.size() > known)
      followed.output->append(remote::OutputStream::out, report.log.substr(known));
    remote::ProcessNews news{.key = followed.process.spec.key(),
                             .gone = report.status || !report.exists};
    if (report.status)
      news.end = {
          {report.was_stopped ? remote::Ending::stopped : remote::Ending::exited, *report.status}};
    if (!report.exists) news.end = {{remote::Ending::vanished}};
    if (!std::exchange(followed.was_announced, true) || news.gone)
      events_->post(HostEvent{followed.process.node, news});
    return news.gone;
  }

  std::filesystem::path folder_;
  EventSink* events_ = nullptr;
  std::map<int, NodeRequest> requests_;
  std::map<std::size_t, std::filesystem::path> jobs_;  // by node
  std::mutex mutex_;
  std::vector<Followed> followed_;
  std::jthread poller_;
};

class ServiceBackend : public Backend {
  static std::filesystem::path folder_of(const Experiment& experiment) {
    return settings_of<ServiceSettings>(experiment).folder;
  }

  std::string name() const override { return "the job service"; }
  std::vector<Key> keys() const override {
    const auto read = [](const Yaml& node, Loading& loading) {
      edit_settings<ServiceSettings>(loading.experiment).folder = existing_path(node, loading);
    };
    return {
        {.name = "job_service",
         .help = "The folder in which the service keeps its jobs.",
         .value = {{"text"}, read, [](const Experiment& e) { return Yaml::string(folder_of(e)); }},
         .selects = Key::Selects::by_being_on}};
  }
  Abilities abilities() const override {
    return {.shell = false,
            .uploads = false,
            .collects = false,
            .keeps_containers = false,
            .chooses_nodes = true};
  }

  std::vector<Node> supposed_nodes(const Experiment& experiment, int) const override {
    std::vector<Node> nodes;
    nodes.reserve(experiment.servers.size());
    for (const auto& server : experiment.servers) nodes.push_back(service_node(server.name));
    return nodes;
  }
  CheckReport check(const BackendCall&, Findings&) const override { return {}; }
  std::unique_ptr<BackendRun> start(const BackendCall& call, bool) const override {
    return std::make_unique<ServiceRun>(folder_of(call.experiment));
  }
  std::set<std::string> clean(const BackendCall& call, const CleanRequest& request,
                              Findings&) const override {
    std::set<std::string> lines;
    for (const auto& job : std::filesystem::directory_iterator(folder_of(call.experiment))) {
      const std::string token = job.path().filename();
      if (!token.starts_with(request.run_id)) continue;
      if (!request.dry_run) job_service::remove(job);
      lines.insert((request.dry_run ? "would remove job " : "removed job ") + token);
    }
    return lines;
  }
};

}  // namespace
}  // namespace sweep

int main(int argc, char** argv) {
  static const sweep::ServiceBackend backend;
  sweep::add_backend(backend);
  return sweep::run_program(argc, argv);
}
