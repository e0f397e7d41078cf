#pragma once

#include "results/telemetry/samples.h"

namespace results {

struct WatchedHost {
  const HostSamples* samples = nullptr;
  std::optional<TimeSpan> steps;  // on its sampler's time axis
};

// Returns the worst few of the throttled GPUs, the starved GPUs and the saturated links of one
// trial. Links are judged only if it had its hosts to itself. docs/telemetry.md gives the rules.
std::vector<Symptom> find_symptoms(const std::vector<WatchedHost>& hosts, bool has_whole_hosts);

}  // namespace results
