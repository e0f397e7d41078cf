#include <map>
#include <set>

#include "results/analysis/cluster_time.h"
#include "results/analysis/failures.h"
#include "results/analysis/metric_curves.h"
#include "results/analysis/trial_telemetry.h"
#include "results/json.h"
#include "results/views/run/failure_views.h"
#include "results/views/run/origins.h"
#include "results/views/run/point_columns.h"
#include "results/views/run/run_view.h"

namespace results {
namespace {

ReportJson failure_json(const Failure& failure, const AttemptStart& start) {
  ReportJson json{{"summary", failure.summary},
                  {"remedy", failure.remedy},
                  {"evidence", failure.evidence},
                  {"last_lines", failure.last_lines}};
  if (const ProcessRecord* process = blamed_process(start, failure)) {
    json["role"] = process->role;
    json["rank"] = process->rank;
    json["host"] = process->host;
  }
  return json;
}

std::map<std::string, std::set<int>> gpus_by_host(const AttemptStart& start) {
  std::map<std::string, std::set<int>> gpus;
  for (const ProcessRecord& process : start.processes) {
    for (const int gpu : process.gpus) gpus[process.host].insert(gpu);
  }
  return gpus;
}

void add_profile_files(const AttemptEnd& end, ReportJson& json) {
  json["profiled"] = true;
  json["profile_files"] = ReportJson::array();
  for (const ProfileFile& file : end.profile_files) {
    json["profile_files"].push_back({{"path", file.path},
                                     {"tool", file.tool},
                                     {"rank", json_or_null(file.rank)},
                                     {"host", file.host}});
  }
  for (const ClockOffset& clock : end.clocks)
    json["clocks"][clock.host] = {{"offset", clock.offset}, {"error", clock.error}};
}

ReportJson trial_json(const Summary& summary, const TrialResult& trial,
                      const std::vector<std::string>& overlapped) {
  const AttemptStart& start = trial.attempt->start;
  static const AttemptEnd no_end;
  const AttemptEnd& end = trial.attempt->end ? *trial.attempt->end : no_end;
  const bool is_timed = start.time > 0;
  ReportJson json{
      {"id", trial.trial->id},
      {"parameters", parameters_json(trial.trial->parameters, summary.text_axes)},
      {"derived", parameters_json(trial.trial->derived)},
      {"repeat", trial.trial->repeat},
      {"attempts", trial.attempts},
      {"hosts", hosts_of(start)},
      {"status", to_string(trial.status)},
      {"cause", json_or_null(end.cause)},
      {"started", is_timed ? ReportJson(start.time) : ReportJson()},
      {"seconds", is_timed && trial.attempt->end ? ReportJson(end.seconds) : ReportJson()},
      {"metrics", end.metrics},
      {"warnings", trial.warnings},
      {"doubts", trial.doubts},
      {"outlier", trial.is_outlier},
      {"stopped_early", end.stopped_early},
      {"overlapped", overlapped},
      {"shared_host", !trial.shared_with.empty()}};
  if (!start.merged_from.empty()) json["folder"] = start.merged_from;
  if (trial.trial->profiled) add_profile_files(end, json);
  if (!trial.shared_with.empty()) json["shared_with"] = trial.shared_with;
  for (const auto& [host, gpus] : gpus_by_host(start)) json["gpus"][host] = gpus;
  if (end.timed) json["duration"] = end.timed->duration;
  for (const MetricCurve& curve : end.curves) json["curves"][curve.metric] = curve_json(curve);
  if (!end.notes.empty()) json["corrections"] = end.notes;
  if (!end.nccl_network.empty()) json["nccl_network"] = end.nccl_network;
  if (!start.allocation.empty())  // Slurm's are numbers
    json[start.allocation.front() <= '9' ? "slurm_job" : "job"] = start.allocation;
  if (start.queued_seconds) json["queued_seconds"] = *start.queued_seconds;
  if (trial.outcome == outcome_running) json["running"] = true;
  if (end.failure) json["failure"] = failure_json(*end.failure, start);
  for (const auto& [host, values] : telemetry_by_host(*trial.attempt)) {
    if (!values.empty()) json["telemetry"][host] = values;
  }
  if (const auto& span = end.telemetry_span) json["telemetry_span"] = {span->from, span->to};
  for (const Symptom& symptom : end.symptoms) {
    json["symptoms"].push_back({{"kind", symptom.kind},
                                {"host", symptom.host},
                                {"device", symptom.device},
                                {"evidence", symptom.evidence}});
  }
  return json;
}

}  // namespace

ReportJson RunView::json() const {
  const RunStart& start = summary_.start();
  ReportJson trials = ReportJson::array();
  auto beside = overlaps(summary_);
  for (const auto* list : {&summary_.trials, &summary_.profiled}) {
    for (const TrialResult& trial : *list)
      trials.push_back(trial_json(summary_, trial, beside[trial.attempt]));
  }
  const TimeSpent time = time_spent(summary_);
  ReportJson hosts = ReportJson::object();
  for (const HostFacts& host : start.hosts) hosts[host.host] = host.facts;
  ReportJson json{
      {"format", 1},
      {"name", start.name},
      {"run_id", start.run_id},
      {"version", start.version},
      {"command_line", start.command_line},
      {"headline", summary_.headline.name},
      {"findings", findings()},
      {"notes", notes().lines},
      {"failures", failures_json(summary_)},
      {"not_started", summary_.not_started()},
      {"node_seconds",
       {{"measuring", time.measuring}, {"overhead", time.overhead}, {"idle", time.idle}}},
      {"hosts", std::move(hosts)},
      {"trials", std::move(trials)},
      {"points", point_columns(summary_).for_json(summary_.points)}};
  add_origins(summary_, json);
  return json;
}

}  // namespace results
