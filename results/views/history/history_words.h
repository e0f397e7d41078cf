#pragma once

#include <string>

#include "results/history/history.h"

// The wording that a history's tables, charts and JSON share.
namespace results {

std::string date_of(const PastRun& run);  // "2026-01-31"
// Returns the folder's path without the leading folders that all runs share.
std::string short_name_of(const PastRun& run, const History& history);
// Returns the change in percent, or "from 0".
std::string size_of(const Shift& shift);
// Returns a text such as "gpu_driver: 535.104 -> 550.54".
std::string describe(const Difference& difference);
// Cuts long values down to the place at which they begin to differ.
Difference shortened(Difference difference, std::size_t most_bytes);

}  // namespace results
