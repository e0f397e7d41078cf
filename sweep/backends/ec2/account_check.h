#pragma once

#include <vector>

#include "sweep/backends/interface/backend.h"

// What can be found out before anything is rented. Faults become findings.
namespace sweep {

struct AccountCheck {
  int gpus_per_node = 1;               // where the experiment names none
  std::vector<results::Trial> trials;  // empty after an error
};

// Asks for the GPUs of the instance types, and looks for the rules that the security groups need.
AccountCheck check_ec2_account(const Experiment& experiment, Findings& findings);
// Has EC2 judge each request of the run as a dry run.
void try_ec2_requests(const BackendCall& call, const std::vector<results::Trial>& trials,
                      Findings& findings);

// These say which rule to add to the security groups.
std::string rule_for_login(const std::vector<std::string>& groups);
std::string rule_between_instances(const std::vector<std::string>& groups);

}  // namespace sweep
