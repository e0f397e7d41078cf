#pragma once

#include <iosfwd>
#include <nlohmann/json_fwd.hpp>
#include <set>
#include <string>

#include "results/record.h"

namespace results {

// ASCII only, so that nothing in it can steer the terminal that it is printed on.
void print_json(std::ostream& out, const nlohmann::ordered_json& json, int indent = -1);

// Values that are numbers in the experiment are JSON numbers, but for those of `text_axes`.
nlohmann::ordered_json parameters_json(const Parameters& parameters,
                                       const std::set<std::string>& text_axes = {});

}  // namespace results
