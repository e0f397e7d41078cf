#pragma once

#include "remote/keyed_lines.h"

// How a process is given its GPUs, and no others.
namespace remote {

// The ways in which Docker or Podman can put GPUs into a container.
enum class GpuAccess { none, gpus_flag, cdi, nvidia_runtime, nvidia_docker };

std::string to_string(GpuAccess access);
// Returns the best way that the host's probe found. `runtime` is the experiment's.
GpuAccess best_gpu_access(const KeyedLines& probe, const std::string& runtime);

// Returns `ENGINE run` with the options that hand over these GPUs, named by number or UUID.
std::vector<std::string> run_with_gpus(const std::string& engine, GpuAccess access,
                                       const std::vector<std::string>& gpus);
// Returns the variables that keep a process which can open all GPUs to these.
std::map<std::string, std::string> gpu_choice_variables(const std::vector<std::string>& gpus);
// Returns the variables with which Enroot shows a job's GPUs, or none of them.
std::map<std::string, std::string> enroot_gpu_variables(bool has_gpus);
// Returns the options that NCCL needs in a container with GPUs, besides those of its network.
std::vector<std::string> nccl_options(const KeyedLines& probe);
// Whether a variable has to be set before the container is created, since device hooks read it.
bool is_read_by_gpu_hooks(const std::string& variable);

constexpr const char* apptainer_gpu_option = "--nv";
constexpr const char* gpu_runtime_name = "nvidia";
constexpr const char* kubernetes_gpu_resource = "nvidia.com/gpu";

}  // namespace remote
