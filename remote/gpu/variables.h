#pragma once

#include <string_view>

// The environment variables that choose a process's GPUs, and the names that they take.
namespace remote {

// Lists the GPUs that CUDA lets a process use, among those that it can open.
constexpr const char* cuda_devices_variable = "CUDA_VISIBLE_DEVICES";
// Says how CUDA numbers them.
constexpr const char* cuda_order_variable = "CUDA_DEVICE_ORDER";
// Lists the GPUs that the NVIDIA Container Toolkit puts into a container.
constexpr const char* nvidia_devices_variable = "NVIDIA_VISIBLE_DEVICES";

// Matches the start of an assignment to one of those two lists, and captures its variable.
constexpr const char* gpu_list_assignment = R"(\b((?:CUDA|NVIDIA)_VISIBLE_DEVICES)=["']?)";
// Matches the start of such a list that names GPUs.
constexpr const char* named_gpu_start = R"(\d|GPU-)";

inline bool is_gpu_uuid(std::string_view device) { return device.starts_with("GPU-"); }
inline bool is_part_of_a_gpu(std::string_view device) { return device.starts_with("MIG-"); }

}  // namespace remote
