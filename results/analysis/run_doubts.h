#pragma once

#include "results/analysis/summary.h"

namespace results {

// Adds the doubts that no one trial's logs show, and gathers each point's from its trials.
// Needs the efficiencies.
void find_doubts(Summary& summary);

}  // namespace results
