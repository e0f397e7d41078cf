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
  std::vector<MetricCurve> curves;
  std::vector<std::string> warnings;
  std::vector<std::string> doubts;  // those of the warnings that put the headline in doubt
  std::vector<std::string> notes;   // how a number was corrected
  RateSeries rates;
  std::optional<TimeSpan> steps;  // a time in which steps that count were surely running
  std::string problem;    // why the headline is absent, and what to do; empty where it is there
  double error = 0;       // of an estimated headline, as a share of it
  bool is_final = false;  // the program prints the headline when its work is done
  bool threads_limited = false;
  std::string nccl_network;    // the names that NCCL gave its network, with commas between them
  std::optional<Crash> crash;  // with which there are no values

  // Adds the text, unless it is empty or is there already.
  void warn(std::string text, bool is_doubt);
};

// Returns a trial's numbers. `processes` has the finished scanners of its main and service
// processes, in rank order.
Measurement measure(const LogRules& rules, const std::vector<ProcessLogs>& processes,
                    const Trial& trial);
// Does the same for a trial that is stopped early, and gives only the values that its settled steps
// allow. The scanners need a StepWatch, and need not be finished.
Measurement estimate(const LogRules& rules, const std::vector<ProcessLogs>& processes,
                     const Trial& trial);
// Does the same for a trial that was ended after its `duration`. The scanners need a StepWatch.
Measurement measure_timed(const LogRules& rules, const std::vector<ProcessLogs>& processes,
                          const Trial& trial, const TimedEnd& timed);
// Measures logs that were made elsewhere, of whose job only `known` is known. Values keep the log's
// units. If the headline is a total that cannot be known, the rate per GPU or per process is given
// instead.
Measurement measure_foreign(const LogRules& rules, const std::vector<ProcessLogs>& processes,
                            const Parameters& known = {});

// Sets the status of an attempt whose processes all ended well, and either its numbers or its
// failure.
void apply_measurement(const Measurement& measured, const AttemptStart& start, AttemptEnd& end);

// Adds the cause to the attempt's failure, which must exist.
void explain_failure(const Finding& finding, AttemptEnd& end);

// Measures a finished attempt again from its stored logs, and returns its new end. An attempt that
// was ok or no_metric may become ok, no_metric or failed; any other is returned as it is. One that
// was stopped early is estimated again, and one that was timed counts up to its stop. `hosts` tell
// which hosts have InfiniBand. Throws if a log that the result needs cannot be read.
AttemptEnd remeasure(const std::shared_ptr<const LogRules>& rules, const RunFolder& folder,
                     const Attempt& attempt, const Trial& trial,
                     const std::vector<HostFacts>& hosts = {});

}  // namespace results
