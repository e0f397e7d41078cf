#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "remote/ssh/session.h"

namespace remote::ssh {

// The user's ssh-agent. One that is not running holds no keys.
class Agent {
 public:
  Agent(const std::string& socket_path, const std::atomic<bool>& cancelled);

  const std::vector<std::string>& keys() const { return keys_; }
  // Offers just these, in order: the agent's own keys, or certificates for them. Returns libssh's
  // SSH_AUTH_ result. Once per session.
  int log_in(Session& session, const std::vector<std::string>& offers, const Patience& patience);

 private:
  void serve(const Transport& libssh, const std::vector<std::string>& offers,
             const Patience& patience) const;

  Transport link_;
  std::vector<std::string> keys_;
};

}  // namespace remote::ssh
