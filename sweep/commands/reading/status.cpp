#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "remote/shell.h"
#include "remote/text.h"
#include "results/analysis/run_kind.h"
#include "results/analysis/searches.h"
#include "results/analysis/time_left.h"
#include "results/document/columns.h"
#include "results/json.h"
#include "results/metrics/partial_logs.h"
#include "results/report/report.h"
#include "results/store/masking.h"
#include "results/text.h"
#include "results/views/run/failure_views.h"
#include "sweep/backends/backends.h"
#include "sweep/cli/errors.h"
#include "sweep/commands/commands.h"
#include "sweep/commands/standard_output.h"
#include "sweep/experiment/host_list.h"
#include "sweep/session/console.h"
#include "sweep/session/event_queue.h"

namespace sweep {
namespace {

// A trial whose attempt has no end.
struct OpenTrial {
  const results::Trial* trial = nullptr;
  const results::AttemptStart* start = nullptr;
  std::optional<results::LatestRate> rate;
  std::string rate_source;  // the process that printed it
};

struct RunStatus {
  std::string state;
  std::size_t done = 0;
  std::size_t total = 0;
  double now = unix_time();
  std::optional<double> seconds_left;
  bool may_grow = false;     // the results may call for further trials
  bool rents_nodes = false;  // so its trials run in no job
  std::vector<OpenTrial> open;
  std::vector<WaitingRequest> waiting;
  std::vector<std::string> rented;
};

// Takes it from the first main process that has one, or else from a service.
void find_latest_rate(const results::RunFolder& folder,
                      const std::shared_ptr<const results::LogRules>& rules, OpenTrial& open) {
  for (const auto kind : {results::ProcessKind::main, results::ProcessKind::service}) {
    for (const auto& process : open.start->processes) {
      if (process.kind != kind) continue;
      for (const auto stream : {results::LogStream::out, results::LogStream::err}) {
        open.rate = results::latest_rate_in(rules, folder.log_file(*open.start, process, stream));
        if (!open.rate) continue;
        open.rate_source = process.label();
        return;
      }
    }
  }
}

// Returns the experiment's `duration`. The journal alone still gives most of the status.
std::optional<double> add_what_needs_experiment(const results::RunFolder& folder,
                                                const results::Summary& summary,
                                                RunStatus& status) {
  try {
    const auto experiment = inspect_experiment(folder.experiment_file());
    const auto rules = std::make_shared<const results::LogRules>(experiment.metrics,
                                                                 std::vector<results::Cause>());
    for (auto& open : status.open) find_latest_rate(folder, rules, open);
    status.may_grow = status.may_grow || experiment.more_repeats || experiment.profile;
    status.rents_nodes = experiment.can.rents_nodes;
    // Only the backend knows why a request has no nodes yet.
    if (summary.is_live)
      status.waiting = backend_of(experiment).waiting(experiment, summary.start().run_id);
    if (experiment.duration) return experiment.duration->count();
  } catch (const UsageError& error) {
    Console().warn(error.what());
  }
  return std::nullopt;
}

// A dead or finished run may still be paying for them.
std::vector<std::string> rented_nodes(const results::RunFolder& folder, const results::Run& run) {
  if (run.node_requests().empty()) return {};
  try {
    const auto experiment = inspect_experiment(folder.experiment_file());
    return backend_of(experiment).rented(experiment, run.start().run_id);
  } catch (const UsageError& error) {
    Console().warn(error.what());
    return {};
  }
}

RunStatus status_of_run(const results::RunFolder& folder, const results::Summary& summary) {
  RunStatus status;
  for (const auto* trial : summary.run->all_trials()) {
    const auto* last = summary.run->last_attempt(trial->id);
    ++status.total;
    if (!results::will_run_again(last)) ++status.done;
    if (last != nullptr && !last->end) status.open.push_back({trial, &last->start});
  }
  status.state = summary.is_live              ? "running"
                 : status.done < status.total ? "interrupted"
                                              : "finished";
  status.may_grow = !summary.start().searched.empty() ||
                    results::kind_of(summary.start()) == results::RunKind::qualification;
  const auto duration = status.state == "finished"
                            ? std::nullopt
                            : add_what_needs_experiment(folder, summary, status);
  status.seconds_left = results::estimate_seconds_left(summary, duration, status.now);
  status.rented = rented_nodes(folder, *summary.run);
  return status;
}

std::string time_left_text(const RunStatus& status) {
  if (!status.seconds_left) return "time left: unknown, since no trial that has ended tells it";
  return fmt::format("time left: about {} (an estimate{})",
                     results::format_duration(*status.seconds_left),
                     status.may_grow ? ", for the trials planned so far" : "");
}

std::string open_trial_text(const OpenTrial& open, const RunStatus& status) {
  const auto& job = open.start->allocation;
  auto text = fmt::format("{} {}: started {} ago on {}{}", open.trial->id,
                          results::describe(open.trial->parameters),
                          results::format_duration(status.now - open.start->time),
                          fold_hosts(results::hosts_of(*open.start)),
                          job.empty() || status.rents_nodes ? "" : " in job " + job);
  if (!open.rate) return text + "; no rate yet";
  return fmt::format(
      "{}; latest {} {} in {}", text, open.rate->metric,
      remote::trimmed(results::format_value(open.rate->value) + " " + open.rate->unit),
      open.rate_source);
}

void print_status_text(const results::RunFolder& folder, const results::Summary& summary,
                       const RunStatus& status) {
  const auto print_line = [](const std::string& line) {
    std::cout << results::printable(line) << '\n';
  };
  print_line(fmt::format("{}: {} of {} trials done, {}{}", summary.start().name, status.done,
                         status.total, status.state,
                         status.state == "interrupted"
                             ? "; go on with: sweep resume " + remote::quote(folder.root().string())
                             : ""));
  if (status.done < status.total) print_line(time_left_text(status));
  for (const auto& open : status.open) print_line(open_trial_text(open, status));
  for (const auto& request : status.waiting) {
    const auto* trial = summary.run->find_trial(request.trial_id);
    print_line(fmt::format(
        "{}: {}",
        trial == nullptr ? "a trial" : trial->id + " " + results::describe(trial->parameters),
        request.text));
  }
  std::ranges::for_each(status.rented, print_line);
  for (const auto& profiled : summary.profiled) {
    const auto& end = profiled.attempt->end;
    if (!end || !end->failure) continue;
    print_line(fmt::format("{}: {} (profiled): {}", profiled.outcome,
                           results::describe(profiled.trial->parameters), end->failure->summary));
  }
  // The report for a terminal has the failures itself.
  const bool to_terminal = isatty(STDOUT_FILENO) != 0;
  if (!to_terminal) std::ranges::for_each(results::failure_notes(summary), print_line);
  std::cout << '\n';
  results::print_result(*summary.run, std::cout, to_terminal, summary.is_live);
}

results::ReportJson open_trial_json(const results::Summary& summary, const OpenTrial& open,
                                    double now) {
  results::ReportJson rate;
  if (open.rate) {
    rate = {{"metric", open.rate->metric},
            {"value", open.rate->value},
            {"unit", open.rate->unit},
            {"process", open.rate_source}};
  }
  return {{"id", open.trial->id},
          {"parameters", results::parameters_json(open.trial->parameters, summary.text_axes)},
          {"repeat", open.trial->repeat},
          {"hosts", results::hosts_of(*open.start)},
          {"seconds", now - open.start->time},
          {"latest_rate", rate}};
}

void print_status_json(const results::Summary& summary, const RunStatus& status) {
  results::ReportJson json{{"name", summary.start().name},
                           {"state", status.state},
                           {"done", status.done},
                           {"total", status.total},
                           {"estimated_seconds_left", results::json_or_null(status.seconds_left)},
                           {"running", results::ReportJson::array()},
                           {"waiting", results::ReportJson::array()},
                           {"failures", results::failures_json(summary)}};
  for (const auto& open : status.open)
    json["running"].push_back(open_trial_json(summary, open, status.now));
  for (const auto& request : status.waiting)
    json["waiting"].push_back({{"id", request.trial_id}, {"reason", request.text}});
  if (!status.rented.empty()) json["rented"] = status.rented;
  results::print_json(std::cout, json, 2);
}

int show_status(const Arguments& arguments) {
  const results::RunFolder folder(arguments.positionals.front());
  const bool is_live = folder.has_live_driver();
  const auto run = results::without_secrets(folder.read());
  const auto summary = results::summarize(run, is_live);
  const auto status = status_of_run(folder, summary);
  if (arguments.has("json")) {
    print_status_json(summary, status);
  } else {
    print_status_text(folder, summary, status);
  }
  return finish_output();
}

}  // namespace

Command status_command() {
  return {.name = "status",
          .synopsis = "DIR [--json]",
          .summary = "Show how far a run has come, the time left and the latest rate",
          .flags = {{.name = "json", .help = "print JSON"}},
          .min_positionals = 1,
          .max_positionals = 1,
          .example = "sweep status runs/first",
          .run = show_status};
}

}  // namespace sweep
