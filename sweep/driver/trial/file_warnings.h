#pragma once

#include <string>
#include <vector>

#include "remote/host.h"
#include "sweep/plan/job_plan.h"

namespace sweep {

// What the user should know of a trial's files, from the notes of its hosts. They name no host and
// no trial, so that reports can fold them.
std::vector<std::string> file_warnings(const std::vector<std::string>& patterns,
                                       const JobPlan& plan,
                                       const std::vector<remote::FileNotes>& notes);

}  // namespace sweep
