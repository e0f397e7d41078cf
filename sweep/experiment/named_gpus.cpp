#include "sweep/experiment/named_gpus.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <string_view>

#include "remote/gpu/variables.h"
#include "remote/text.h"
#include "results/parameters.h"
#include "sweep/cli/suggest.h"
#include "sweep/experiment/placeholders.h"

namespace sweep {
namespace {

// The loader has put the value of a `from_env` in its place, unless it is not set.
const std::string* devices_text(const Experiment& experiment, const Role& role,
                                const std::string& variable) {
  for (const auto* env : {&role.env, &experiment.env}) {
    const auto found = env->find(variable);
    if (found == env->end()) continue;
    const EnvValue& value = found->second;
    return value.from_env.empty() && !value.is_null ? &value.text : nullptr;
  }
  return nullptr;
}

bool is_only_placeholder(std::string text, const std::string& name) {
  std::erase(text, ' ');
  return text == "{{" + name + "}}";
}

PlaceholderValues values_of_point(const results::Trial& trial) {
  return [&](std::string_view name) -> std::optional<PlaceholderValue> {
    for (const auto* values : {&trial.parameters, &trial.derived}) {
      if (const auto* value = results::find_parameter(*values, name)) return *value;
    }
    return std::nullopt;
  };
}

// Throws UsageError, without a place.
std::vector<std::string> parse_devices(const std::string& list) {
  static const RE2 number(R"(\d{1,3})");
  static const RE2 uuid("GPU-[-0-9a-fA-F]+");
  static const RE2 no_device(R"(-\d+|(?i:none|void|NoDevFiles))");
  std::vector<std::string> devices;
  for (const auto& item : remote::split(list, ',')) {
    auto device = remote::trimmed(item);
    // CUDA reads up to the first that is none.
    if (device.empty() || RE2::FullMatch(device, no_device)) break;
    if (remote::is_part_of_a_gpu(device)) {
      throw UsageError(
          "names a part of a GPU (MIG), which cannot be counted; pass --cpu, and set the variable "
          "in the command");
    }
    if (RE2::FullMatch(device, number)) {
      device = std::to_string(std::stoi(device));
    } else if (!RE2::FullMatch(device, uuid)) {
      throw UsageError(
          fmt::format("has {}, which is no GPU; list numbers or UUIDs with commas, as in 2,3",
                      in_quotes(device)));
    }
    if (std::ranges::count(devices, device) > 0)
      throw UsageError(fmt::format("names GPU {} twice; keep one", device));
    if (devices.size() == max_gpus_per_node) throw UsageError("names too many GPUs; list fewer");
    devices.push_back(std::move(device));
  }
  return devices;
}

std::optional<NamedGpus> named_by(const std::string& variable, const Experiment& experiment,
                                  const Role& role, const results::Trial& trial) {
  const auto* text = devices_text(experiment, role, variable);
  if (text == nullptr || is_only_placeholder(*text, "gpus") ||
      is_only_placeholder(*text, "local_rank")) {
    return std::nullopt;
  }
  try {
    const auto values = values_of_point(trial);
    const auto list = expand_in_text(*text, values);
    if (remote::trimmed(list) == "all" || expands_to_null(*text, values)) return std::nullopt;
    return NamedGpus{variable, parse_devices(list)};
  } catch (const UnknownPlaceholder& error) {
    throw UncountableGpus(
        role, variable,
        fmt::format("cannot be counted with {{{{{}}}}} in it; use only "
                    "parameters, or remove it and give the role or the host `gpus`",
                    error.name));
  } catch (const UsageError& error) {
    throw UncountableGpus(role, variable, error.what());
  }
}

// In a container, CUDA counts from 0 among the GPUs that the engine shows it.
NamedGpus among_shown(NamedGpus chosen, std::vector<std::string> shown, const Role& role) {
  if (chosen.devices == shown) return chosen;
  std::ranges::stable_sort(shown, {}, [](const std::string& device) {
    return remote::is_gpu_uuid(device) ? 0 : std::stoi(device);
  });
  for (auto& device : chosen.devices) {
    if (remote::is_gpu_uuid(device) || std::stoul(device) >= shown.size()) {
      throw UncountableGpus(
          role, chosen.variable,
          fmt::format("disagrees with {}; keep one of them", nvidia_devices_variable));
    }
    device = shown[std::stoul(device)];
  }
  return chosen;
}

}  // namespace

UncountableGpus::UncountableGpus(const Role& whose, const std::string& where,
                                 const std::string& problem)
    : UsageError(where + " " + problem), role(whose.name), variable(where) {}

bool takes_gpus(const Experiment& experiment, const Role& role) {
  return !experiment.cpu && role.gpus != 0 && !role.is_left_out();
}

bool names_gpus(const Experiment& experiment) {
  return std::ranges::any_of(experiment.roles, [&](const Role& role) {
    return takes_gpus(experiment, role) &&
           (devices_text(experiment, role, cuda_devices_variable) != nullptr ||
            devices_text(experiment, role, nvidia_devices_variable) != nullptr);
  });
}

bool names_gpus_by_point(const Experiment& experiment, const Role& role) {
  try {
    if (takes_gpus(experiment, role)) named_gpus(experiment, role, {});
    return false;
  } catch (const UncountableGpus&) {
    return true;
  }
}

bool names_one_gpu_each(const Experiment& experiment, const Role& role) {
  const auto is_local_rank = [&](const char* variable) {
    const auto* text = devices_text(experiment, role, variable);
    return text != nullptr && is_only_placeholder(*text, "local_rank");
  };
  return is_local_rank(cuda_devices_variable) || is_local_rank(nvidia_devices_variable);
}

std::optional<NamedGpus> named_gpus(const Experiment& experiment, const Role& role,
                                    const results::Trial& trial) {
  auto chosen = named_by(cuda_devices_variable, experiment, role, trial);
  auto shown = named_by(nvidia_devices_variable, experiment, role, trial);
  if (!chosen) return shown;
  if (!shown || (role.image.empty() && experiment.image.empty())) return chosen;
  if (shown->devices.empty()) return shown;
  return among_shown(std::move(*chosen), std::move(shown->devices), role);
}

}  // namespace sweep
