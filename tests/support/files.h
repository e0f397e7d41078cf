#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace support {

// A new folder that goes away with the object.
class TempFolder {
 public:
  TempFolder();
  ~TempFolder();
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }
  // Creates the folders above it too, and returns the file's path.
  std::filesystem::path write(const std::filesystem::path& name, std::string_view bytes) const;

 private:
  std::filesystem::path path_;
};

std::string read_file(const std::filesystem::path& file);
std::filesystem::path source_folder();
std::filesystem::path sweep_program();
// A collection of real logs beside the checkout. Tests skip themselves where it is absent.
std::optional<std::filesystem::path> real_logs_folder(const std::string& name = "logs");

}  // namespace support
