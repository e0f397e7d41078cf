#pragma once

#include "tests/e2e/cluster/on_cluster.h"

// A test on the cluster's Kubernetes, whose nodes h1 to h4 have four GPUs each. sweep has only the
// manual's Role, in the namespace `bench`. The test fails if it leaves an object there.
class OnKubernetes : public OnCluster {
 protected:
  void SetUp() override {
    OnCluster::SetUp();
    if (!IsSkipped() && !HasFatalFailure()) load_or_skip("kubernetes");
  }

  // What kubectl prints for the administrator.
  static std::string kubectl(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), "kubectl");
    return cluster(arguments).out;
  }

  // A JSONPath, such as ".metadata.name", of the run's pods, with spaces between.
  static std::string of_our_pods(const std::string& path) {
    return kubectl({"get", "pods", "-l", "sweep/run", "-o", "jsonpath={.items[*]" + path + "}"});
  }

  static bool says(support::Background& driver, const std::string& text) {
    return support::eventually([&] { return driver.err().find(text) != std::string::npos; });
  }

  static constexpr const char* in_pods = "kubernetes: true\nimage: sweep-test:1\n";
};
