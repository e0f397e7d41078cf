#pragma once

#include <string>
#include <vector>

#include "results/analysis/summary.h"

// A summary in words. The texts hold the user's, so they still need escaping.
namespace results {

// What was found, in two or three sentences.
std::vector<std::string> findings(const Summary& summary);

// What a reader must know to trust the figures: failed repeats, outliers, warnings, damage.
std::vector<std::string> caveats(const Summary& summary);

// The same for one point, in a few words: "1 of 3 gpu_oom", "1 outlier".
std::vector<std::string> remarks_on(const Summary& summary, const Point& point);

// What speed-up and efficiency are measured against; empty where no point has any but its own.
std::string describe_baseline(const Summary& summary);

// The largest point with a speed-up over a smaller baseline, and among equals the best; or null.
const Point* widest_point(const Summary& summary);

}  // namespace results
