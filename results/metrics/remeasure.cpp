#include <algorithm>
#include <deque>

#include "results/metrics/measure.h"
#include "results/metrics/ranks.h"

namespace results {
namespace {

bool has_infiniband(const std::vector<HostFacts>& hosts, const std::string& name) {
  const auto host = std::ranges::find(hosts, name, &HostFacts::host);
  if (host == hosts.end()) return false;
  const auto fact = host->facts.find("infiniband");
  return fact != host->facts.end() && fact->second == "yes";
}

}  // namespace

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
    if (end.stopped_early) watch = {end.steady_within, ranks};
    const auto scan = [&](Stream stream) -> const LogScanner* {
      const std::filesystem::path file = folder.log_file(attempt.start, process, stream);
      // A service may have been stopped before it began.
      if (process.kind == ProcessKind::service && !exists(file)) return nullptr;
      return &scanners.emplace_back(scan_file(rules, file, watch));
    };
    processes.push_back({process.label(), scan(Stream::out), scan(Stream::err),
                         has_infiniband(hosts, process.host), process.role, ranks,
                         process.command_names_port()});
  }

  // The rates over time stay: a stored log does not say when its lines came.
  Measurement measured = (end.stopped_early ? estimate : measure)(*rules, processes, trial);
  if (end.stopped_early && !measured.problem.empty())
    measured.problem += " (the trial was stopped early)";
  end.metrics = std::move(measured.values);
  end.warnings = std::move(measured.warnings);
  if (measured.problem.empty()) {
    end.status = Status::ok;
    end.cause.reset();
    end.failure.reset();
  } else {
    end.status = Status::no_metric;
    if (!end.failure) end.failure.emplace();
    if (!end.cause) end.failure->summary = measured.problem;
  }
  return end;
}

}  // namespace results
