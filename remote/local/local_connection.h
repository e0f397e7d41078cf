#pragma once

#include <memory>

#include "remote/connection.h"

namespace remote {

// Runs commands on this machine through `sh -c`, each in a session of its own so that the
// terminal's Ctrl-C reaches the driver alone. They inherit no descriptor, signal mask or ignored
// signal.
std::unique_ptr<Connection> connect_locally();

}  // namespace remote
