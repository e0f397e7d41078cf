#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "results/metrics/failure/crash.h"
#include "results/metrics/failure/find_cause.h"
#include "results/metrics/process_logs.h"
#include "results/record.h"
#include "results/store/run_folder.h"

namespace results {

struct Measurement {
  MetricValues values;                       // what the logs do not give is absent
  std::map<std::string, std::string> units;  // of each value
  std::vector<std::string> warnings;
  std::vector<std::string> doubts;  // those of the warnings that put the headline in doubt
  std::vector<std::string> notes;   // how a number was corrected
  RateSeries rates;
  std::string problem;    // why the headline is absent, and what to do; empty where it is there
  double error = 0;       // of an estimated headline, as a share of it
  bool is_final = false;  // the program prints the headline when its work is done
  bool threads_limited = false;
  std::optional<Crash> crash;  // with which there are no values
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

// Gives an attempt whose processes all ended well its status, and its numbers or its failure.
void apply_measurement(const Measurement& measured, const AttemptStart& start, AttemptEnd& end);

// Names the cause in the attempt's failure, which it must have.
void explain_failure(const Finding& finding, AttemptEnd& end);

// The end of a finished attempt as `rules` read its stored logs. An ok or no_metric attempt may
// become the other, or failed; any other gets no numbers. One that was stopped early is estimated
// again. `hosts` tell which of them have InfiniBand. Throws where a log that the result rests on
// cannot be read.
AttemptEnd remeasure(const std::shared_ptr<const LogRules>& rules, const RunFolder& folder,
                     const Attempt& attempt, const Trial& trial,
                     const std::vector<HostFacts>& hosts = {});

}  // namespace results
