#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "remote/local/descriptor.h"
#include "remote/ssh/connector.h"

namespace remote {

// Logs in to a host that was made for a run, with the run's own key. It trusts only the given host
// keys, and adds nothing to the user's files. Their SSH config still decides the route.
class PinnedLogin {
 public:
  struct Target {
    std::string name;  // by which its host keys are known
    std::string address;
    std::string user;
    std::string private_key;             // in OpenSSH's format
    std::vector<std::string> host_keys;  // each as "TYPE BASE64"
  };

  explicit PinnedLogin(const Target& target);

  // As SshConnector::connect. This object must outlive the connection.
  std::unique_ptr<Connection> connect(const std::atomic<bool>& cancelled) {
    return ssh_.connect({.host = address_}, cancelled);
  }

 private:
  std::string address_;
  Descriptor key_;
  Descriptor known_hosts_;
  Descriptor config_;
  SshConnector ssh_;
};

}  // namespace remote
