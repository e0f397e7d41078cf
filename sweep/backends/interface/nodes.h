#pragma once

#include <numeric>
#include <string>
#include <vector>

#include "sweep/experiment/experiment.h"

// Helps a backend to describe the nodes that a site names for it.
namespace sweep {

inline std::vector<Server> servers_named(const std::vector<std::string>& names) {
  std::vector<Server> servers;
  servers.reserve(names.size());
  for (const auto& name : names) servers.push_back({.name = name, .host = name});
  return servers;
}

inline std::vector<int> gpu_numbers(int count, int first = 0) {
  std::vector<int> gpus(count);
  std::iota(gpus.begin(), gpus.end(), first);
  return gpus;
}

}  // namespace sweep
