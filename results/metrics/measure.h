#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "results/metrics/log_scanner.h"
#include "results/record.h"
#include "results/store/run_folder.h"

namespace results {

struct ProcessLogs {
  std::string label;                // "worker 2 on gpu03"
  const LogScanner* out = nullptr;  // either may be null
  const LogScanner* err = nullptr;
  bool host_has_infiniband = false;
  std::string role;
  int ranks = 1;  // that print into these streams
  bool is_told_of_peers = true;
};

struct Measurement {
  MetricValues values;                       // what the logs do not give is absent
  std::map<std::string, std::string> units;  // of each value
  std::vector<std::string> warnings;
  RateSeries rates;
  std::string problem;  // why the headline is absent, and what to do; empty where it is there
  double error = 0;     // of an estimated headline, as a share of it
};

// A trial's numbers, from the finished scanners of its main and service processes in rank order.
Measurement measure(const LogRules& rules, const std::vector<ProcessLogs>& processes,
                    const Trial& trial);
// The same for a trial that is stopped early, from scanners with a StepWatch, finished or not. It
// has only the values that the settled steps give.
Measurement estimate(const LogRules& rules, const std::vector<ProcessLogs>& processes,
                     const Trial& trial);
// For logs made elsewhere, of whose job only `known` is known. Values keep the log's units, and a
// rate per GPU or per process stands in for a headline that is its unknown total.
Measurement measure_foreign(const LogRules& rules, const std::vector<ProcessLogs>& processes,
                            const Parameters& known = {});

// The weightiest cause in either stream.
std::optional<Finding> find_cause(const ProcessLogs& process);
std::optional<Finding> find_cause(const std::vector<ProcessLogs>& processes);

// The end of a finished attempt as `rules` read its stored logs. A no_metric attempt may become ok
// and the reverse; any other gets no numbers. One that was stopped early is estimated again.
// `hosts` tell which of them have InfiniBand. Throws where a log that the result rests on cannot be
// read.
AttemptEnd remeasure(const std::shared_ptr<const LogRules>& rules, const RunFolder& folder,
                     const Attempt& attempt, const Trial& trial,
                     const std::vector<HostFacts>& hosts = {});

}  // namespace results
