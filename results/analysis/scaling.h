#pragma once

#include "results/analysis/summary.h"

namespace results {

// Gives the points their work per second, their baselines, speed-ups, efficiencies and labels.
void relate_points(Summary& summary);

}  // namespace results
