#pragma once

#include <vector>

#include "results/analysis/merged_axes.h"

namespace sweep {

// Gives each run the settings by which a merged report keeps it apart from the others. With
// `has_same_metrics`, all were read again by the same metrics, so their own make no difference.
void add_settings_to_merge(std::vector<results::RunToMerge>& runs, bool has_same_metrics);

}  // namespace sweep
