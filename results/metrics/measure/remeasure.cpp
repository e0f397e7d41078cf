#include <algorithm>
#include <cstdint>
#include <deque>

#include "results/metrics/files/metric_files.h"
#include "results/metrics/measure/measure.h"
#include "results/metrics/partial_logs.h"

namespace results {
namespace {

bool has_infiniband(const std::vector<HostFacts>& hosts, const std::string& name) {
  const auto host = std::ranges::find(hosts, name, &HostFacts::host);
  if (host == hosts.end()) return false;
  const auto fact = host->facts.find("infiniband");
  return fact != host->facts.end() && fact->second == "yes";
}

// Returns how much of a stream counts, or nothing if the process was left to finish it.
std::optional<std::uint64_t> size_at_stop(const AttemptEnd& end, std::size_t process,
                                          LogStream stream) {
  if (!end.timed || (process < end.processes.size() && end.processes[process].exit_status == 0))
    return {};
  const auto& sizes = end.timed->log_sizes;
  if (process >= sizes.size() || sizes[process].size() != 2) return UINT64_MAX;
  return sizes[process][stream == LogStream::out ? 0 : 1];
}

}  // namespace

void apply_measurement(const Measurement& measured, const AttemptStart& start, AttemptEnd& end) {
  end.status = Status::ok;
  end.cause.reset();
  end.failure.reset();
  end.metrics = measured.values;
  end.curves = measured.curves;
  end.warnings = measured.warnings;
  end.doubts = measured.doubts;
  end.notes = measured.notes;
  end.threads_limited = measured.threads_limited;
  end.nccl_network = measured.nccl_network;
  if (measured.problem.empty()) return;

  const auto& crash = measured.crash;
  const auto blamed = std::ranges::find_if(start.processes, [&](const ProcessRecord& process) {
    return crash ? process.label() == crash->label : process.kind == ProcessKind::main;
  });
  end.status = crash ? Status::failed : Status::no_metric;
  Failure& failure = end.failure.emplace(Failure{.summary = measured.problem});
  if (blamed != start.processes.end()) failure.process = blamed - start.processes.begin();
  if (!crash) return;
  failure.summary = crash->label + " ended in an error, although its exit status was 0";
  failure.remedy = "mend that error; a pipe such as `| tee` hides the program's own exit status";
  failure.evidence = crash->evidence;
  failure.last_lines = crash->excerpt;
  if (crash->cause) explain_failure(*crash->cause, end);
}

void explain_failure(const Finding& finding, AttemptEnd& end) {
  Failure& failure = end.failure.value();
  end.cause = finding.name;
  failure.summary = finding.title + ": " + failure.summary;
  failure.remedy = finding.remedy;
  failure.evidence = finding.evidence;
}

AttemptEnd remeasure(const std::shared_ptr<const LogRules>& rules, const RunFolder& folder,
                     const Attempt& attempt, const Trial& trial,
                     const std::vector<HostFacts>& hosts) {
  AttemptEnd end = attempt.end.value();
  if (end.status != Status::ok && end.status != Status::no_metric) return end;

  std::deque<LogScanner> scanners;
  std::vector<ProcessLogs> processes;
  for (const ProcessRecord& process : attempt.start.processes) {
    if (process.kind != ProcessKind::main && process.kind != ProcessKind::service) continue;
    const int ranks = ranks_started_by(process.command);
    std::optional<StepWatch> watch;
    if (end.stopped_early || end.timed) watch = {end.steady_within, ranks};
    const std::size_t index = &process - attempt.start.processes.data();
    const auto scan = [&](LogStream stream) -> const LogScanner* {
      const std::filesystem::path file = folder.log_file(attempt.start, process, stream);
      // A service may have been stopped before it began.
      if (process.kind == ProcessKind::service && !exists(file)) return nullptr;
      const auto size = size_at_stop(end, index, stream);
      return &scanners.emplace_back(size ? scan_whole_lines(rules, file, *size, watch)
                                         : scan_file(rules, file, watch));
    };
    processes.push_back(logs_of_process(process, scan(LogStream::out), scan(LogStream::err),
                                        has_infiniband(hosts, process.host)));
    // The driver has judged that, knowing which stream's lines came last.
    processes.back().hides_exit_status = false;
    read_collected_files(*rules, folder, attempt.start, trial, process, processes.back());
  }

  // The rates over time stay: a stored log does not say when its lines came.
  Measurement measured = end.timed
                             ? measure_timed(*rules, processes, trial, *end.timed)
                             : (end.stopped_early ? estimate : measure)(*rules, processes, trial);
  if (end.stopped_early && !measured.problem.empty())
    measured.problem += " (the trial was stopped early)";
  const std::optional<Failure> earlier = end.failure;
  apply_measurement(measured, attempt.start, end);
  if (end.status != Status::no_metric) return end;
  if (earlier) end.failure->last_lines = earlier->last_lines;
  if (end.timed) {
    end.failure->remedy =
        "raise `duration`, or let the program print its rate at each step; a result that it prints "
        "only at its end needs a trial without `duration`";
  }
  return end;
}

}  // namespace results
