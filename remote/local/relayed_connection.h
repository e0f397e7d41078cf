#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "remote/connection.h"
#include "remote/script.h"

namespace remote {

// A scheduler's client on this machine, such as srun, that starts a script on a host. The script is
// given a marker and a command. It begins standard error with the marker and "started", and ends it
// with the marker and the command's status. A client that ends without them has failed itself.
struct Relay {
  std::vector<std::string> words;  // all but the marker and the command
  std::string noun;                // what the client starts, for messages
  std::function<std::string(const ScriptResult&)> complaint;  // tells of the client's own failure
  // Throws ConnectionError once waiting is of no use. It is told whether a command has yet to
  // start.
  std::function<void(bool)> check;
};

std::unique_ptr<Connection> connect_through(Relay relay);

}  // namespace remote
