#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "results/analysis/cluster_time.h"
#include "results/analysis/metric_curves.h"
#include "results/analysis/trade_off.h"
#include "results/document/columns.h"
#include "results/formats/trace_file.h"
#include "results/formats/trace_merge.h"
#include "results/formats/writers.h"
#include "results/store/stored_experiment.h"
#include "results/telemetry/sample_file.h"
#include "results/text.h"

namespace results {
namespace {

// The tracks of the hosts, with what sweep itself has seen there.
class TraceEvents {
 public:
  TraceEvents(TraceFile& file, MetricInfo steps) : file_(file), steps_(std::move(steps)) {}

  void span(const std::string& host, const std::string& lane, const std::string& name, double from,
            double to, const ReportJson& arguments) {
    const int pid = host_id(host);
    const auto [entry, is_new] = lanes_.try_emplace({pid, lane}, 0);
    if (is_new) {
      entry->second = file_.new_id();
      file_.name_lane(pid, entry->second, lane);
    }
    file_.add(ascii_json({{"ph", "X"},
                          {"name", name},
                          {"pid", pid},
                          {"tid", entry->second},
                          {"ts", microseconds(from)},
                          {"dur", std::max(0.0, microseconds(to) - microseconds(from))},
                          {"args", arguments}}));
  }

  void rate(const std::string& host, const std::string& part, double time, double value) {
    const int pid = host_id(host);
    file_.add(
        ascii_json({{"ph", "C"},
                    {"name", (steps_.lower_is_better ? metric_title(steps_) : "step rate") + part},
                    {"pid", pid},
                    {"ts", microseconds(time)},
                    {"args", {{steps_.lower_is_better ? "value" : "rate", value}}}}));
  }

  // Perfetto names a counter by its event's name and the key of its value.
  void samples(const StoredSeries& stored) {
    const int pid = host_id(stored.host);
    const std::string name = ascii_json(stored.device);
    const std::string key = ascii_json(figure_title(stored.figure));
    for (const auto& [from, to, mean] : stored.series.items()) {
      file_.add(fmt::format(R"({{"ph":"C","name":{},"pid":{},"ts":{:.0f},"args":{{{}:{:.6g}}}}})",
                            name, pid, std::max(0.0, microseconds(stored.origin + from)), key,
                            mean));
    }
  }

 private:
  double microseconds(double time) const { return std::round((time - file_.origin()) * 1e6); }

  int host_id(const std::string& host) {
    const auto [entry, is_new] = hosts_.try_emplace(host, 0);
    if (is_new) entry->second = file_.new_track(host);
    return entry->second;
  }

  TraceFile& file_;
  MetricInfo steps_;
  std::map<std::string, int> hosts_;
  std::map<std::pair<int, std::string>, int> lanes_;
};

// A large run gets coarser counters, so that Perfetto can still open it.
void trace_samples(TraceEvents& events, std::vector<StoredSeries> all, std::size_t attempts) {
  constexpr std::size_t most_in_run = 2'000'000;
  const std::size_t most_each = most_in_run / attempts / std::max<std::size_t>(all.size(), 1);
  for (StoredSeries& stored : all) {
    stored.series.thin_to(most_each);
    events.samples(stored);
  }
}

// `result` is null for an attempt that was retried.
void trace_attempt(TraceEvents& events, const Summary& summary, const TimedAttempt& timed,
                   const TrialResult* result, bool has_shared_host) {
  const auto& start = timed.attempt->start;
  const auto& end = timed.attempt->end;
  const std::string name = describe(timed.trial->parameters);
  ReportJson about{{"trial", start.trial_id},
                   {"repeat", timed.trial->repeat},
                   {"attempt", start.number},
                   {"status", to_string(end ? end->status : Status::interrupted)}};
  if (end) {
    about["metrics"] = end->metrics;
    for (const MetricCurve& curve : end->curves) about["curves"][curve.metric] = curve_json(curve);
  }
  if (end && end->stopped_early) about["stopped_early"] = true;
  if (timed.trial->profiled) about["profiled"] = true;
  if (has_shared_host) about["shared_host"] = true;
  // Spans on one track must not overlap.
  const auto& gpus = start.share.gpus;
  const auto part = gpus.empty() ? "" : fmt::format(" on GPU {}", fmt::join(gpus, ","));
  if (end && end->cause) about["cause"] = *end->cause;
  if (result != nullptr && !result->warnings.empty()) about["warnings"] = result->warnings;
  if (result != nullptr && !result->doubts.empty()) about["doubtful"] = true;
  if (result != nullptr) {
    for (const auto& [mark, value] : trade_off_marks(summary, summary.points[result->point]))
      about[mark] = value;
  }
  const std::vector<std::string> hosts = hosts_of(start);
  for (const auto& host : hosts)
    events.span(host, "trial" + part, name, timed.from, timed.to, about);
  if (!end) return;
  for (std::size_t i = 0; i < std::min(start.processes.size(), end->processes.size()); ++i) {
    const ProcessRecord& process = start.processes[i];
    const ProcessOutcome& outcome = end->processes[i];
    if (!outcome.started || process.kind == ProcessKind::telemetry) continue;
    events.span(process.host, fmt::format("{} {}{}", process.role, process.rank, part), name,
                *outcome.started, outcome.ended.value_or(timed.to),
                {{"command", process.command}, {"exit_status", json_or_null(outcome.exit_status)}});
  }
  for (const auto& [time, rate] : end->rates) {
    if (time >= timed.from && !hosts.empty()) events.rate(hosts.front(), part, time, rate);
  }
}

}  // namespace

Notes write_trace(const Summary& summary, std::ostream& out, const std::string& trial_id) {
  std::vector<TimedAttempt> attempts = timed_attempts(summary);
  std::erase_if(attempts,
                [&](const auto& timed) { return !timed.trial->id.starts_with(trial_id); });
  TraceFile file(out, attempts.empty() ? 0 : attempts.front().from);
  TraceEvents events(file, step_metric_of(summary.start()));
  std::map<const Attempt*, const TrialResult*> results;
  for (const TrialResult& trial : summary.trials) results[trial.attempt] = &trial;
  const auto sharers = host_sharers(summary);
  for (const TimedAttempt& timed : attempts) {
    trace_attempt(events, summary, timed, results[timed.attempt], sharers.contains(timed.attempt));
    trace_samples(events, stored_samples(RunFolder(summary.folder), *timed.attempt),
                  attempts.size());
  }
  return merge_traces_and_close(file, summary.folder, attempts);
}

}  // namespace results
