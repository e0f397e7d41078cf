#include "results/metrics/process_logs.h"

#include <re2/re2.h>

#include <algorithm>

#include "results/metrics/readings.h"

namespace results {

int ranks_started_by(std::string_view command) {
  static const RE2 count(
      R"((?:--nproc[-_]per[-_]node|\b(?:mpirun|mpiexec|horovodrun)\b(?:[^\n;|&]|\\\n)*?\s--?np?))"
      R"([=\s]+["']?(\d{1,6})\b)",
      RE2::Latin1);
  int ranks = 1;
  RE2::PartialMatch(command, count, &ranks);
  return std::max(ranks, 1);
}

ProcessLogs logs_of_process(const ProcessRecord& process, const LogScanner* out,
                            const LogScanner* err, bool host_has_infiniband) {
  static const RE2 hides_status(
      R"(\|&?\s*(?:\S*/)?(?:tee|cat|grep|sed|awk|tail|ts|tr|cut|stdbuf|while)\b|\|\|\s*(?:true|:|echo|exit 0)|;\s*true\s*$)",
      RE2::Latin1);
  return {process.label(),
          out,
          err,
          host_has_infiniband,
          process.role,
          ranks_started_by(process.command),
          process.command_names_port(),
          process.kind == ProcessKind::main,
          RE2::PartialMatch(process.command, hides_status)};
}

std::vector<const LogScanner*> streams_of(const ProcessLogs& process) {
  std::vector<const LogScanner*> streams{process.out, process.err};
  std::erase(streams, nullptr);
  return streams;
}

bool prints_values(const ProcessLogs& process) {
  return std::ranges::any_of(streams_of(process), [](const LogScanner* stream) {
    return stream->readings().last_value_end > 0;
  });
}

bool shows_sign(const ProcessLogs& process, std::size_t sign) {
  return std::ranges::any_of(streams_of(process), [&](const LogScanner* stream) {
    return stream->readings().signs[sign].has_value();
  });
}

int ranks_beside(const ProcessLogs& process, const std::vector<ProcessLogs>& processes) {
  int ranks = 0;
  for (const ProcessLogs& other : processes)
    if (other.role == process.role) ranks += other.ranks;
  return ranks;
}

}  // namespace results
