#pragma once

#include <string>

#include "sweep/backends/interface/findings.h"
#include "sweep/backends/kubernetes/overlay.h"

namespace sweep {

// Holds a trial's Job against the list of the namespace's ResourceQuotas. It is an error if the Job
// could never fit, and a warning if it does not fit now. `pods` is what the findings call it.
void check_quotas(const KubeObject& quotas, const KubeObject& job, const std::string& pods,
                  Findings& findings);

}  // namespace sweep
