#pragma once

#include <optional>
#include <string>
#include <vector>

#include "remote/process_spec.h"

// The script with which each container of a training job begins.
namespace remote {

// SageMaker stores this folder in the job's output.
inline constexpr const char* training_trial_folder = "/opt/ml/output/data";
inline constexpr const char* training_upload_folder = "/tmp/sweep-work";

struct JobProcess {
  ProcessSpec spec;  // its prelude is not used, since only the container knows its interface
  std::size_t host = 0;
  bool is_main = true;
  bool relays = false;
  int port = 0;
  std::vector<std::size_t> after;  // the processes that have to listen or succeed first
};

struct JobScript {
  std::vector<JobProcess> processes;
  std::size_t hosts = 1;
  std::string upload_archive;  // its path in the container, or empty

  std::string text() const;
};

// "algo-1" for 0.
std::string training_host_name(std::size_t index);

// These give a job's ContainerEntrypoint, for a script that lies in its ContainerArguments or in
// the container's file at `path`.
std::vector<std::string> entrypoint_for_arguments();
std::vector<std::string> entrypoint_for_file(const std::string& path);
// Returns nothing if the script is too long for ContainerArguments.
std::optional<std::vector<std::string>> script_as_arguments(const std::string& script);

}  // namespace remote
