#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace sweep {

// The run's login key and its instances' host keys. They lie in a private folder within the run's
// for as long as it may have instances, so that a later driver can log in too.
class LoginFiles {
 public:
  // Makes the key unless it is there. Throws UsageError.
  LoginFiles(const std::filesystem::path& run_folder, const std::string& run_id);

  const std::string& private_key() const { return private_key_; }
  const std::string& public_key() const { return public_key_; }

  // The console forgets old output, so these are kept. Threads may call for different instances.
  std::vector<std::string> host_keys(const std::string& instance) const;
  void keep_host_keys(const std::string& instance, const std::vector<std::string>& keys) const;

  static void remove(const std::filesystem::path& run_folder, const std::string& run_id);

 private:
  std::filesystem::path folder_;
  std::string private_key_;
  std::string public_key_;
};

}  // namespace sweep
