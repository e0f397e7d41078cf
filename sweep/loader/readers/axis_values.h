#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "results/record.h"
#include "sweep/experiment/yaml/yaml.h"

// The single values of an axis: texts, numbers, switches, null and maps. Each function throws
// UsageError.
namespace sweep {

// Tells whether what stands under an axis's name is a range or a search, rather than its values.
bool is_range_or_search(const Yaml& axis);

results::Parameter read_axis_value(const std::string& axis, const Yaml& node);
// What `read_axis_value` reads back to the same.
Yaml saved_axis_value(const results::Parameter& value);
// The text by which tables, flags and `baseline` name a value.
std::string axis_value_text(const Yaml& node);

// Returns the values in the text after the = of `--set`. `in_file` is what the file has for that
// axis, whose maps and texts the flag picks by their names.
std::vector<Yaml> values_from_set_flag(const Yaml& flag, std::string_view text,
                                       const Yaml& in_file);

}  // namespace sweep
