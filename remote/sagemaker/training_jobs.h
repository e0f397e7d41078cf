#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "remote/aws/aws.h"

// The calls that ask SageMaker and CloudWatch about training jobs. Each throws AwsError.
namespace remote {

inline constexpr const char* training_log_group = "/aws/sagemaker/TrainingJobs";

struct TrainingJob {
  std::string name;
  std::string status;  // InProgress, Stopping, Completed, Failed or Stopped
  std::string phase;   // its SecondaryStatus, such as Downloading
  // A list has none of the rest.
  std::string message;  // of that phase
  std::string failure;
  bool has_trained = false;  // its containers have been started
  bool ran_out_of_time = false;

  bool is_in_progress() const { return status == "InProgress"; }
  bool has_ended() const { return !is_in_progress() && status != "Stopping"; }
};

struct LogEvent {
  std::string id;
  std::string stream;
  std::int64_t time = 0;  // Unix milliseconds, on AWS's clock
  std::string message;
};

// Returns nothing for a job that is not known, as a new one may not be for a moment.
std::optional<TrainingJob> describe_training_job(const Aws& aws, const std::string& name,
                                                 const AwsCallOptions& options);
// Returns the jobs whose names contain the text. SageMaker pages through all jobs that were created
// after `since`, in Unix seconds, whatever their names.
std::vector<TrainingJob> list_training_jobs(const Aws& aws, const std::string& text,
                                            std::int64_t since, const AwsCallOptions& options = {});
// Returns false for a job that is not known. One that has ended already is fine.
bool stop_training_job(const Aws& aws, const std::string& name, const AwsCallOptions& options = {});

// Passes on the events of all of a job's hosts from the time `since` on, through every page.
void read_training_log(const Aws& aws, const std::string& job, std::int64_t since,
                       const std::function<void(const LogEvent&)>& take, AwsCallOptions options);

}  // namespace remote
