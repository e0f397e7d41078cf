#include "remote/slurm/pyxis.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "remote/shell.h"

namespace remote {
namespace {

// Pyxis writes REGISTRY#IMAGE. As for Docker, a first part with a dot or a port is a registry.
std::string pyxis_image(std::string image) {
  const auto slash = image.find('/');
  if (is_pyxis_file(image) || slash == std::string::npos || image.find('#') != std::string::npos ||
      image.find("://") != std::string::npos) {
    return image;
  }
  if (image.find_first_of(".:") < slash || image.starts_with("localhost/")) image[slash] = '#';
  return image;
}

}  // namespace

bool is_pyxis_file(const std::string& image) {
  return image.starts_with('/') || image.starts_with('.');
}

std::string pyxis_script(const PyxisContainer& container, const std::vector<std::string>& command) {
  auto env = container.env;
  // Enroot shows the job's GPUs, among which CUDA_VISIBLE_DEVICES then chooses.
  env.emplace("NVIDIA_VISIBLE_DEVICES", container.has_gpus ? "all" : "void");
  // srun sets CUDA_VISIBLE_DEVICES anew, and a PATH of the user's might hide it, so the variables
  // are set once it has started the container.
  std::vector<std::string> inside{"env"};
  // They would tell mpirun and the frameworks of a job with a single task.
  for (const auto* name : {"JOBID", "NODELIST", "JOB_NODELIST", "STEP_NODELIST", "TASKS_PER_NODE",
                           "NTASKS", "NPROCS", "PROCID", "LOCALID", "NODEID"}) {
    inside.insert(inside.end(), {"-u", fmt::format("SLURM_{}", name)});
  }
  for (const auto& [name, value] : env) inside.push_back(fmt::format("{}={}", name, value));
  inside.insert(inside.end(), command.begin(), command.end());

  // These have to win over the image's, or be known to Enroot's hooks.
  std::vector<std::string> kept;
  std::vector<std::string> before{"exec", "env"};
  for (const auto& [name, value] : env) {
    if (!name.starts_with("NVIDIA_") && name != "SWEEP_PROCESS") continue;
    kept.push_back(name);
    before.push_back(fmt::format("{}={}", name, value));
  }
  for (const auto& secret : container.secrets) kept.push_back(secret.first);

  auto mounts = container.mounts;
  for (auto& mount : mounts) {
    const auto flags = mount.find(':', mount.find(':') + 1);
    if (flags == std::string::npos) continue;
    std::replace(mount.begin() + static_cast<std::ptrdiff_t>(flags), mount.end(), ',', '+');
  }
  std::vector<std::string> options{"--container-image=" + pyxis_image(container.image),
                                   fmt::format("--container-env={}", fmt::join(kept, ",")),
                                   "--no-container-mount-home"};
  if (!mounts.empty()) {
    options.push_back(fmt::format("--container-mounts={}", fmt::join(mounts, ",")));
  }
  options.insert(options.end(), container.options.begin(), container.options.end());
  return fmt::format(
      R"({} srun --jobid="$SLURM_JOB_ID" --nodelist="$SLURMD_NODENAME" --nodes=1 --ntasks=1 )"
      "${{SLURM_GPUS_ON_NODE:+--gpus-per-node=$SLURM_GPUS_ON_NODE}} "
      "--overlap --cpu-bind=none --mpi=none --export=ALL --quiet {} {}",
      quote_all(before), quote_all(options), quote_all(inside));
}

}  // namespace remote
