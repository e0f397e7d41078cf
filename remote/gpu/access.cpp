#include "remote/gpu/access.h"

#include <fmt/ranges.h>

#include <cstdlib>

#include "remote/gpu/variables.h"

namespace remote {

std::string to_string(GpuAccess access) {
  static const std::vector names{"none", "--gpus", "CDI", "nvidia runtime", "nvidia-docker"};
  return names.at(static_cast<std::size_t>(access));
}

GpuAccess best_gpu_access(const KeyedLines& probe, const std::string& runtime) {
  if (runtime == "nvidia-docker") return GpuAccess::nvidia_docker;
  const bool knows_gpus_flag = std::strtol(probe.last("engine_version").c_str(), nullptr, 10) >= 19;
  if (probe.has("gpu_hook") && knows_gpus_flag) return GpuAccess::gpus_flag;
  if (probe.has("cdi")) return GpuAccess::cdi;
  if (probe.has("runtime", "nvidia")) return GpuAccess::nvidia_runtime;
  if (probe.has("nvidia_docker") && runtime == "auto") return GpuAccess::nvidia_docker;
  return GpuAccess::none;
}

std::vector<std::string> run_with_gpus(const std::string& engine, GpuAccess access,
                                       const std::vector<std::string>& gpus) {
  const auto list = fmt::to_string(fmt::join(gpus, ","));
  const auto show = std::string(nvidia_devices_variable) + "=";
  if (gpus.empty()) access = GpuAccess::none;
  if (access == GpuAccess::gpus_flag) return {engine, "run", "--gpus", "\"device=" + list + "\""};
  if (access == GpuAccess::nvidia_docker) return {"env", "NV_GPU=" + list, "nvidia-docker", "run"};
  if (access == GpuAccess::nvidia_runtime) {
    return {engine, "run", "--runtime=nvidia", "-e", show + list};
  }
  // CUDA images ask for every GPU, and get them where nvidia is the default runtime.
  std::vector<std::string> words{engine, "run", "-e", show + "void"};
  if (access == GpuAccess::none) return words;
  for (const auto& gpu : gpus) words.insert(words.end(), {"--device", "nvidia.com/gpu=" + gpu});
  return words;
}

std::map<std::string, std::string> gpu_choice_variables(const std::vector<std::string>& gpus) {
  return {{cuda_devices_variable, fmt::to_string(fmt::join(gpus, ","))},
          {cuda_order_variable, "PCI_BUS_ID"}};  // the order in which nvidia-smi counts
}

std::map<std::string, std::string> enroot_gpu_variables(bool has_gpus) {
  if (!has_gpus) return {{nvidia_devices_variable, "void"}};
  // The default capabilities leave out CUDA itself.
  return {{nvidia_devices_variable, "all"},
          {"NVIDIA_DRIVER_CAPABILITIES", "compute,utility,video"}};
}

std::vector<std::string> nccl_options(const KeyedLines& probe) {
  std::vector<std::string> options;
  // NCCL 2.24 to 2.26.4 fail without it as they allocate host memory.
  if (probe.has("capability", "SYS_NICE")) options.emplace_back("--cap-add=SYS_NICE");
  // NVLink between hosts needs an IMEX channel.
  if (probe.has("imex_channel")) options.push_back("--device=" + probe.last("imex_channel"));
  return options;
}

bool is_read_by_gpu_hooks(const std::string& variable) { return variable.starts_with("NVIDIA_"); }

}  // namespace remote
