#pragma once

#include <nlohmann/json.hpp>

#include "tests/e2e/cluster/on_cluster.h"

// Selects the cluster's AWS service, where sweep has only the manual's policy. More of the map may
// follow.
inline constexpr const char* sagemaker_settings = R"(sagemaker:
  endpoint_url: http://10.77.0.1:4566
  role: arn:aws:iam::111122223333:role/bench
  instance_type: ml.c5.xlarge
  output: s3://bucket/out
)";

// The test fails if it leaves a job in progress, or a file in S3 that is no job's output.
class OnSageMaker : public OnCluster {
 protected:
  void SetUp() override {
    OnCluster::SetUp();
    if (!IsSkipped() && !HasFatalFailure()) load_or_skip("aws");
  }

  std::vector<std::string> jobs_of(const std::string& yaml) const {
    return experiment(sagemaker_settings + yaml);
  }

  static std::string aws(const std::string& control, const std::string& json = "{}") {
    return cluster({"aws", control, json}).out;
  }

  // A field, such as TrainingJobStatus, of each job so far.
  static std::vector<std::string> of_jobs(const std::string& field) {
    std::vector<std::string> values;
    for (const auto& job : nlohmann::json::parse(aws("jobs"))) values.push_back(job[field]);
    return values;
  }

  static bool was_called(const std::string& operation) {
    return aws("requests").find('"' + operation + '"') != std::string::npos;
  }

  // Each call of `aws` takes seconds on a busy machine.
  static bool in_time(const std::function<bool()>& condition) {
    return support::eventually(condition, std::chrono::minutes(4));
  }
  static bool says(support::Background& driver, const std::string& text) {
    return in_time(
               [&] { return !driver.running() || driver.err().find(text) != std::string::npos; }) &&
           driver.err().find(text) != std::string::npos;
  }
  bool logs_text(const std::string& name, const std::string& text) const {
    return in_time([&] {
      const auto all = exists(out()) ? logs(name) : std::vector<std::string>();
      return !all.empty() && all.back().find(text) != std::string::npos;
    });
  }

  // Lets the commands see the hosts' /mnt/t, for `gate` and open_gate().
  static void mount_gate(nlohmann::json quirks = nlohmann::json::object()) {
    quirks["docker"] = {"--volume=/mnt/t:/mnt/t"};
    aws("sagemaker", quirks.dump());
  }
  static constexpr const char* gate = "until [ -e /mnt/t/go ]; do sleep 0.2; done";
};
