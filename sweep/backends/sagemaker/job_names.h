#pragma once

#include <string>
#include <vector>

#include "remote/sagemaker/training_jobs.h"

// A run knows its jobs by their names alone, which are sweep-RUN-REQUEST-TRIAL.
namespace sweep {

// `token` is that of the NodeRequest, so the journal has the name before the job exists.
std::string training_job_name(const std::string& token, const std::string& trial_id);
// Returns the run's jobs that have not ended, and no copy that someone has made of one. `began` is
// the run's first start in Unix seconds, or 0 if that is not known, which takes long in an account
// with many jobs. Throws AwsError.
std::vector<remote::TrainingJob> live_training_jobs(const remote::Aws& aws,
                                                    const std::string& run_id, double began,
                                                    const remote::AwsCallOptions& options = {});

}  // namespace sweep
