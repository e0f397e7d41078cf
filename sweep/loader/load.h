#pragma once

#include "sweep/loader/keys/table.h"

// Each function throws UsageError. None connects to a host.
namespace sweep {

// Loads the file that the first positional names, if any, with the flags over it.
Experiment load_experiment(const KeyTable& keys, const Arguments& arguments,
                           std::vector<std::string>& warnings);

// A run's own copy lists every host and value, so it may be far larger than what the user wrote.
constexpr std::size_t max_saved_bytes = std::size_t{64} * 1024 * 1024;

// Loads what to_yaml wrote, perhaps on another machine, so the paths in it need not exist.
Experiment load_stored_experiment(const KeyTable& keys, const std::filesystem::path& file,
                                  Loading::Purpose purpose, const Arguments& flags);

}  // namespace sweep
