#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "results/analysis/summary.h"

namespace results {

// Event files by their path below a log folder. trials/POINT/repeat=N holds a trial's metrics and
// its step rates; scaling/CURVE holds the points' means, with the GPU count as the step.
std::map<std::filesystem::path, std::string> tensorboard_files(const Summary& summary);

}  // namespace results
