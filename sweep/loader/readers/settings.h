#pragma once

#include <filesystem>
#include <functional>
#include <string_view>
#include <vector>

#include "sweep/cli/errors.h"
#include "sweep/experiment/yaml/yaml.h"

// Settings are an experiment's top-level map before its values are read. A file gives one, and so
// do the flags. Every value keeps the place that it came from, and each function here throws a
// UsageError that names that place.
namespace sweep {

using MergeValues = std::function<Yaml(const std::string& key, const Yaml& base, const Yaml& over)>;

// Keeps the base's order, with new keys after it. An empty map adds nothing, and null starts anew.
Yaml merge_maps(const Yaml& base, const Yaml& over, const MergeValues& merge_values);
// Merges in the same way, and lets the value in `over` replace that in `base`.
Yaml merge_by_name(const Yaml& base, const Yaml& over);
Yaml merge_roles(const Yaml& base, const Yaml& over);
// Returns the map without some keys. `is_dropped` gets each key spelled with underscores.
Yaml without_keys(const Yaml& map, const std::function<bool(const std::string&)>& is_dropped);

// Returns the value under a key, unless it is absent or null, which both ask for the default.
std::optional<Yaml> setting(const Yaml& map, std::string_view key);
// Reads a value that is off, or else a map of these keys; `true` is an empty map.
std::optional<Yaml> switch_or_map(const Yaml& node, const std::vector<std::string_view>& keys);
std::string choice_setting(const Yaml& node, const std::vector<std::string>& choices,
                           std::string_view what);
// Reads "2%" as 0.02. The sign is required, since a bare 2 could also mean 200%.
std::optional<double> share_in(const std::string& text);
// Does the same, and refuses a share that is not between 0 and 1.
double share_setting(const Yaml& node);
// Returns an absolute path. A relative one starts at the file that names it, or for a flag at the
// current folder.
std::filesystem::path path_setting(const Yaml& node);
bool is_from_flag(const Yaml& node);
// Tells whether it is null, false, off, no or none.
bool is_switched_off(const Yaml& node);

}  // namespace sweep
