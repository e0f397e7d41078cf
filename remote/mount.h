#pragma once

#include <filesystem>
#include <string>

namespace remote {

// Returns the TARGET of SOURCE:TARGET[:OPTIONS], as a normal path that ends in a slash.
inline std::string mount_target(const std::string& mount) {
  const auto start = mount.find(':') + 1;
  return (std::filesystem::path(mount.substr(start, mount.find(':', start) - start)) / "")
      .lexically_normal();
}

}  // namespace remote
