#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

namespace sweep {

// What is wrong with the hosts. Equal findings fold into one. Threads may add at once.
class Findings {
 public:
  enum class Level { warning, error };

  struct Entry {
    Level level = Level::error;
    std::string text;  // cause and remedy
    std::vector<std::string> hosts;

    // "gpu[01-04]: text"
    std::string line() const;
  };

  // A resumed run is `tolerant`: it goes on without its broken hosts.
  explicit Findings(bool tolerant = false) : tolerant_(tolerant) {}

  // The host is empty for a finding that is about none in particular.
  void add(Level level, const std::string& host, const std::string& text);
  // Adds an error, and marks the host as broken.
  void error(const std::string& host, const std::string& text);
  // Adds an error of the whole run, which even a tolerant one does not go on with.
  void refuse(const std::string& text) { add(Level::error, "", text); }
  void warn(const std::string& host, const std::string& text) { add(Level::warning, host, text); }

  std::vector<Entry> entries() const;
  bool has_errors() const;
  bool is_broken(const std::string& host) const;
  // The first error of each broken host.
  std::map<std::string, std::string> problems() const;

 private:
  bool tolerant_;
  mutable std::mutex mutex_;
  std::map<std::string, std::string> broken_;
  std::vector<Entry> entries_;
};

}  // namespace sweep
