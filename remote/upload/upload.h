#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "remote/connection.h"
#include "remote/upload/tree.h"

namespace remote {

// The content of an upload, which is mirrored on each host so that the next run sends only what has
// changed. Sizes and times cannot tell that: archives and build systems fix them.
class Upload {
 public:
  // Reads every file. Throws where one cannot be read.
  explicit Upload(UploadTree tree);

  // Changes with any name or content, but not with a file's time.
  const std::string& fingerprint() const { return fingerprint_; }
  // The same of all files and links but those with these names.
  std::string fingerprint_without(const std::set<std::filesystem::path>& names) const;
  bool has_private_credentials() const { return !private_names_.empty(); }
  // With `keeps_private`, credentials that are their owner's alone here are so on the host.
  // Returns how many files and folders it had to send. Threads may call it at once.
  std::size_t send(Connection& connection, const std::string& node, bool keeps_private) const;

 private:
  struct State {
    std::string content;
    std::int64_t modified = 0;  // in seconds; `make` on the host has to see what it would here
    std::int64_t changed = 0;   // in nanoseconds, when it was read
  };

  static State read_state(const std::filesystem::path& name, const UploadTree::Entry& entry);
  std::string list() const;

  UploadTree tree_;
  std::map<std::string, State> states_;     // by name
  std::vector<std::string> private_names_;  // from the working directory
  std::string fingerprint_;
};

}  // namespace remote
