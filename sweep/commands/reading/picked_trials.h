#pragma once

#include <string>
#include <vector>

#include "results/store/run.h"

namespace sweep {

// Returns the trials that the words name: by the start of an id, or as AXIS=VALUE,... Without words
// it returns all. An id that matches none is a UsageError, and so are values that no trial has.
std::vector<const results::Trial*> picked_trials(const results::Run& run,
                                                 const std::vector<std::string>& words);

}  // namespace sweep
