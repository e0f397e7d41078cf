#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "tests/support/files.h"
#include "tests/support/program.h"

namespace support {

// A test on the cluster that SWEEP_CLUSTER names (see tests/cluster/cluster). Without one it is
// skipped, or with CI=true fails. Afterwards every fault is undone, and the test fails unless each
// host has just its running bystander and no /tmp/sweep-*.
class ClusterTest : public ::testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  // Runs a verb of the cluster script, which has to succeed.
  static Outcome cluster(const std::vector<std::string>& arguments);
  // Sets up Apptainer and /mnt/sweep-test.sif on all hosts. False where it is not installed.
  static bool load_apptainer();
  // Runs `cluster load`, and skips the test where that part cannot run. For use in SetUp().
  static void load_or_skip(const std::string& part);
  // Shell text on a host, as the login user or as root. Neither goes over the network.
  static Outcome on(const std::string& host, const std::string& text);
  static Outcome as_root(const std::string& host, const std::string& text);

  // These run on the driver's machine, in folder() unless the options name another.
  Background start_on_driver(const std::vector<std::string>& argv, Options options = {}) const;
  Background start_sweep(std::vector<std::string> arguments, Options options = {}) const;
  Outcome sweep(std::vector<std::string> arguments, Options options = {}) const;

  const TempFolder& folder() const { return folder_; }

 private:
  TempFolder folder_;
  bool cluster_is_up_ = false;
};

}  // namespace support
