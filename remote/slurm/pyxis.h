#pragma once

#include <map>
#include <string>
#include <vector>

// Pyxis adds containers to srun. To the keeper, that srun is a bare process.
namespace remote {

struct PyxisContainer {
  std::string image;
  std::map<std::string, std::string> env;
  std::map<std::string, std::string> secrets;  // as in ProcessSpec; exported by the keeper
  std::vector<std::string> mounts;             // as Docker writes them
  std::vector<std::string> options;
  bool has_gpus = false;
};

// Shell text that replaces the shell with `command` in the container, as a step on this node.
std::string pyxis_script(const PyxisContainer& container, const std::vector<std::string>& command);

// Whether Pyxis takes the image for a squashfs file.
bool is_pyxis_file(const std::string& image);

}  // namespace remote
