#pragma once

#include <optional>
#include <string>
#include <vector>

#include "remote/gpu/variables.h"
#include "sweep/cli/errors.h"
#include "sweep/experiment/experiment.h"

// The GPUs that `env` names for a role. Their numbers are the host's, in containers too.
namespace sweep {

using remote::cuda_devices_variable;
using remote::nvidia_devices_variable;

struct NamedGpus {
  std::string variable;
  std::vector<std::string> devices;  // numbers, or the starts of UUIDs; none hides all
};

// A variable names GPUs in a way that cannot be counted. The text has the cause and the remedy, and
// the loader adds the place.
struct UncountableGpus : UsageError {
  UncountableGpus(const Role& whose, const std::string& where, const std::string& problem);
  std::string role;
  std::string variable;
};

// Tells whether the role's processes are to get GPUs.
bool takes_gpus(const Experiment& experiment, const Role& role);
// Tells whether either variable is set for any such role.
bool names_gpus(const Experiment& experiment);
// Tells whether the role's GPUs differ from point to point, or cannot be counted at all.
bool names_gpus_by_point(const Experiment& experiment, const Role& role);
// Tells whether a variable is {{local_rank}}, which leaves each process one GPU.
bool names_one_gpu_each(const Experiment& experiment, const Role& role);

// Returns nothing where the role may have any GPU. Throws UncountableGpus.
std::optional<NamedGpus> named_gpus(const Experiment& experiment, const Role& role,
                                    const results::Trial& trial);

}  // namespace sweep
