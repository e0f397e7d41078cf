#pragma once

#include <memory>

#include "sweep/backends/interface/backend.h"

namespace sweep {

// Returns the run's jobs that have not ended. It adds an error if SageMaker or CloudWatch cannot be
// asked, and throws UsageError for a trial whose request cannot be made. For `began`, see
// live_training_jobs().
std::set<std::string> check_training_site(const BackendCall& call, double began,
                                          Findings& findings);

std::unique_ptr<BackendRun> training_run(const BackendCall& call);

}  // namespace sweep
