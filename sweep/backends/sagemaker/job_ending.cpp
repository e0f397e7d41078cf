#include "sweep/backends/sagemaker/job_ending.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "remote/text.h"
#include "results/cause_names.h"

namespace sweep {
namespace {

std::string without_full_stop(std::string text) {
  if (text.ends_with('.')) text.pop_back();
  return text;
}

}  // namespace

bool waits_for_training_quota(const remote::AwsError& error, bool has_others) {
  if (error.code != "ResourceLimitExceeded") return false;
  static const RE2 numbers(R"(is (\d+) Instances.*request delta of (\d+))");
  int limit = 0;
  int wanted = 0;
  return RE2::PartialMatch(error.what(), numbers, &limit, &wanted) ? wanted <= limit : has_others;
}

std::string describe_training_refusal(const remote::AwsError& error, const std::string& instances) {
  if (error.code != "ResourceLimitExceeded")
    return fmt::format("SageMaker did not take the job: {}", error.what());
  return fmt::format(
      "the account's quota does not allow a training job of {}; raise it in Service Quotas, or "
      "choose fewer nodes or another type ({})",
      instances, error.what());
}

AllocationEvent end_before_training(const remote::TrainingJob& job) {
  using Kind = AllocationEvent::Kind;
  const auto reason = without_full_stop(job.failure.empty() ? job.phase : job.failure);
  if (job.failure.starts_with("CapacityError") || job.phase == "MaxWaitTimeExceeded") {
    return {.kind = Kind::ended,
            .text = fmt::format("AWS had no capacity for job {} ({}); try again later, or choose "
                                "another instance type or region",
                                job.name, reason),
            .cause = results::causes::no_capacity};
  }
  if (job.failure.starts_with("ClientError")) {
    return {.kind = Kind::rejected,
            .text = fmt::format("job {} could not start ({}); check the image, `inputs` and "
                                "`output`, and that the job's role may use them",
                                job.name, reason)};
  }
  return {.kind = Kind::ended,
          .text = fmt::format("job {} ended before it began to train ({})", job.name, reason)};
}

AllocationEnd end_during_training(const std::string& name,
                                  const std::optional<remote::TrainingJob>& job) {
  AllocationEnd end{.cause = results::causes::allocation_ended};
  if (!job) {
    end.text = fmt::format("SageMaker does not know job {}", name);
    end.remedy = "check `region` and `profile`";
  } else if (job->ran_out_of_time) {
    end = {results::Status::timeout, results::causes::time_limit,
           fmt::format("job {} reached its time limit", name),
           "raise --timeout, which SageMaker also counts the download of the inputs against"};
  } else if (job->status == "Completed") {
    end.text = fmt::format("job {} completed, but CloudWatch lacks a part of its log", name);
    end.remedy = "see that the job's role may write to CloudWatch Logs";
  } else if (job->status == "Failed") {
    end.text = fmt::format("job {} failed: {}", name, without_full_stop(job->failure));
    if (job->failure.starts_with("InternalServerError")) return end;
    end.status = results::Status::failed;
    if (remote::mentions_any(job->failure, {"more memory"})) {
      end.cause = results::causes::host_oom;
    } else if (remote::mentions_any(job->failure, {"disk", "volume"})) {
      end.remedy = "raise `volume_gb`";
    }
  } else if (job->is_in_progress()) {
    end.text = fmt::format("job {} lost its instances, as a spot job may", name);
  } else {
    end.text = fmt::format("job {} was stopped from outside this run", name);
  }
  return end;
}

}  // namespace sweep
