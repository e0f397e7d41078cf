#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace sweep {

// A tool's entries in configs/profilers.yaml, which explains them.
using Profiler = std::map<std::string, std::string>;

std::vector<std::string> profiler_names();
// The name must be one of those.
const Profiler& profiler_named(const std::string& name);

}  // namespace sweep
