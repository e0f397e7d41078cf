#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "results/store/run.h"

namespace sweep {

// Reads words such as "tp=2,model=small", which name values of axes or derived values, and returns
// them as the run spells them, for results::has_values(). `\,` is a comma within a value. Throws a
// UsageError that begins with `where` unless some trial has them all.
results::Parameters wanted_values(const results::Run& run, const std::vector<std::string>& words,
                                  std::string_view where);

}  // namespace sweep
