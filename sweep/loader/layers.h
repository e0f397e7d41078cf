#pragma once

#include <set>
#include <string>
#include <vector>

#include "sweep/loader/keys/table.h"

// An experiment's settings lie in layers: a file over those that it extends, and the flags on top.
// Each function throws UsageError.
namespace sweep {

struct FileSettings {
  Yaml settings;
  std::set<std::filesystem::path> files;  // all that were read, as canonical paths
  std::vector<std::string> warnings;
};

struct LayerRules {
  std::function<Yaml(const Yaml& document)> own_settings;  // returns a map, or throws
  std::function<Yaml(const Yaml& base, const Yaml& over)> merge;
};

// Reads a file over those that it `extends`.
FileSettings read_with_extended_files(const LayerRules& rules, const std::filesystem::path& file,
                                      std::size_t max_bytes = max_yaml_bytes);
// The same for an experiment, whose keys it checks and merges by the table.
FileSettings settings_from_file(const KeyTable& keys, const std::filesystem::path& file,
                                std::size_t max_bytes = max_yaml_bytes);
// The same for a command line. The files of --extends lie right under the one that it names.
FileSettings settings_from_command_line(const KeyTable& keys, const Arguments& arguments);
Yaml apply_flags(const KeyTable& keys, const Yaml& settings, const Arguments& arguments);

}  // namespace sweep
