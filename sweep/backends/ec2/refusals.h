#pragma once

#include "sweep/loader/keys/key.h"

namespace sweep {

// Sets the experiment's instance type once all keys are read, and checks it at every point. Throws
// UsageError, also for `options` that would let an instance or its disks outlive the run, or hide
// it from the run.
void fit_to_ec2(const Yaml& ec2, Loading& loading);

}  // namespace sweep
