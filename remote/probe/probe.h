#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "remote/connection.h"
#include "remote/runtime/runtime.h"

namespace remote {

struct Gpu {
  int index = 0;
  std::string uuid;
  std::string model;
  std::string driver;
  std::string memory_mib;
  std::vector<std::string> users;  // "python (pid 4711, 1200 MiB)"
};

struct LiveKeeper {
  std::string spool;
  std::string owner;
  std::string driver;
};

// What a host has, before any judgement.
struct HostProbe {
  std::vector<std::string> missing_tools;
  std::string boot_id;   // equal on all hosts that share a kernel, as containers do
  std::string identity;  // equal where two names lead to the very same host
  std::string temp_folder;
  std::optional<std::uint64_t> free_bytes;  // absent where the folder cannot be written
  std::map<std::string, std::string> facts;
  std::vector<Gpu> gpus;
  std::optional<std::string> granted_gpus;  // by Slurm, as CUDA_VISIBLE_DEVICES lists them
  std::string gpu_error;
  std::vector<LiveKeeper> keepers;
  std::vector<std::string> spool_names;  // also of dead runs
  Runtime runtime;
  std::string missing_runtime;
  std::string engine_error;
};

struct ProbeRequest {
  std::string runtime;  // as in an experiment
  bool wants_gpus = true;
  bool in_slurm_job = false;
};

HostProbe probe_host(Connection& connection, const ProbeRequest& request);
HostProbe parse_probe(const std::string& output, const ProbeRequest& request);

std::vector<std::string> unreachable_addresses(Connection& connection,
                                               const std::vector<std::string>& addresses, int port);

}  // namespace remote
