#pragma once

#include <string_view>

#include "results/metrics/compiled_rules.h"

namespace results {

// Says whether a metric might take an earlier trial's value from a file that was written anew, as
// one with a growing JSON list is. `before` is what the file held when the trial began.
bool might_take_kept_value(const LogRules& rules, std::size_t metric_index, std::string_view before,
                           std::string_view text);

}  // namespace results
