#pragma once

#include <string>
#include <vector>

#include "remote/connection.h"
#include "remote/runtime/runtime.h"

namespace remote {

// What runs of one driver user and machine have on a host.
struct Leftovers {
  struct Folder {
    std::string path;
    std::string run_id;
    std::string driver;
    bool has_unfetched_logs = false;
  };
  struct Container {
    Engine engine = Engine::docker;
    std::string run_id;
    std::string name;
  };

  std::vector<Folder> spools;
  std::vector<Container> containers;
};

Leftovers find_leftovers(Connection& connection, const std::string& owner);

}  // namespace remote
