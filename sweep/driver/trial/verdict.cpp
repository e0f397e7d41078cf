#include "sweep/driver/trial/verdict.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "results/cause_names.h"
#include "results/telemetry/apply_samples.h"
#include "results/text.h"

namespace sweep {
namespace {

using remote::Ending;
using results::Status;

struct Loss {
  std::string cause;
  std::string what;
  std::string remedy;
};

// Returns null unless the process was lost.
const Loss* loss_of(const ProcessState& state) {
  using namespace results::causes;
  static const std::map<std::optional<Ending>, Loss> losses{
      {Ending::vanished, {host_lost, "the host was lost", "check the host, then `sweep resume`"}},
      {Ending::host_hung,
       {host_hung, "the host hung",
        "look for a lack of memory or a stuck driver in its `dmesg`, then `sweep resume`"}},
      {Ending::disk_hung,
       {disk_hung, "the disk under the host's temporary folder hung",
        "check that disk, or set $TMPDIR there to a local one, then `sweep resume`"}},
      {Ending::engine_hung,
       {engine_hung, "the container engine hung",
        "restart the engine on that host, then `sweep resume`"}},
      {Ending::engine_lost,
       {"engine_lost", "the container engine went away",
        "check the engine's own log, then `sweep resume`"}},
      {Ending::disk_full,
       {"disk_full", "the host's temporary folder is full",
        "free some space in $TMPDIR or /tmp there, then `sweep resume`"}},
      {Ending::expired,
       {lease_expired, "the lease ran out while the driver was away",
        "a longer `lease` lets trials outlive longer absences"}}};
  const auto found = losses.find(state.abandoned ? state.abandoned_as : state.how);
  return found == losses.end() ? nullptr : &found->second;
}

bool failed_by_itself(const ProcessState& state) {
  return state.how == Ending::oom_killed || (state.how == Ending::exited && state.status != 0);
}

class Judge {
 public:
  Judge(const results::AttemptStart& attempt, const JobResult& job, const LogDigest& logs)
      : attempt_(attempt), job_(job), plan_(job.plan), states_(job.states), logs_(logs) {}

  results::AttemptEnd decide(double now) {
    const auto& limits = job_.limits;
    end_ = {.trial_id = attempt_.trial_id, .number = attempt_.number};
    record_processes(now);
    const auto lost =
        first([&](auto i) { return plan_[i].is_essential() && loss_of(states_[i]) != nullptr; });
    const auto failed = first([&](auto i) {
      return (plan_[i].is_essential() && failed_by_itself(states_[i])) || has_quit(i);
    });
    const auto finished = work_finished();
    const bool was_sound = !ended_before_cutoff(failed) && !ended_before_cutoff(lost);

    if (finished && !(failed && states_[*failed].ended < *finished)) {
      accept(logs_.measurement);
    } else if (job_.cutoff == Cutoff::steady && was_sound) {
      end_.stopped_early = true;
      end_.steady_within = logs_.steady_within;
      accept(logs_.estimate);
    } else if (job_.cutoff == Cutoff::duration && was_sound) {
      record_timed_end();
    } else if (job_.cutoff == Cutoff::skipped) {
      end_.status = Status::skipped;
      end_.failure = {.summary = "it was ended by `sweep skip`",
                      .remedy = "`sweep resume DIR --retry-failed` runs it again"};
    } else if (lost) {
      blame_infrastructure(*lost);
    } else if (const auto stale = stale_service()) {
      blame_stale_service(*stale);
    } else if (job_.cutoff == Cutoff::not_ready) {
      blame_unready_service(job_.unready);
    } else if (failed && has_quit(*failed)) {
      blame_quitting(*failed);
    } else if (job_.cutoff == Cutoff::timeout) {
      blame_slowness(Status::timeout, "not finished after", *limits.timeout,
                     limits.timeout_is_a_studys
                         ? "the others took far less; see what holds this one up"
                         : "if it only needs more time, raise --timeout");
    } else if (job_.cutoff == Cutoff::stalled) {
      blame_slowness(Status::stalled, "no new output for", *limits.stall,
                     "if it only needs more time, raise --stall");
    } else if (failed) {
      blame_process(*failed);
    } else {
      end_.status = Status::interrupted;  // by this driver or an earlier one
    }
    warn_of_ended_service();
    warn_of_helpers();
    return std::move(end_);
  }

 private:
  // Of the processes that match, the one that ended first.
  template <typename Predicate>
  std::optional<std::size_t> first(Predicate matches) const {
    std::optional<std::size_t> found;
    for (std::size_t i = 0; i < plan_.size(); ++i) {
      if (matches(i) && (!found || states_[i].ended < states_[*found].ended)) found = i;
    }
    return found;
  }

  std::string label(std::size_t i) const { return attempt_.processes[i].label(); }

  // Returns ": " and the process's last line, if it has one.
  std::string last_line_suffix(std::size_t i) const {
    const auto& lines = logs_.processes[i].last_lines;
    return lines.empty() ? "" : ": " + lines.back();
  }

  // A server that loses its engine may shut down in good order. One that is not kept may have
  // been meant to serve a single client.
  bool has_quit(std::size_t i) const { return plan_[i].is_kept() && states_[i].succeeded(); }

  // Stopping one process of a job may well make the others fail.
  bool ended_before_cutoff(std::optional<std::size_t> process) const {
    return process && states_[*process].ended < job_.cutoff_time;
  }

  // When the last main process ended, if all did so well and all their output is here.
  std::optional<double> work_finished() const {
    double last = 0;
    for (std::size_t i = 0; i < plan_.size(); ++i) {
      if (plan_[i].kind != results::ProcessKind::main) continue;
      if (!states_[i].succeeded() || states_[i].abandoned) return std::nullopt;
      last = std::max(last, states_[i].ended);
    }
    return last;
  }

  void record_processes(double now) {
    double began = now;
    double ended = 0;
    const bool has_kept = std::ranges::any_of(plan_, &PlannedProcess::is_kept);
    for (std::size_t i = 0; i < plan_.size(); ++i) {
      const auto& state = states_[i];
      auto& outcome = end_.processes.emplace_back();
      if (!state.started) continue;
      outcome.started = plan_[i].is_taken_over ? attempt_.time : *state.started;
      outcome.ended = state.ended;
      if (state.succeeded() || failed_by_itself(state)) outcome.exit_status = state.status;
      if (has_kept ? plan_[i].kind == results::ProcessKind::main : plan_[i].is_workload())
        began = std::min(began, *state.started);
      if (plan_[i].kind == results::ProcessKind::main) ended = std::max(ended, state.ended);
    }
    end_.seconds = std::max(0.0, ended - began);
    end_.rates = logs_.measurement.rates;
    results::apply_samples(logs_.telemetry, logs_.measurement.steps, attempt_, end_);
  }

  void set_failure(Status status, std::size_t process, std::string summary, std::string remedy) {
    end_.status = status;
    end_.failure = {.summary = std::move(summary),
                    .remedy = std::move(remedy),
                    .process = process,
                    .last_lines = logs_.processes[process].last_lines};
  }

  void explain(const std::optional<results::Finding>& finding) {
    if (finding) results::explain_failure(*finding, end_);
  }

  std::size_t first_main() const {
    return std::ranges::find(plan_, results::ProcessKind::main, &PlannedProcess::kind) -
           plan_.begin();
  }

  void accept(const results::Measurement& measurement) {
    results::apply_measurement(measurement, attempt_, end_);
    if (end_.status == Status::no_metric)
      end_.failure->last_lines = logs_.processes[first_main()].last_lines;
  }

  // It has no numbers until its logs have been read up to the stop.
  void record_timed_end() {
    set_failure(Status::no_metric, first_main(), "its logs were not read", "");
    end_.timed = {.duration = job_.limits.duration->count(), .silent_for = job_.steps_missed_for};
    for (std::size_t i = 0; i < plan_.size(); ++i) {
      auto& sizes = end_.timed->log_sizes.emplace_back();
      if (const auto own = sizes_in_own_logs(attempt_.processes[i], states_[i]))
        sizes.assign(own->begin(), own->end());
    }
  }

  void blame_infrastructure(std::size_t process) {
    auto loss = *loss_of(states_[process]);
    if (const auto host = job_.lost_nodes.find(plan_[process].node);
        host != job_.lost_nodes.end()) {
      loss.what += " (" + host->second + ")";
    }
    set_failure(Status::lost, process, label(process) + ": " + loss.what, loss.remedy);
    end_.cause = loss.cause;
  }

  // One that an earlier trial left running, and that was of no use before this one's work began.
  std::optional<std::size_t> stale_service() const {
    if (first([&](auto i) {
          return plan_[i].kind == results::ProcessKind::main && states_[i].started;
        }))
      return std::nullopt;
    return first([&](auto i) {
      const bool is_unready = job_.cutoff == Cutoff::not_ready && job_.unready == i;
      return plan_[i].is_taken_over &&
             (is_unready || states_[i].succeeded() || failed_by_itself(states_[i]));
    });
  }

  void blame_stale_service(std::size_t process) {
    const auto* what = states_[process].how == Ending::stopped ? "no longer answers" : "has ended";
    set_failure(Status::lost, process,
                fmt::format("{}, kept from an earlier trial, {}", label(process), what), "");
    end_.cause = results::causes::stale_service;
  }

  void blame_unready_service(std::size_t process) {
    const auto& service = plan_[process];
    const auto probe = first([&](auto i) { return plan_[i].probes == process; });
    auto summary = fmt::format("{} was not ready after {}", label(process),
                               results::format_duration(time_to_get_ready(service).count()));
    std::string remedy = "if it only needs more time, raise `timeout` under its `ready`";
    if (states_[process].succeeded()) {
      summary = label(process) + " ended with exit status 0 before it was ready";
      remedy = "let the server stay in the foreground";
    } else if (probe && failed_by_itself(states_[*probe])) {
      summary = label(process) + " could not be asked whether it is ready";
      remedy = "";
    } else if (!service.ready) {
      summary += fmt::format(": nothing listens on its port, {}", service.port);
      remedy = "let it listen on {{port}}, or give it a `ready`";
    } else if (!probe) {
      summary += ": no line matched " + service.ready->text;
    }
    if (probe && !states_[process].succeeded()) summary += last_line_suffix(*probe);
    set_failure(Status::failed, process, summary, remedy);
    end_.cause = results::causes::not_ready;
    if (weight(process) == 2) explain(logs_.processes[process].cause);
  }

  void blame_quitting(std::size_t process) {
    set_failure(Status::failed, process,
                label(process) + " ended with exit status 0 before its clients were done",
                "a service with `keep` has to stay in the foreground until it is stopped");
    if (weight(process) == 2) explain(logs_.processes[process].cause);
  }

  // Its log may say why a client failed, although that failure is all that is certain.
  void warn_of_ended_service() {
    if (end_.status == Status::ok || !end_.failure || !end_.failure->process) return;
    const std::size_t blamed = *end_.failure->process;
    if (plan_[blamed].kind != results::ProcessKind::main) return;
    const auto service = first([&](auto i) {
      return plan_[i].ready && states_[i].succeeded() && states_[i].ended < states_[blamed].ended;
    });
    if (!service) return;
    end_.warnings.push_back(label(*service) + " had already ended, with exit status 0" +
                            last_line_suffix(*service));
  }

  void blame_slowness(Status status, std::string_view what, Seconds limit,
                      const std::string& remedy) {
    const auto was_stopped = [&](std::size_t i) { return states_[i].how == Ending::stopped; };
    const auto telling =
        first([&](auto i) { return was_stopped(i) && plan_[i].is_workload() && weight(i) == 2; });
    const auto awaited = first([&](auto i) { return was_stopped(i) && plan_[i].ends_stage(); });
    const auto process = telling.value_or(awaited.value_or(first_main()));
    set_failure(
        status, process,
        fmt::format("{} {} in {}", what, results::format_duration(limit.count()), label(process)),
        remedy);
    if (logs_.measurement.is_final &&
        std::ranges::any_of(logs_.processes, &LogDigest::Process::has_values)) {
      end_.failure->summary += ": it hung after its result was printed";
      end_.failure->remedy =
          "see why it does not exit, such as a rank that waits in destroy_process_group or a "
          "thread that lives on; more time is unlikely to help";
    }
    // Stopping a job breaks its connections, which says nothing about why it hung.
    if (weight(process) == 2) explain(logs_.processes[process].cause);
  }

  // How well a process's log explains a failure: 0 if it only tells of another's death.
  int weight(std::size_t i) const {
    const auto& cause = logs_.processes[i].cause;
    if (states_[i].how == Ending::oom_killed) return 2;
    if (!cause) return 1;
    if (cause->secondary) return 0;
    // A job can train on with a NaN loss, so that is no reason to prefer a process.
    return cause->name == "nan_loss" ? 1 : 2;
  }

  // The first to fail, unless its log shows that another took it down.
  void blame_process(std::size_t process) {
    if (weight(process) == 0) {
      const auto culprit = first([&](auto i) {
        return plan_[i].is_essential() && weight(i) > (failed_by_itself(states_[i]) ? 0 : 1);
      });
      process = culprit.value_or(process);
    }
    const auto& state = states_[process];
    auto summary = failed_by_itself(state)
                       ? fmt::format("{} ended with exit status {}", label(process), state.status)
                       : label(process) + " failed";
    if (plan_[process].ready && !plan_[process].is_taken_over && !state.is_ready)
      summary += " before it was ready";
    set_failure(Status::failed, process, summary, "");
    if (state.how == Ending::oom_killed) {
      explain(results::Finding{results::causes::host_oom, "Host out of memory",
                               "lower the batch size or raise the container's memory limit"});
    } else {
      explain(logs_.processes[process].cause);
    }
  }

  void warn_of_helpers() {
    for (std::size_t i = 0; i < plan_.size(); ++i) {
      if (plan_[i].is_essential() || plan_[i].kind == results::ProcessKind::telemetry ||
          plan_[i].probes)
        continue;
      if (failed_by_itself(states_[i])) {
        end_.warnings.push_back(fmt::format("{} ended with exit status {}{}", label(i),
                                            states_[i].status, last_line_suffix(i)));
      } else if (plan_[i].ends_stage() && states_[i].how && !states_[i].succeeded()) {
        end_.warnings.push_back(label(i) + " did not finish");
      }
    }
  }

  const results::AttemptStart& attempt_;
  const JobResult& job_;
  const JobPlan& plan_;
  const std::vector<ProcessState>& states_;
  const LogDigest& logs_;
  results::AttemptEnd end_;
};

}  // namespace

results::AttemptEnd judge(const results::AttemptStart& attempt, const JobResult& job,
                          const LogDigest& logs, double now) {
  return Judge(attempt, job, logs).decide(now);
}

results::AttemptEnd judge_profiled(const results::AttemptStart& attempt, JobResult job,
                                   LogDigest logs, double now) {
  if (job.cutoff == Cutoff::timeout && job.limits.timeout_is_a_studys) job.cutoff = Cutoff::steady;
  if (!logs.measurement.crash) logs.measurement.problem.clear();
  logs.measurement.values.clear();
  logs.measurement.warnings.clear();
  logs.measurement.doubts.clear();
  logs.measurement.notes.clear();
  logs.estimate = {};
  auto end = judge(attempt, job, logs, now);
  end.stopped_early = false;
  return end;
}

}  // namespace sweep
