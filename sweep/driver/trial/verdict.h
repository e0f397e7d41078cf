#pragma once

#include "sweep/driver/interfaces/recorder.h"
#include "sweep/driver/trial/job_result.h"

namespace sweep {

// Decides a finished job's status, its numbers and the process to blame, from its arguments alone.
results::AttemptEnd judge(const results::AttemptStart& attempt, const JobResult& job,
                          const LogDigest& logs, double now);
// Does the same for a profiled trial, which is meant to be stopped and has no numbers.
results::AttemptEnd judge_profiled(const results::AttemptStart& attempt, JobResult job,
                                   LogDigest logs, double now);

}  // namespace sweep
