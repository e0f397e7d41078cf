#include "remote/scratch_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <system_error>

namespace remote {
namespace {

[[noreturn]] void scratch_failure(int error) {
  throw std::runtime_error(fmt::format(
      "cannot use a temporary file in {}: {}; free some space or set TMPDIR",
      std::filesystem::temp_directory_path().string(), std::generic_category().message(error)));
}

}  // namespace

ScratchFile::ScratchFile() {
  std::string pattern = std::filesystem::temp_directory_path() / ".sweep-XXXXXX";
  descriptor_ = mkostemp(pattern.data(), O_CLOEXEC);
  if (descriptor_ < 0) scratch_failure(errno);
  unlink(pattern.c_str());
}

ScratchFile::~ScratchFile() { close(descriptor_); }

void ScratchFile::append(std::string_view bytes) const {
  while (!bytes.empty()) {
    const auto count = write(descriptor_, bytes.data(), bytes.size());
    if (count < 0) scratch_failure(errno);
    bytes.remove_prefix(count);
  }
}

std::string ScratchFile::read_at(std::uint64_t offset) const {
  std::string bytes(1 << 18, '\0');
  const auto count = pread(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
  if (count < 0) scratch_failure(errno);
  bytes.resize(count);
  return bytes;
}

}  // namespace remote
