#pragma once

#include <optional>
#include <string>

#include "remote/sagemaker/training_jobs.h"
#include "sweep/driver/interfaces/allocator.h"
#include "sweep/driver/interfaces/events.h"

// What to make of SageMaker's refusals, and of jobs that end without their processes' doing.
namespace sweep {

// Whether a refused request would pass once other jobs have ended. `has_others` says that the run
// has had jobs itself, and decides only where the message has no numbers.
bool waits_for_training_quota(const remote::AwsError& error, bool has_others);
std::string describe_training_refusal(const remote::AwsError& error, const std::string& instances);

// For a job that has ended before its containers began. The event lacks its ticket.
AllocationEvent end_before_training(const remote::TrainingJob& job);
// For one that has ended later, while the log shows a main process running. `job` is absent where
// SageMaker does not know it.
AllocationEnd end_during_training(const std::string& name,
                                  const std::optional<remote::TrainingJob>& job);

}  // namespace sweep
