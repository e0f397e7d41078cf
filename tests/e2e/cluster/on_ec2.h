#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>

#include "tests/e2e/cluster/on_cluster.h"

// A test against the cluster's AWS service, whose instances are the hosts h1 to h4. sweep has only
// the manual's IAM policy. The test fails if it leaves an instance, or sends an invalid request.
class OnEc2 : public OnCluster {
 protected:
  void SetUp() override {
    OnCluster::SetUp();
    if (!IsSkipped() && !HasFatalFailure()) load_or_skip("aws");
  }

  // `more` is further keys of the map, each with a comma before it.
  static std::string rented(const std::string& more = "", const std::string& type = "c5.large") {
    return fmt::format(
        "ec2: {{instance_type: '{}', ami: ami-12345678, user: tester, region: us-east-1, "
        "endpoint_url: 'http://10.77.0.1:4566'{}}}\n",
        type, more);
  }
  // One trial on one instance, with further top-level keys.
  std::vector<std::string> one_trial(const std::string& settings) const {
    return experiment(settings + "cpu: true\ncommand: |\n  " + support::print_result);
  }
  // The same, but the trial prints "waiting", and its result once the gate is open.
  std::vector<std::string> gated_trial(const std::string& settings) const {
    return experiment(fmt::format(
        "{}cpu: true\ncommand: |\n  echo waiting; until [ -e /mnt/t/go ]; do sleep 0.1; done; {}",
        settings, support::print_result));
  }

  static std::string aws(const std::string& control, const std::string& json = "{}") {
    return cluster({"aws", control, json}).out;
  }
  static nlohmann::json instances() { return nlohmann::json::parse(aws("instances")); }
  static bool all_instances_end() {
    return support::eventually([] {
      const auto all = instances();
      return std::all_of(all.begin(), all.end(),
                         [](const auto& each) { return each["state"] == "terminated"; });
    });
  }
  // The parameters of each request for that operation.
  static std::vector<nlohmann::json> requests(const std::string& operation) {
    std::vector<nlohmann::json> found;
    std::istringstream lines(aws("requests"));
    for (std::string line; std::getline(lines, line);) {
      const auto entry = nlohmann::json::parse(line);
      if (entry["operation"] == operation) found.push_back(entry["params"]);
    }
    return found;
  }
  static bool is_asked(const std::string& operation) {
    return support::eventually([&] { return !requests(operation).empty(); });
  }
  static void kill_driver(support::Background& driver) {
    driver.signal(SIGKILL);
    driver.wait();
  }
};
