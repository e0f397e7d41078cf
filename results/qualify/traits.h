#pragma once

#include <string>
#include <vector>

#include "results/qualify/survey.h"

namespace results {

// What sets a host apart from those with its hardware, or from all where it has none like it:
// "GPU driver 535.54 (others: 535.104)". From the pre-flight's facts and the trials' telemetry.
std::vector<std::string> traits_of(const Survey& survey, std::size_t host);

}  // namespace results
