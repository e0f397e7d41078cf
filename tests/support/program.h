#pragma once

#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <functional>
#include <iosfwd>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/files.h"

namespace support {

struct Outcome {
  int status = 0;  // 128 + N after signal N
  std::string out;
  std::string err;
};

// For failure messages: EXPECT_EQ(outcome.status, 0) << outcome.
std::ostream& operator<<(std::ostream& stream, const Outcome& outcome);

struct Options {
  std::map<std::string, std::string> env;  // on top of the test's own
  std::filesystem::path cwd;
};

// A running program with no input, in a process group of its own and with default signal handling.
// It is killed with the object, unless it has ended.
class Background {
 public:
  explicit Background(std::vector<std::string> argv, const Options& options = {});
  ~Background();
  Background(Background&& other) noexcept;
  Background& operator=(Background&& other) noexcept;

  pid_t pid() const { return pid_; }
  void signal(int number) const;
  bool running();
  // What it has printed so far.
  std::string out() const;
  std::string err() const;
  Outcome wait();

 private:
  void reap(int flags);

  std::unique_ptr<TempFolder> streams_;
  pid_t pid_ = -1;
  std::optional<int> status_;
};

Outcome run(std::vector<std::string> argv, const Options& options = {});

// Whether the condition came true within the limit.
bool eventually(const std::function<bool()>& condition,
                std::chrono::milliseconds limit = std::chrono::seconds(60));

// An env entry that puts the stand-in nvidia-smi first in PATH. FAKE_GPUS names the folder that
// configures it: see tests/cluster/stand-ins/nvidia-smi.
std::pair<const std::string, std::string> path_with_fake_gpus();

}  // namespace support
