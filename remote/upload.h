#pragma once

#include <filesystem>
#include <functional>
#include <set>
#include <string>

#include "remote/connection.h"

namespace remote {

// A file or folder of the driver's, mirrored in the user's cache folder on each host so that the
// next run sends only what has changed.
class Upload {
 public:
  using Filter = std::function<bool(const std::filesystem::path& folder)>;

  // Follows symbolic links. Throws where the source cannot be read.
  Upload(std::filesystem::path source, const Filter& leave_out);

  // Changes when any file does.
  std::string fingerprint() const;
  // Returns how many files and folders it had to send. Threads may call it at once.
  std::size_t send(Connection& connection, const std::string& node) const;
  // Shell text for the mirror's path on the host.
  static std::string mirror(const std::filesystem::path& source, const std::string& node);

 private:
  void add(const std::filesystem::path& name, const Filter& leave_out);

  std::filesystem::path source_;
  std::set<std::string> entries_;  // "SIZE.MTIME.MODE NAME", with names below the source's parent
};

}  // namespace remote
