#pragma once

#include <gmock/gmock.h>

#include <csignal>

#include "tests/support/cluster.h"
#include "tests/support/runs.h"

// Adds a folder on each host, /mnt/t, through which a test and its containers talk.
class OnCluster : public support::ClusterTest {
 protected:
  void SetUp() override {
    ClusterTest::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    for (const auto* host : all_hosts) as_root(host, "rm -rf /mnt/t; mkdir -m 777 /mnt/t");
  }

  void TearDown() override {
    for (const auto& host : hosts_with_login_script_) on(host, "rm -f ~/.bashrc");
    ClusterTest::TearDown();
  }

  // Has each login to the host run this first, until the test ends.
  void set_login_script(const std::string& host, const std::string& text) {
    hosts_with_login_script_.push_back(host);
    on(host, "cat >~/.bashrc <<'END'\n" + text + "\nEND");
  }

  void leave_only_busybox(const std::string& host) {
    on(host, "mkdir /mnt/t/bin; busybox --install -s /mnt/t/bin");
    set_login_script(host, "PATH=/mnt/t/bin");
  }

  // The arguments that run this experiment into out().
  std::vector<std::string> experiment(const std::string& yaml) const {
    return {folder().write("experiment.yaml", yaml + "\n"), "-o", "out"};
  }

  static void open_gate() {
    for (const auto* host : all_hosts) on(host, "touch /mnt/t/go");
  }

  static bool runs_nothing_of_ours(const std::string& host) {
    return on(host, "docker ps -aq --filter label=sweep.run; pgrep -f 'keeper[.]sh|mnt/t/g[o]'")
        .out.empty();
  }

  std::filesystem::path out() const { return folder() / "out"; }
  std::vector<std::string> logs(const std::string& name) const {
    return support::files_named(out(), name);
  }
  std::vector<std::string> fields(const std::string& name) const {
    return support::trial_fields(out(), name);
  }

  static constexpr std::array all_hosts{"h1", "h2", "h3", "h4"};

 private:
  std::vector<std::string> hosts_with_login_script_;
};

using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
