#pragma once

#include <algorithm>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace sweep {

// The built-in presets, by their path below configs/.
const std::map<std::string_view, std::string_view>& embedded_files();

// Returns the sorted names of the presets in one of its folders, such as "launchers".
inline std::vector<std::string> preset_names(const std::string& folder) {
  std::vector<std::string> names;
  for (const auto& [path, text] : embedded_files())
    if (path.starts_with(folder + "/")) names.push_back(std::filesystem::path(path).stem());
  std::ranges::sort(names);
  return names;
}

}  // namespace sweep
