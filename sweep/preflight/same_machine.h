#pragma once

#include <vector>

#include "sweep/preflight/cluster.h"

namespace sweep {

// Finds servers that are one machine: an error where they would use the same GPU, and a warning
// where they use none. `used` has each member's GPUs.
void check_same_machine(const Experiment& experiment, const std::vector<Member>& members,
                        const std::vector<std::vector<int>>& used, Findings& findings);

}  // namespace sweep
