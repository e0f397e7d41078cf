#pragma once

#include <filesystem>

namespace remote {

// Whether a file or folder usually holds passwords, tokens or private keys: by its name, or for a
// small file by how it reads.
bool holds_credentials(const std::filesystem::path& path);

}  // namespace remote
