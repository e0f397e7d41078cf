#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "remote/connection.h"
#include "remote/scratch_file.h"

namespace remote {

// POSIX shell text for a host. It travels on standard input, so the login shell never parses it.
struct Script {
  std::string text;
  const ScratchFile* input = nullptr;
  const ScratchFile* output = nullptr;  // in place of ScriptResult::out
  std::chrono::seconds silence_limit{120};

  bool streams_a_file() const { return input != nullptr || output != nullptr; }
};

struct ScriptResult {
  int status = 0;
  std::string out;
  std::string err;

  // The last thing it complained of, for a message.
  std::string complaint() const;
};

// A script that has a shell to itself while it runs.
class ScriptRun {
 public:
  ScriptRun(Connection& connection, Script script);

  // Moves what bytes it can without waiting. Throws ConnectionError after too long a silence.
  std::optional<ScriptResult> pump();

 private:
  bool send();
  bool receive();
  bool take_ending();

  Connection& connection_;
  Script script_;
  std::unique_ptr<Channel> channel_;
  std::string marker_;
  std::string unsent_;
  std::uint64_t input_offset_ = 0;
  bool running_ = false;
  bool input_closed_ = false;
  std::optional<int> status_;  // from the closing marker, which comes after `out_size_` bytes
  std::size_t out_size_ = 0;
  ScriptResult result_;
  std::chrono::steady_clock::time_point last_traffic_ = std::chrono::steady_clock::now();
};

ScriptResult run_script(Connection& connection, Script script);

// An embedded script, preceded by assignments of its inputs.
std::string embedded_script(std::string_view path,
                            std::initializer_list<std::pair<const char*, std::string>> inputs = {});
// Without its comments and indentation, for a script that is sent or read often.
std::string compact_script(std::string_view path);

}  // namespace remote
