#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "results/store/run.h"

// Finds the points and trials that a user names on the command line.
namespace sweep {

// Reads words such as "tp=2,model=small", which name values of axes or derived values, and returns
// them as the run spells them, for results::has_values(). `\,` is a comma within a value. Throws a
// UsageError that begins with `where` unless some trial has them all.
results::Parameters wanted_values(const results::Run& run, const std::vector<std::string>& words,
                                  std::string_view where);

// Returns the trials that the words name: by the start of an id, or as AXIS=VALUE,... Without words
// it returns all. An id that matches none is a UsageError, and so are values that no trial has.
std::vector<const results::Trial*> picked_trials(const results::Run& run,
                                                 const std::vector<std::string>& words);

}  // namespace sweep
