#pragma once

#include <gmock/gmock.h>

#include "tests/support/cluster.h"

struct BackendUnderTest {
  std::string name;
  std::string settings;  // select the backend in an experiment, with room for two nodes
  bool has_shell = true;
  bool needs_cluster = false;
  std::string loads;  // what the test cluster has to load for it
  std::string program = "sweep";
  bool uploads_without_shell = false;
};

inline std::ostream& operator<<(std::ostream& stream, const BackendUnderTest& backend) {
  return stream << backend.name;
}

// What every backend has to do alike, seen from the command line. A test fails if the program
// leaves a process or a file on the site.
class BackendContract : public support::ClusterTest,
                        public ::testing::WithParamInterface<BackendUnderTest> {
 protected:
  void SetUp() override;
  void TearDown() override;

  support::Background start(std::vector<std::string> arguments) const;
  support::Outcome finish(std::vector<std::string> arguments) const {
    return start(std::move(arguments)).wait();
  }
  // Writes experiment.yaml for this backend, and returns the arguments that run it into out().
  std::vector<std::string> run_of(const std::string& yaml) const;
  std::filesystem::path out() const { return folder() / "out"; }

  // Shell text that prints "waiting", and then waits for let_go().
  std::string wait_text() const;
  std::vector<pid_t> waiters() const;
  void let_go() const;
  // Starts a trial of two nodes, and returns once both wait.
  support::Background start_waiting_trial() const;
};
