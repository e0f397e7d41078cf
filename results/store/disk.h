#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

// Writing that survives a crash and loses nothing. Errors name the file, the cause and a remedy.
namespace results {

[[noreturn]] void throw_disk_error(std::string_view action, const std::filesystem::path& file,
                                   int error_number);

// An open file that closes itself, and that no program started from here inherits.
class OpenFile {
 public:
  OpenFile(std::filesystem::path file, int flags);
  ~OpenFile();
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;

  int descriptor() const { return descriptor_; }
  void write(std::string_view bytes) const;
  void sync() const;
  // True unless the file is empty or ends in a line feed.
  bool ends_mid_line() const;

 private:
  std::filesystem::path file_;
  int descriptor_;
};

void create_folders(const std::filesystem::path& folder);
// Makes the names in a folder durable.
void sync_folder(const std::filesystem::path& folder);

// Turns any text into one harmless component of a path. Different texts give different names.
std::string safe_file_name(std::string_view text);

// Moves files and folders below `root` to the same places below a new root/previous/TIMESTAMP/.
// Those that do not exist are passed over.
void set_aside(const std::filesystem::path& root, const std::vector<std::filesystem::path>& paths);

// Copies files of `root` into a new root/previous/TIMESTAMP/, and returns that folder.
std::filesystem::path copy_aside(const std::filesystem::path& root,
                                 const std::vector<std::filesystem::path>& files);

// A part is a text, or else the path of a file to copy, since a log can be too large for memory.
using FilePart = std::variant<std::string, std::filesystem::path>;

// Writes a file below `root` whole or not at all. An earlier, different one is set aside.
void store_file(const std::filesystem::path& root, const std::filesystem::path& file,
                const std::vector<FilePart>& parts);

}  // namespace results
