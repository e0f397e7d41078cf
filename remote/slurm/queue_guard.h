#pragma once

#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "remote/connection.h"

namespace remote {

// A process that cancels this one's waiting jobs when this one is killed. They would otherwise
// take their nodes, perhaps hours later, only to wait for a driver. Threads may share it.
class QueueGuard {
 public:
  QueueGuard();

  void add(const std::string& job);
  void remove(const std::string& job);

 private:
  void send_list();

  std::mutex mutex_;
  std::set<std::string> jobs_;
  std::unique_ptr<Connection> local_;
  std::unique_ptr<Channel> guard_;
};

}  // namespace remote
