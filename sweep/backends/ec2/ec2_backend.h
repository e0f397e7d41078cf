#pragma once

#include "sweep/backends/interface/backend.h"

namespace sweep {

// Rents EC2 instances for a run through the `aws` program, and treats them as SSH hosts.
const Backend& ec2_backend();

}  // namespace sweep
