#pragma once

#include <optional>
#include <string>
#include <vector>

#include "results/metrics/measure.h"
#include "results/metrics/readings.h"

namespace results {

// What one process printed of one metric.
struct Printed {
  const ProcessLogs* process = nullptr;
  const FormatReading* reading = nullptr;
  std::optional<Per> per;
  std::string unit;
  std::optional<double> value;  // absent where `skip` took all; NaN where it is no number
  double error = 0;             // of an estimated value, as a share of it
};

// The streams that a process has, standard output first.
std::vector<const LogScanner*> streams_of(const ProcessLogs& process);

// One entry for each process that prints the metric.
std::vector<Printed> printed_values(const LogRules& rules, std::size_t metric,
                                    const std::vector<ProcessLogs>& processes);

// By how much a value in one unit is multiplied to be in the other; absent where they measure
// different things.
std::optional<double> unit_factor(const std::string& from, const std::string& to);

}  // namespace results
