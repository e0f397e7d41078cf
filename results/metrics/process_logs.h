#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "results/metrics/log_scanner.h"
#include "results/record.h"

namespace results {

struct FileReading;

// The scanned streams of one process, and what is known of it besides.
struct ProcessLogs {
  std::string label;                // "worker 2 on gpu03"
  const LogScanner* out = nullptr;  // either may be null
  const LogScanner* err = nullptr;
  bool host_has_infiniband = false;
  std::string role;
  int ranks = 1;  // that print into these streams
  bool is_told_of_peers = true;
  bool is_main = true;
  bool hides_exit_status = false;  // its command does, as with `| tee`
  std::map<std::size_t, std::shared_ptr<const FileReading>> files;  // by metric, where it has one
};

// Returns how many ranks print into the streams of a shell command. That is the number which it
// tells torchrun, mpirun or the like to start, or 1 if it gives none.
int ranks_started_by(std::string_view command);

ProcessLogs logs_of_process(const ProcessRecord& process, const LogScanner* out,
                            const LogScanner* err, bool host_has_infiniband);

// Returns the streams that the process has, standard output first.
std::vector<const LogScanner*> streams_of(const ProcessLogs& process);
bool prints_values(const ProcessLogs& process);
bool shows_sign(const ProcessLogs& process, std::size_t sign);
// Returns how many ranks were started in all processes of this one's role.
int ranks_beside(const ProcessLogs& process, const std::vector<ProcessLogs>& processes);

}  // namespace results
