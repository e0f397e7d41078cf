#pragma once

#include "results/analysis/summary.h"
#include "results/document/view.h"

// What a sweep has found, in words and as the tiles of its page.
namespace results {

// Names the best point, and says what keeps the limits. The sweep's findings begin with these.
std::vector<std::string> ranking_findings(const Summary& summary);
// `effect` is the sentence on the axes, which may be empty.
std::vector<std::string> sweep_findings(const Summary& summary, const std::string& effect);
std::vector<Tile> sweep_tiles(const Summary& summary);

// Says what speed-up and efficiency are measured against, or nothing if no point has either.
std::string describe_baseline(const Summary& summary);
// Says why efficiency is absent, or is not measured against a curve's smallest size.
std::vector<std::string> scaling_notes(const Summary& summary);

}  // namespace results
