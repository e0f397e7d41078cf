#include "remote/runtime/pyxis.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "remote/gpu/access.h"
#include "remote/gpu/variables.h"
#include "remote/script.h"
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

// Returns words that call a function of pyxis_inside.sh with the words that follow them.
Words call_in_pyxis(const std::string& function) {
  return {"sh", "-c", compact_script("runtime/pyxis_inside.sh") + function + R"( "$@")", "sweep"};
}

}  // namespace

bool is_pyxis_file(const std::string& image) {
  return image.starts_with('/') || image.starts_with('.');
}

std::string pyxis_script(const ProcessSpec& process, const Words& command) {
  auto env = process.env;
  // Among the job's GPUs, the process's variables then choose.
  env.merge(enroot_gpu_variables(process.gpus && !process.gpus->empty()));

  // srun chooses GPUs anew, and a PATH of the user's might hide it, so the variables are set later.
  auto inside = call_in_pyxis("forget_step");
  inside.emplace_back("env");
  add(inside, assignments(env));
  // A process without a command only fetches its image.
  const bool runs_entry_point =
      !process.command.empty() &&
      std::ranges::none_of(process.container_options, [](const std::string& option) {
        return option == "--container-entrypoint" || option == "--no-container-entrypoint";
      });
  if (runs_entry_point) add(inside, call_in_pyxis("through_entry_point"));
  add(inside, command);

  // These have to win over the image's, or be known to Enroot and its hooks.
  Words kept;
  Words exports{"export"};
  for (const auto& [name, value] : env) {
    if (!is_read_by_gpu_hooks(name) && !name.starts_with("MELLANOX_") &&
        !name.starts_with("ENROOT_") && name != "SWEEP_PROCESS") {
      continue;
    }
    kept.push_back(name);
    exports.push_back(fmt::format("{}={}", name, value));
  }
  for (const auto& secret : process.secrets) kept.push_back(secret.first);
  const std::string env_option = "--container-env=";
  for (const auto& option : process.container_options) {
    if (option.starts_with(env_option)) kept.push_back(option.substr(env_option.size()));
  }
  const auto names = fmt::to_string(fmt::join(kept, ","));

  auto mounts = process.mounts;
  for (auto& mount : mounts) {
    const auto flags = mount.find(':', mount.find(':') + 1);
    if (flags == std::string::npos) continue;
    std::replace(mount.begin() + static_cast<std::ptrdiff_t>(flags), mount.end(), ',', '+');
  }
  Words options{"run_step", names, "--container-image=" + pyxis_image(process.image),
                env_option + names, "--no-container-mount-home"};
  if (runs_entry_point) options.emplace_back("--no-container-entrypoint");  // or it might run twice
  if (!mounts.empty()) {
    options.push_back(fmt::format("--container-mounts={}", fmt::join(mounts, ",")));
  }
  add(options, process.container_options);
  add(options, inside);
  return quote_all(exports) + "\n" + script_call("runtime/pyxis.sh", options);
}

}  // namespace remote
