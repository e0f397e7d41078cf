#pragma once

#include "sweep/preflight/preflight.h"

namespace sweep {

// Judges what the probes found, and gives each node its GPUs. Pure but for the environment.
// Returns the GPUs per node that a trial takes where the experiment names none.
int check_hosts(const Experiment& experiment, std::vector<Member>& members,
                const PreflightOptions& options, Findings& findings);

// Warns the hosts whose fact is not the most common one.
void check_agreement(const std::vector<Member>& members, const std::string& fact,
                     const std::string& what, const std::string& remedy, Findings& findings);

}  // namespace sweep
