#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "results/analysis/lists.h"

namespace sweep {

// Returns a text such as ` (did you mean "batch_size"?)`, or an empty one if no candidate is near.
std::string did_you_mean(std::string_view word, const std::vector<std::string>& candidates);

// Does the same, but falls back to ` (choose from a, b, c)`.
std::string suggest_choice(std::string_view word, const std::vector<std::string>& candidates);

// Throws a UsageError such as `PROBLEM "nmae" (did you mean "name"?)ADVICE` for an unknown name.
void require_known(const std::string& name, const std::vector<std::string>& known,
                   std::string_view problem, std::string_view advice = "");
// Does the same for each name that an expression reads.
void require_known_in_expression(const std::string& expression,
                                 const std::vector<std::string>& known, std::string_view problem);

// Returns the `name` of each item.
std::vector<std::string> names_of(const auto& items) {
  return results::mapped(items, [](const auto& item) { return std::string(item.name); });
}

// "batch-size" gives "batch_size".
std::string with_underscores(std::string_view name);

// Returns a user's text in double quotes, shortened and with control characters spelled out.
std::string in_quotes(std::string_view text);

}  // namespace sweep
