#include "results/report/json_reports.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <ostream>

#include "results/analysis/cluster_time.h"
#include "results/analysis/findings.h"
#include "results/json.h"
#include "results/qualify/reports.h"
#include "results/text.h"

namespace results {
namespace {

using ReportJson = nlohmann::ordered_json;

template <class T>
ReportJson json_or_null(const std::optional<T>& value) {
  return value ? ReportJson(*value) : ReportJson();
}

ReportJson json_or_null(const std::optional<Interval>& interval) {
  return interval ? ReportJson::array({interval->low, interval->high}) : ReportJson();
}

ReportJson failure_json(const Failure& failure, const AttemptStart& start) {
  ReportJson json{{"summary", failure.summary},
                  {"remedy", failure.remedy},
                  {"evidence", failure.evidence},
                  {"last_lines", failure.last_lines}};
  if (failure.process && *failure.process < start.processes.size()) {
    const ProcessRecord& process = start.processes[*failure.process];
    json["role"] = process.role;
    json["rank"] = process.rank;
    json["host"] = process.host;
  }
  return json;
}

ReportJson trial_json(const TrialResult& trial, const std::vector<std::string>& overlapped) {
  const AttemptStart& start = trial.attempt->start;
  static const AttemptEnd no_end;
  const AttemptEnd& end = trial.attempt->end ? *trial.attempt->end : no_end;
  const bool is_timed = start.time > 0;
  ReportJson json{
      {"id", trial.trial->id},
      {"parameters", parameters_json(trial.trial->parameters)},
      {"derived", parameters_json(trial.trial->derived)},
      {"repeat", trial.trial->repeat},
      {"attempts", trial.attempts},
      {"hosts", start.hosts},
      {"status", to_string(trial.status)},
      {"cause", json_or_null(end.cause)},
      {"started", is_timed ? ReportJson(start.time) : ReportJson()},
      {"seconds", is_timed && trial.attempt->end ? ReportJson(end.seconds) : ReportJson()},
      {"metrics", end.metrics},
      {"warnings", end.warnings},
      {"outlier", trial.is_outlier},
      {"stopped_early", end.stopped_early},
      {"overlapped", overlapped}};
  if (!start.slurm_job.empty()) json["slurm_job"] = start.slurm_job;
  if (start.queued_seconds) json["queued_seconds"] = *start.queued_seconds;
  if (trial.outcome == "running") json["running"] = true;
  if (end.failure) json["failure"] = failure_json(*end.failure, start);
  for (const auto& [host, values] : end.telemetry) {
    if (!values.empty()) json["telemetry"][host] = values;
  }
  return json;
}

ReportJson point_json(const Summary& summary, const Point& point) {
  ReportJson metrics = ReportJson::object();
  for (const MetricInfo& metric : summary.start().metrics) {
    const auto found = point.metrics.find(metric.name);
    if (found == point.metrics.end()) continue;
    const auto& [sample, speedup, efficiency] = found->second;
    ReportJson& json = metrics[metric.name];
    json = {{"unit", metric.unit},
            {"n", sample.n()},
            {"mean", sample.mean},
            {"stddev", json_or_null(sample.stddev)},
            {"ci95", json_or_null(sample.ci95)}};
    for (const auto& [name, ratio] :
         {std::pair<std::string, std::optional<Ratio>>("speedup", speedup),
          {"efficiency", efficiency}}) {
      json[name] = ratio ? ReportJson(ratio->value) : ReportJson();
      json[name + "_ci95"] = ratio ? json_or_null(ratio->interval) : ReportJson();
    }
  }
  ReportJson json{
      {"parameters", parameters_json(point.parameters())},
      {"derived", parameters_json(point.first->derived)},
      {"total_gpus", point.first->total_gpus()},
      {"status", point.outcome},
      {"metrics", std::move(metrics)},
      {"baseline", point.baseline ? parameters_json(summary.points[*point.baseline].parameters())
                                  : ReportJson()},
      {"scaling", point.scaling.empty() ? ReportJson() : ReportJson(point.scaling)},
      {"best", summary.best && &point == &summary.points[*summary.best]}};
  json["stopped_early"] = point.is_estimated;
  json["inferred"] = point.outcome == "pruned";
  if (!summary.start().searched.empty()) json["largest"] = point.is_largest;
  if (!point.telemetry.empty()) json["telemetry"] = point.telemetry;
  return json;
}

class TraceEvents {
 public:
  explicit TraceEvents(double origin) : origin_(origin) {}

  void span(const std::string& host, const std::string& lane, const std::string& name, double from,
            double to, const ReportJson& arguments) {
    const int pid = host_id(host);
    const auto [entry, is_new] = lanes_.try_emplace({pid, lane}, lanes_.size() + 1);
    if (is_new) name_track("thread_name", pid, entry->second, lane);
    events_.push_back({{"ph", "X"},
                       {"name", name},
                       {"pid", pid},
                       {"tid", entry->second},
                       {"ts", microseconds(from)},
                       {"dur", std::max(0.0, microseconds(to) - microseconds(from))},
                       {"args", arguments}});
  }

  void rate(const std::string& host, double time, double value) {
    const int pid = host_id(host);
    events_.push_back({{"ph", "C"},
                       {"name", "step rate"},
                       {"pid", pid},
                       {"ts", microseconds(time)},
                       {"args", {{"rate", value}}}});
  }

  ReportJson take() { return std::move(events_); }

 private:
  double microseconds(double time) const { return std::round((time - origin_) * 1e6); }

  int host_id(const std::string& host) {
    const auto [entry, is_new] = hosts_.try_emplace(host, hosts_.size() + 1);
    if (is_new) name_track("process_name", entry->second, 0, host);
    return entry->second;
  }

  void name_track(const char* kind, int pid, int tid, const std::string& name) {
    events_.push_back(
        {{"ph", "M"}, {"name", kind}, {"pid", pid}, {"tid", tid}, {"args", {{"name", name}}}});
  }

  double origin_;
  std::map<std::string, int> hosts_;
  std::map<std::pair<int, std::string>, int> lanes_;
  ReportJson events_ = ReportJson::array();
};

void trace_attempt(TraceEvents& events, const TimedAttempt& timed) {
  const auto& [start, end] = *timed.attempt;
  const std::string name = describe(timed.trial->parameters);
  ReportJson about{{"trial", start.trial_id},
                   {"repeat", timed.trial->repeat},
                   {"attempt", start.number},
                   {"status", to_string(end ? end->status : Status::interrupted)}};
  if (end) about["metrics"] = end->metrics;
  if (end && end->stopped_early) about["stopped_early"] = true;
  if (end && end->cause) about["cause"] = *end->cause;
  for (const auto& host : start.hosts)
    events.span(host, "trial", name, timed.from, timed.to, about);
  if (!end) return;
  for (std::size_t i = 0; i < std::min(start.processes.size(), end->processes.size()); ++i) {
    const ProcessRecord& process = start.processes[i];
    const ProcessOutcome& outcome = end->processes[i];
    if (!outcome.started || process.kind == ProcessKind::telemetry) continue;
    events.span(process.host, fmt::format("{} {}", process.role, process.rank), name,
                *outcome.started, outcome.ended.value_or(timed.to),
                {{"command", process.command}, {"exit_status", json_or_null(outcome.exit_status)}});
  }
  for (const auto& [time, rate] : end->rates) {
    if (time >= timed.from && !start.hosts.empty()) events.rate(start.hosts.front(), time, rate);
  }
}

}  // namespace

void write_json_report(const Summary& summary, std::ostream& out) {
  const RunStart& start = summary.start();
  ReportJson trials = ReportJson::array();
  auto beside = overlaps(summary);
  for (const TrialResult& trial : summary.trials) {
    trials.push_back(trial_json(trial, beside[trial.attempt]));
  }
  const TimeSpent time = time_spent(summary);
  ReportJson points = ReportJson::array();
  for (const Point& point : summary.points) points.push_back(point_json(summary, point));
  ReportJson hosts = ReportJson::object();
  for (const HostFacts& host : start.hosts) hosts[host.host] = host.facts;
  ReportJson json{
      {"format", 1},
      {"name", start.name},
      {"run_id", start.run_id},
      {"version", start.version},
      {"command_line", start.command_line},
      {"headline", summary.headline.name},
      {"findings", findings(summary)},
      {"notes", caveats(summary)},
      {"not_started", summary.not_started()},
      {"node_seconds",
       {{"measuring", time.measuring}, {"overhead", time.overhead}, {"idle", time.idle}}},
      {"hosts", std::move(hosts)},
      {"trials", std::move(trials)},
      {"points", std::move(points)}};
  if (!start.qualify.empty()) {
    ReportJson qualification = qualification_json(qualification_of(*summary.run));
    qualification.erase("notes");  // which are among the report's
    json.update(qualification);
  }
  print_json(out, json, 2);
}

void write_json_comparison(const Comparison& comparison, std::ostream& out) {
  ReportJson points = ReportJson::array();
  for (const ComparedPoint& point : comparison.points) {
    points.push_back({{"parameters", parameters_json(point.parameters)},
                      {"old", point.before ? ReportJson(point.before->mean) : ReportJson()},
                      {"new", point.after ? ReportJson(point.after->mean) : ReportJson()},
                      {"change", json_or_null(point.change.value)},
                      {"interval", json_or_null(point.change.interval)},
                      {"verdict", to_string(point.change.verdict)},
                      {"regression", point.is_regression()},
                      {"old_status", point.outcome_before},
                      {"new_status", point.outcome_after},
                      {"remarks", point.remarks}});
  }
  ReportJson environment = ReportJson::array();
  for (const auto& [what, before, after] : comparison.environment) {
    environment.push_back({{"what", what}, {"old", before}, {"new", after}});
  }
  print_json(out,
             {{"metric", comparison.metric.name},
              {"unit", comparison.metric.unit},
              {"threshold", comparison.threshold},
              {"regressions", comparison.regressions()},
              {"points", std::move(points)},
              {"environment", std::move(environment)}},
             2);
}

void write_trace(const Summary& summary, std::ostream& out) {
  const std::vector<TimedAttempt> attempts = timed_attempts(summary);
  TraceEvents events(attempts.empty() ? 0 : attempts.front().from);
  for (const TimedAttempt& attempt : attempts) trace_attempt(events, attempt);
  print_json(out, {{"displayTimeUnit", "ms"}, {"traceEvents", events.take()}});
}

void write_pkb_samples(const Summary& summary, std::ostream& out) {
  for (const TrialResult& trial : summary.trials) {
    if (trial.status != Status::ok) continue;
    const auto& [start, end] = *trial.attempt;
    ReportJson metadata = parameters_json(trial.trial->parameters);
    metadata.update(parameters_json(trial.trial->derived));
    metadata["total_gpus"] = trial.trial->total_gpus();
    metadata["repeat"] = trial.trial->repeat;
    if (end->stopped_early) metadata["stopped_early"] = true;
    metadata["trial_id"] = trial.trial->id;
    metadata["hosts"] = fmt::format("{}", fmt::join(start.hosts, ","));
    for (const MetricInfo& metric : summary.start().metrics) {
      if (!end->metrics.contains(metric.name)) continue;
      print_json(out,
                 {{"metric", metric.name},
                  {"value", end->metrics.at(metric.name)},
                  {"unit", metric.unit},
                  {"timestamp", start.time > 0 ? start.time + end->seconds : summary.start().time},
                  {"test", summary.start().name},
                  {"run_uri", summary.start().run_id},
                  {"metadata", metadata}});
    }
  }
}

}  // namespace results
