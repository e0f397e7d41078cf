#pragma once

#include <map>
#include <string>
#include <vector>

#include "sweep/backends/aws/aws_settings.h"
#include "sweep/loader/keys/key.h"

namespace sweep {

// The instance type, the inputs, the hyperparameters and the options may hold placeholders.
struct SageMakerSettings : AwsSettings {
  struct Input {
    std::string name;
    std::string s3;
    std::string mode = "File";
    bool is_sharded = false;  // each host gets its own part of the objects
    std::string content_type;
  };

  std::string role;
  std::string instance_type;
  std::string output;  // without a slash at its end
  std::vector<Input> inputs;
  std::map<std::string, std::string> hyperparameters;
  int volume_gb = 30;
  int max_jobs = 4;  // waiting or running at once, with `pack`
};

Key sagemaker_key();
remote::Aws sagemaker_aws(const Experiment& experiment);

}  // namespace sweep
