#pragma once

#include <array>
#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "remote/host.h"
#include "remote/keeper/session.h"
#include "remote/runtime/runtime.h"
#include "remote/script.h"

namespace remote {

struct KeeperSettings {
  Spool spool;
  Runtime runtime;
  std::string any_image;  // one that the host has
  std::string driver;     // tells `clean` whether the driver still lives
  std::chrono::duration<double> lease{300};
};

struct KeeperReport {
  struct Process {
    ProcessNews news;
    std::array<std::uint64_t, 2> log_sizes{};
  };

  bool is_set_up = false;
  std::map<std::string, Process> processes;  // those that exist
};

// The driver's side of keeper.sh, over one connection. Every call throws ConnectionError.
class Keeper {
 public:
  Keeper(Connection& connection, KeeperSettings settings);

  // Whether the spool had to be created: the run is new here, or the host has lost its files.
  bool is_new() const { return is_new_; }
  bool bell_rang() { return session_.bell_rang(); }

  // These are sent with the next poll.
  void start(const ProcessSpec& process);
  void stop(const std::string& key);
  void stop_all_but(const std::vector<std::string>& groups);
  void deliver(const std::string& group, const std::string& text);
  void release(const std::string& group);
  void forget(const std::string& key, Stream stream, std::uint64_t bytes);

  // Renews the lease, too.
  KeeperReport poll(const std::vector<std::string>& keys);
  std::string read(const std::string& key, Stream stream, std::uint64_t offset,
                   std::uint64_t count);
  PortsListed list_ports();

 private:
  void queue(const std::vector<std::string>& words);

  Session session_;
  KeeperSettings settings_;
  bool is_new_ = false;
  std::string queued_;
};

// Ends all that a run has on the host. It prints "kept" if unfetched logs remain.
Script close_script(const std::string& spool_path, bool keep_unfetched_logs);

}  // namespace remote
