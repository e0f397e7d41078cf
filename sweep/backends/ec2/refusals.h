#pragma once

#include "sweep/loader/keys/key.h"

// What the loader refuses of an experiment on EC2. Both throw UsageError, with the place.
namespace sweep {

// Refuses what would let an instance or its disks outlive the run, or hide it from the run.
void refuse_unsafe_ec2_options(const Yaml& options);
// Once all keys are read: sets the experiment's instance type, and checks it at every point.
void settle_instance_types(const Yaml& ec2, Loading& loading);

}  // namespace sweep
