#pragma once

#include <atomic>
#include <future>
#include <list>
#include <mutex>
#include <thread>

#include "remote/ssh/session.h"

namespace remote::ssh {

// One connection to a jump host, shared by all hosts behind it. A libssh session cannot be shared
// between threads, so a thread of its own relays each tunnel to a local socket.
class JumpHost {
 public:
  explicit JumpHost(std::unique_ptr<Session> session);
  ~JumpHost();
  JumpHost(const JumpHost&) = delete;
  JumpHost& operator=(const JumpHost&) = delete;

  // False once the connection has broken or gone silent; its tunnels are then closed.
  bool is_alive() const { return alive_; }
  // For any thread. Throws HungUp if this connection is no longer alive.
  Transport open_tunnel(const std::string& host, int port, const Patience& patience);

 private:
  struct Tunnel;

  void run();
  void relay_until_stopped(std::list<Tunnel>& tunnels);
  void wake() const;

  std::unique_ptr<Session> session_;
  Descriptor wake_;
  std::atomic<bool> alive_ = true;
  std::atomic<bool> stopping_ = false;
  std::mutex mutex_;
  std::list<Tunnel> requested_;
  std::thread thread_;
};

}  // namespace remote::ssh
