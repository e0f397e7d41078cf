#pragma once

#include <cstdint>

#include "remote/connection.h"
#include "remote/gpu/inventory.h"
#include "remote/runtime/runtime.h"

namespace remote {

// A keeper that watches its lease, and so holds the host for a run.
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
  std::optional<std::string> granted_gpus;  // by a scheduler: numbers or UUIDs, with commas
  int unseen_gpus = 0;      // granted to a pod whose image has no program that lists them
  std::string gpu_problem;  // why none of them can be used, with the remedy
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
  std::string pod_image;  // if set, the host is a container of it
  int pod_gpus = 0;
};

// Asks the host in one script, which changes nothing there.
HostProbe probe_host(Connection& connection, const ProbeRequest& request);
HostProbe parse_probe(const std::string& output, const ProbeRequest& request);

}  // namespace remote
