#include "sweep/plan/process.h"

#include <fmt/format.h>

#include "remote/gpu/variables.h"
#include "sweep/cli/errors.h"

namespace sweep {
namespace {

std::string joined_by_colon(const std::string& first, const std::string& second) {
  return first.empty() || second.empty() ? first + second : first + ":" + second;
}

// These confine a process to its GPUs, and let the keeper find it.
bool is_set_by_runtime(const std::string& name) {
  return name == remote::cuda_devices_variable || name == remote::nvidia_devices_variable ||
         name == remote::cuda_order_variable || name.starts_with("SWEEP_");
}

}  // namespace

bool is_unset_in(const remote::ProcessSpec& spec, const std::string& name) {
  const auto found = spec.extensions.find(name);
  return found != spec.extensions.end() && found->second == remote::ProcessSpec::Extension{};
}

PlannedProcess new_process(const std::string& group, const std::string& role, std::size_t rank,
                           Stage stage, std::size_t node) {
  return {.role = role,
          .rank = static_cast<int>(rank),
          .stage = stage,
          .node = node,
          .spec = {.group = group, .name = fmt::format("{}-{}", role, rank)}};
}

void set_variable(remote::ProcessSpec& spec, const std::string& name, const EnvValue& value,
                  const PlaceholderValues& values) {
  if (value.extends()) {
    const auto before = expand_in_text(value.prepend, values);
    const auto after = expand_in_text(value.append, values);
    if (before.empty() && after.empty()) return;
    if (is_unset_in(spec, name)) spec.env[name] = "";  // so that no inherited value is extended
    auto& [prepend, append] = spec.extensions[name];
    prepend = joined_by_colon(before, prepend);
    append = joined_by_colon(append, after);
    return;
  }
  spec.extensions.erase(name);
  spec.env.erase(name);
  spec.secrets.erase(name);
  if (value.is_null || expands_to_null(value.text, values)) {
    if (!is_set_by_runtime(name)) spec.extensions[name] = {};
  } else if (value.from_env.empty()) {
    spec.env[name] = expand_in_text(value.text, values);
  } else {
    spec.secrets[name] = value.from_env;
  }
}

void fill_hook(PlannedProcess& process, const Experiment& experiment, const Node& node,
               const std::string& command, const PlaceholderValues& values) {
  auto& spec = process.spec;
  spec.command = expand_in_command(command, values);
  if (!experiment.upload.empty()) {
    spec.workdir = node.workspace->upload_folder(spec);
  } else if (experiment.image.empty() && experiment.workdir.find("{{") == std::string::npos) {
    spec.workdir_if_present = experiment.workdir;
  }
  for (const auto& [name, value] : experiment.env) {
    try {
      set_variable(spec, name, value, values);
    } catch (const UsageError&) {
      continue;  // it describes a single process, which means nothing to a hook
    }
  }
}

}  // namespace sweep
