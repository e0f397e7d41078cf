#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace remote {

// One process to run on one host. It is plain data, so that `plan` prints what `run` executes.
struct ProcessSpec {
  // How long what a hook left running in the background may live on.
  enum class Leftovers { ended_with_process, ended_with_group, ended_with_run };
  // What goes before and after a variable's value. With neither, the variable is unset.
  struct Extension {
    std::string prepend;
    std::string append;

    bool operator==(const Extension&) const = default;
  };

  std::string group;  // its processes share a folder and are released together
  std::string name;   // unique in the group
  std::string command;
  // POSIX shell text that runs just before the command, where it sees the variables and files of
  // the image or host. What it exports reaches the command.
  std::string prelude;
  std::map<std::string, std::string> env;
  std::map<std::string, std::string> secrets;   // variable -> the driver's variable with its value
  std::map<std::string, Extension> extensions;  // of `env`, the image's or the host's variables
  std::string image;                            // empty: a bare process
  std::string workdir;
  std::string workdir_if_present;
  bool sees_upload = false;  // it may change the upload, which is put back after its trial
  std::string lane;  // names its copy of the upload, where trials share its host; see lanes.sh
  std::vector<std::string> mounts;
  std::vector<std::string> container_options;
  std::vector<std::string> collect;
  // The patterns from this index on fetch no file of more than so many bytes, unless that is 0.
  std::size_t limited_from = 0;
  std::size_t collect_limit = 0;
  std::optional<std::vector<int>> gpus;  // absent: whatever the host shows
  bool shares_memory = false;  // with the other containers of its trial that have GPUs on this host
  Leftovers leftovers = Leftovers::ended_with_process;
  // With `reuse`, the processes that have this slot on a host share a container, one after another.
  std::string slot;
  bool follows_last_trial = false;  // kept containers are removed first
  // The command is the telemetry script, which needs fewer precautions: it only appends to its
  // streams, and a second TERM does it no harm. Its output is fetched in large pieces.
  bool is_sampler = false;
  bool outlives_trial = false;  // so its group is no trial's, and has no turn with the upload
  bool is_traced = false;       // a profiler in its container has to read its memory

  // Such a container can open all GPUs of its host, whichever it was given.
  bool is_privileged() const {
    return std::ranges::any_of(container_options, [](const std::string& option) {
      return option == "--privileged" || option == "--privileged=true";
    });
  }
  std::string key() const { return group + "/" + name; }
  bool operator==(const ProcessSpec&) const = default;
};

}  // namespace remote
