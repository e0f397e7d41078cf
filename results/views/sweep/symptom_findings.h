#pragma once

#include "results/analysis/summary.h"

namespace results {

// Returns a finding each for the throttled GPUs, the starved GPUs and the saturated links that the
// trials with a result showed.
std::vector<std::string> symptom_findings(const Summary& summary);

}  // namespace results
