#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "remote/probe/probe.h"
#include "remote/ssh/connector.h"
#include "sweep/plan/placement.h"
#include "sweep/preflight/findings.h"

namespace sweep {

// One server, and what is known of it so far.
struct Member {
  Server server;
  std::unique_ptr<remote::Connection> connection;  // null where it cannot be reached
  remote::HostProbe probe;
  Node node;
  std::vector<std::string> images;  // those that its processes use
};

// An experiment's servers, for work that is done on all of them at once before or without a run.
class Cluster {
 public:
  Cluster(const Experiment& experiment, bool accept_new_host_keys);

  void connect(Findings& findings);
  void disconnect_broken(const Findings& findings);
  // On each connected member, in parallel. An exception is an error of that host.
  void for_each(Findings& findings, const std::function<void(Member&)>& work);

  std::unique_ptr<remote::Connection> open(const Server& server,
                                           const std::atomic<bool>& cancelled);
  // Its `address`, or else the host name that the SSH config gives it. Connects to nothing.
  std::string address_name(const Server& server);

  std::vector<Member>& members() { return members_; }

 private:
  remote::SshConnector connector_;
  std::vector<Member> members_;
};

}  // namespace sweep
