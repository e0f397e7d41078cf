#include "sweep/session/session.h"

#include <fmt/format.h>

#include <algorithm>

#include "remote/keeper/host_link.h"
#include "remote/shell.h"
#include "remote/text.h"
#include "results/analysis/cluster_time.h"
#include "results/report/report.h"
#include "sweep/driver/driver.h"
#include "sweep/errors.h"
#include "sweep/experiment/load.h"
#include "sweep/plan/grid.h"
#include "sweep/plan/render.h"
#include "sweep/preflight/preflight.h"
#include "sweep/session/console.h"
#include "sweep/session/continuation.h"
#include "sweep/session/folder_recorder.h"

namespace sweep {
namespace {

using Mode = SessionOptions::Mode;

double unix_time() { return Seconds(std::chrono::system_clock::now().time_since_epoch()).count(); }

class RunSession {
 public:
  RunSession(const Experiment& experiment, const SessionOptions& options, Study& study)
      : experiment_(experiment),
        options_(options),
        study_(study),
        folder_(options.folder),
        resumes_(options.mode != Mode::new_run && folder_.has_journal()),
        console_(options.quiet),
        cluster_(experiment, options.accept_new_host_keys) {}

  int run() {
    if (options_.mode != Mode::same_grid) expand_grid(experiment_, 1);  // its errors need no host
    // A pre-flight that fails leaves no folder behind.
    if (exists(folder_.root())) writer_.emplace(folder_);
    resumes_ = resumes_ && !writer_->run().start().run_id.empty();
    if (resumes_ && options_.mode == Mode::grown_grid) {
      check_same_benchmark(experiment_, folder_, writer_->run());
    }
    run_id_ = resumes_ ? writer_->run().start().run_id : remote::random_hex(8);
    const auto host_gpus = preflight();
    if (!host_gpus) return 2;
    open_folder(*host_gpus);

    return conclude(drive());
  }

 private:
  std::optional<int> preflight() {
    PreflightOptions options{.run_id = run_id_,
                             .tolerates_broken_hosts = study_.tolerates_broken_hosts(),
                             .share = options_.share,
                             .resumes = resumes_,
                             .note = [&](const std::string& text) { console_.note(text); }};
    if (resumes_) {
      for (const auto* attempt : open_attempts(writer_->run())) {
        live_groups_.push_back(attempt_group(attempt->trial_id, attempt->number));
        for (const auto& process : attempt->processes)
          options.busy_with_this_run.insert(process.host);
      }
    }
    Findings findings(resumes_ || study_.tolerates_broken_hosts());
    const int host_gpus = run_preflight(experiment_, cluster_, options, findings);
    console_.show(findings);
    if (findings.has_errors()) return std::nullopt;
    if (study_.tolerates_broken_hosts()) host_problems_ = findings.problems();
    const auto is_connected = [](const Member& member) { return member.connection != nullptr; };
    if (std::ranges::none_of(cluster_.members(), is_connected)) {
      throw UsageError("no host can be used; see to the warnings above, then resume");
    }
    return host_gpus;
  }

  void open_folder(int host_gpus) {
    results::RunStart start{.run_id = run_id_,
                            .name = experiment_.name,
                            .version = SWEEP_VERSION,
                            .time = unix_time(),
                            .command_line = options_.command_line,
                            .cpu = experiment_.cpu,
                            .baseline = experiment_.baseline,
                            .experiment = to_yaml(experiment_)};
    for (const auto& metric : experiment_.metrics) {
      start.metrics.push_back(metric.info());
    }
    for (const auto& member : cluster_.members()) {
      start.hosts.push_back(
          {member.server.name, member.connection ? member.probe.facts : earlier_facts(member)});
      auto& facts = start.hosts.back().facts;
      facts.erase("problem");
      if (host_problems_.contains(member.server.name)) {
        facts["problem"] = host_problems_.at(member.server.name);
      }
    }
    const results::Run no_run;
    study_.plan(start, host_gpus, resumes_ ? writer_->run() : no_run);
    if (options_.mode == Mode::same_grid) {
      start.trials = writer_->run().start().trials;
      start.command_line = writer_->run().start().command_line;
    } else if (resumes_) {
      keep_finished_trials(start.trials, writer_->run());
    }

    if (!writer_) writer_.emplace(folder_);
    if (resumes_) {
      for (const auto& text : check_same_conditions(start, writer_->run())) console_.warn(text);
    } else {
      writer_->set_aside_earlier_run();
    }
    if (options_.mode != Mode::same_grid) writer_->store_experiment(start.experiment);
    console_.describe_run(start, folder_.root(),
                          experiment_.repeats > 1 || experiment_.more_repeats);
    writer_->append(std::move(start));
  }

  std::map<std::string, std::string> earlier_facts(const Member& member) const {
    if (!resumes_) return member.probe.facts;
    const auto& hosts = writer_->run().start().hosts;
    const auto found = std::ranges::find(hosts, member.server.name, &results::HostFacts::host);
    return found == hosts.end() ? member.probe.facts : found->facts;
  }

  std::unique_ptr<remote::HostLink> link_to(Member& member, std::size_t index, EventQueue& events) {
    if (!member.connection) return nullptr;
    return std::make_unique<remote::HostLink>(
        std::move(member.connection),
        [this, &member](const auto& cancelled) { return cluster_.open(member.server, cancelled); },
        remote::KeeperSettings{member.node.spool, member.probe.runtime,
                               member.images.empty() ? "" : member.images.front(),
                               remote::this_driver(), experiment_.lease, experiment_.reuse},
        live_groups_,
        [&events, index](remote::HostNews news) {
          events.post(HostEvent{index, std::move(news)});
        });
  }

  // Returns the exit status of a run that did not come to its end.
  std::optional<int> drive() {
    EventQueue events;
    Fleet fleet;
    FolderRecorder recorder(*writer_, experiment_, fleet.nodes, events, console_, options_.verbose);
    std::vector<std::unique_ptr<remote::HostLink>> links;
    for (auto& member : cluster_.members()) {
      auto* link = links.emplace_back(link_to(member, links.size(), events)).get();
      fleet.nodes.push_back(member.node);
      fleet.hosts.push_back(link);
      fleet.health.push_back(link != nullptr ? Health::healthy : Health::down);
      fleet.link_is_down.push_back(false);
    }

    std::optional<int> status;
    try {
      if (const int signal = Driver(experiment_, study_, fleet, events, recorder, console_).run()) {
        status = 128 + signal;
      }
    } catch (const UsageError& error) {
      console_.error(error.what());
      status = 2;
    } catch (const std::exception& error) {
      console_.error(error.what());
      status = 3;
    }
    const double trials_ended = unix_time();
    close(links);
    seconds_around_ = writer_->run().start().time - began_ + unix_time() - trials_ended;
    console_.clear_status();
    return status;
  }

  void close(const std::vector<std::unique_ptr<remote::HostLink>>& links) {
    const bool keep_logs = !open_attempts(writer_->run()).empty();
    for (const auto& link : links) {
      if (link) link->close(keep_logs);
    }
    Findings findings;
    for (std::size_t i = 0; i < links.size(); ++i) {
      const auto problem = links[i] ? links[i]->wait_until_closed() : "";
      if (problem.empty()) continue;
      findings.warn(cluster_.members()[i].server.name,
                    fmt::format("could not clean up ({}); the lease ends what still runs, and "
                                "`sweep clean {}` removes the rest",
                                problem, folder_word()));
    }
    console_.show(findings);
  }

  int conclude(std::optional<int> status) {
    const auto& run = writer_->run();
    // With a study that tolerates them, what broken hosts left undone is part of the result.
    const bool can_go_on = (status || !study_.tolerates_broken_hosts()) &&
                           std::ranges::any_of(run.start().trials, [&](const auto& trial) {
                             return is_left_to_do(run.last_attempt(trial.id));
                           });
    try {
      status = status.value_or(study_.conclude(folder_, run, console_));
      console_.note(describe(results::time_spent(results::summarize(run), seconds_around_)));
      results::write_final_report(folder_, run);
      console_.note("report: " + folder_.report_file().string());
    } catch (const std::exception& error) {
      console_.error(error.what());
      if (status.value_or(0) < 2) status = 3;
    }
    if (can_go_on)
      console_.warn("not all trials have run; go on with: sweep resume " + folder_word());
    return *status;
  }

  std::string folder_word() const { return remote::quote(folder_.root().string()); }

  const Experiment& experiment_;
  const SessionOptions& options_;
  Study& study_;
  results::RunFolder folder_;
  bool resumes_;
  Console console_;
  Cluster cluster_;
  std::optional<results::RunWriter> writer_;
  std::string run_id_;
  std::vector<std::string> live_groups_;
  std::map<std::string, std::string> host_problems_;
  double began_ = unix_time();
  double seconds_around_ = 0;  // the pre-flight and the clean-up
};

}  // namespace

Flag accept_new_host_keys_flag() {
  return {.name = "accept-new-host-keys", .help = "trust and remember hosts not seen before"};
}

Flag share_flag() {
  return {.name = "share", .help = "run although others use the hosts or their GPUs"};
}

std::vector<Flag> session_flags() {
  return {accept_new_host_keys_flag(),
          share_flag(),
          {.name = "verbose", .help = "stream every process's output"},
          {.name = "quiet", .help = "print no progress"}};
}

SessionOptions session_options(const Arguments& arguments) {
  return {.verbose = arguments.has("verbose"),
          .quiet = arguments.has("quiet"),
          .share = arguments.has("share"),
          .accept_new_host_keys = arguments.has("accept-new-host-keys")};
}

int run_session(const Experiment& experiment, const SessionOptions& options, Study& study) {
  return RunSession(experiment, options, study).run();
}

}  // namespace sweep
