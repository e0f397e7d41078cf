#pragma once

#include <string>

#include "remote/process_spec.h"

namespace remote {

// Where a run keeps its things on one host, and the labels that make them its own.
struct Spool {
  static constexpr std::size_t run_id_length = 8;  // hexadecimal digits

  std::string run_id;
  std::string owner;  // the driver's user@machine
  std::string path;
  bool is_in_pod = false;  // every container there sees it at that path

  // Returns a name for each host, so that hosts which are one machine have spools of their own.
  static std::string name_for(const std::string& run_id, const std::string& node);
  static bool is_name(const std::string& name);
  static std::string run_id_of(const std::string& path);

  std::string name() const;
  // This file holds the upload's fingerprint for as long as the run's setup is in force.
  std::string ready_file() const { return path + "/ready"; }
  std::string group_files(const std::string& group) const;
  std::string container_name(const ProcessSpec& process) const;
  std::string upload_on_host(const ProcessSpec& process) const;
  // These two return the paths that the process sees, in its container if it has one.
  std::string trial_folder(const ProcessSpec& process) const;
  std::string upload_folder(const ProcessSpec& process) const;
};

// Returns this user and machine, as Spool::owner has them.
std::string this_owner();
// Returns a name for this process that no later process shares.
std::string this_driver();
bool driver_is_alive(const std::string& driver);

}  // namespace remote
