#include "sweep/backends/sagemaker/job_names.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <cstdint>

namespace sweep {

std::string training_job_name(const std::string& token, const std::string& trial_id) {
  return fmt::format("sweep-{}-{}", token, trial_id);
}

std::vector<remote::TrainingJob> live_training_jobs(const remote::Aws& aws,
                                                    const std::string& run_id, double began,
                                                    const remote::AwsCallOptions& options) {
  const auto prefix = fmt::format("sweep-{}-", run_id);
  const RE2 own(RE2::QuoteMeta(prefix) + R"(\d+-[0-9a-f]+)");
  constexpr std::int64_t clock_error = 86400;
  const auto since = static_cast<std::int64_t>(began) - clock_error;
  auto jobs = remote::list_training_jobs(aws, prefix, since, options);
  std::erase_if(jobs, [&](const remote::TrainingJob& job) {
    return job.has_ended() || !RE2::FullMatch(job.name, own);
  });
  return jobs;
}

}  // namespace sweep
