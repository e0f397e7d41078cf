#pragma once

#include <vector>

#include "sweep/plan/job_plan.h"
#include "sweep/plan/placement.h"

namespace sweep {

// Sets the GPUs of each process in a plan that holds the roles' processes and no others.
void hand_out_gpus(JobPlan& plan, const Experiment& experiment, const results::Trial& trial,
                   const std::vector<Node>& nodes);

// Makes a process's finished environment agree with the GPUs that it was given.
void show_only_its_gpus(remote::ProcessSpec& spec);

}  // namespace sweep
