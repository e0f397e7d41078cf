#pragma once

#include "remote/slurm/allocation.h"
#include "sweep/backends/shell/connector.h"

namespace sweep {

// Reaches the experiment's servers, which are the nodes of a running job, through that job.
std::unique_ptr<Connector> job_connector(const Experiment& experiment,
                                         std::shared_ptr<remote::Allocation> allocation);

}  // namespace sweep
