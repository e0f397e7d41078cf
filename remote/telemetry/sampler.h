#pragma once

#include <set>
#include <string>

namespace remote {

// Returns a command that prints samples of these GPUs, the CPUs and the network until its process
// group gets TERM. It runs on the host itself, outside any container. `classes` is where the
// kernel describes the ports.
std::string sampler_command(const std::set<int>& gpus, const std::string& classes = "/sys/class");

}  // namespace remote
