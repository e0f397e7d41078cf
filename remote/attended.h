#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <stop_token>
#include <string>

#include "remote/connection.h"
#include "remote/scratch_file.h"
#include "remote/script.h"

namespace remote {

// A script that may take any time while it gets on, and that the host ends once the driver is gone.
struct AttendedScript {
  std::string text;
  // Returns the next piece of its standard input, which has `input_size` bytes in all.
  std::function<std::string()> input;
  std::uint64_t input_size = 0;
  const ScratchFile* output = nullptr;  // receives what ScriptResult::out otherwise would
  // How long it may go without reading or writing a byte.
  std::chrono::seconds stall_limit{600};
  std::stop_token stop;
};

// The host answers, but the script has made no progress within its stall limit.
class ScriptStuck : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Throws ConnectionError if the host falls silent, and ScriptStuck.
ScriptResult run_attended(Connection& connection, const AttendedScript& script);

void throw_if_stopped(const std::stop_token& stop);

}  // namespace remote
