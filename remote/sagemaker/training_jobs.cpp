#include "remote/sagemaker/training_jobs.h"

#include "remote/text.h"

namespace remote {
namespace {

bool is_unknown_training_job(const AwsError& error) {
  return error.code == "ResourceNotFound" ||
         (error.code == "ValidationException" &&
          mentions_any(error.what(), {"not found", "Could not find"}));
}

TrainingJob training_job_from(const AwsJson& json) {
  TrainingJob job{.name = json.value("TrainingJobName", ""),
                  .status = json.value("TrainingJobStatus", ""),
                  .phase = json.value("SecondaryStatus", ""),
                  .failure = one_line(json.value("FailureReason", ""))};
  const auto pass = [&](const std::string& phase) {
    job.has_trained |= phase == "Training" || phase == "Uploading" || phase == "Completed";
    job.ran_out_of_time |= phase == "MaxRuntimeExceeded";
  };
  pass(job.phase);
  for (const auto& step : json.value("SecondaryStatusTransitions", AwsJson::array())) {
    pass(step.value("Status", ""));
    job.message = one_line(step.value("StatusMessage", ""));
  }
  // The phase Training has also covered the pull of the image.
  if (job.is_in_progress() && job.message.starts_with("Downloading the training image"))
    job.has_trained = false;
  job.has_trained |= job.status == "Completed" || job.failure.starts_with("AlgorithmError");
  return job;
}

}  // namespace

std::optional<TrainingJob> describe_training_job(const Aws& aws, const std::string& name,
                                                 const AwsCallOptions& options) {
  try {
    return training_job_from(
        aws.call("sagemaker", "describe-training-job", {{"TrainingJobName", name}}, options));
  } catch (const AwsError& error) {
    if (is_unknown_training_job(error)) return std::nullopt;
    throw;
  }
}

std::vector<TrainingJob> list_training_jobs(const Aws& aws, const std::string& text,
                                            std::int64_t since, const AwsCallOptions& options) {
  auto in_large_pages = options;
  in_large_pages.words.emplace_back("--page-size=100");
  AwsJson request{{"NameContains", text}};
  if (since > 0) request["CreationTimeAfter"] = since;
  const auto answer = aws.call("sagemaker", "list-training-jobs", request, in_large_pages);
  std::vector<TrainingJob> jobs;
  for (const auto& job : answer.value("TrainingJobSummaries", AwsJson::array()))
    jobs.push_back(training_job_from(job));
  return jobs;
}

bool stop_training_job(const Aws& aws, const std::string& name, const AwsCallOptions& options) {
  try {
    aws.call("sagemaker", "stop-training-job", {{"TrainingJobName", name}}, options);
  } catch (const AwsError& error) {
    if (is_unknown_training_job(error)) return false;
    if (error.code != "ValidationException") throw;
  }
  return true;
}

// One call covers all hosts, and the program goes on past empty pages. The limit bounds its memory.
void read_training_log(const Aws& aws, const std::string& job, std::int64_t since,
                       const std::function<void(const LogEvent&)>& take, AwsCallOptions options) {
  const AwsJson request{{"logGroupName", training_log_group},
                        {"logStreamNamePrefix", job + "/"},
                        {"startTime", since}};
  options.words = {"--max-items=30000"};
  try {
    while (true) {
      const auto answer = aws.call("logs", "filter-log-events", request, options);
      for (const auto& event : answer.value("events", AwsJson::array())) {
        take({event.value("eventId", ""), event.value("logStreamName", ""),
              event.value("timestamp", std::int64_t{0}), event.value("message", "")});
      }
      const auto token = answer.value("NextToken", "");
      if (token.empty()) return;
      options.words = {options.words.front(), "--starting-token=" + token};
    }
  } catch (const AwsError& error) {
    // The group is made by the account's first job.
    if (error.code != "ResourceNotFoundException") throw;
  }
}

}  // namespace remote
