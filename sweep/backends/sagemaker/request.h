#pragma once

#include <string>
#include <vector>

#include "remote/aws/aws.h"
#include "remote/sagemaker/job_script.h"
#include "sweep/plan/placement.h"

// Turns a trial into its training job. It does no I/O, so `sweep plan` shows what a run sends.
namespace sweep {

struct TrainingRequest {
  remote::AwsJson json = remote::AwsJson::object();  // of CreateTrainingJob
  remote::JobScript script;
  std::string script_url;  // where the script has to be put, if it does not fit into the request
};

// These throw UsageError for what breaks SageMaker's limits, or would show it a secret.
TrainingRequest training_request(const Experiment& experiment, const results::Trial& trial,
                                 const std::string& run_id, const std::string& job_name);
// Fills in the placeholders that are known before a trial has nodes.
std::string filled_for_job(const std::string& text, const results::Trial& trial);

// "2 x ml.p3.2xlarge"
std::string describe_instances(const Experiment& experiment, const results::Trial& trial);
std::vector<Node> training_nodes(std::size_t count, int gpus);
// The folder in S3 that holds the run's upload and long scripts while it lasts. It ends in a slash.
std::string staging_url(const Experiment& experiment, const std::string& run_id);
std::string staged_upload_url(const Experiment& experiment, const std::string& run_id);

}  // namespace sweep
