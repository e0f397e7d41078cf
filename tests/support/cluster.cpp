#include "tests/support/cluster.h"

#include <cstdlib>
#include <string_view>
#include <utility>

namespace support {
namespace {

constexpr int not_installed = 77;

std::vector<std::string> cluster_command(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), source_folder() / "tests/cluster/cluster");
  return arguments;
}

}  // namespace

void ClusterTest::SetUp() {
  const auto hosts = run(cluster_command({"hosts"}));
  cluster_is_up_ = hosts.status == 0;
  if (cluster_is_up_) return;
  const char* ci = std::getenv("CI");
  if (ci != nullptr && std::string_view(ci) == "true") FAIL() << hosts.err;
  GTEST_SKIP() << hosts.err;
}

void ClusterTest::TearDown() {
  if (!cluster_is_up_) return;
  const auto leftovers = cluster({"leftovers"}).out;
  if (leftovers.empty()) return;
  ADD_FAILURE() << "left on the hosts:\n" << leftovers;
  cluster({"scrub"});
}

Outcome ClusterTest::cluster(const std::vector<std::string>& arguments) {
  auto outcome = run(cluster_command(arguments));
  EXPECT_EQ(outcome.status, 0) << "cluster " << ::testing::PrintToString(arguments) << outcome;
  return outcome;
}

bool ClusterTest::load_apptainer() {
  const auto outcome = run(cluster_command({"load", "apptainer"}));
  EXPECT_TRUE(outcome.status == 0 || outcome.status == not_installed) << outcome;
  return outcome.status == 0;
}

void ClusterTest::load_or_skip(const std::string& part) {
  const auto outcome = run(cluster_command({"load", part}));
  if (outcome.status == not_installed) GTEST_SKIP() << outcome.err;
  ASSERT_EQ(outcome.status, 0) << outcome;
}

Outcome ClusterTest::on(const std::string& host, const std::string& text) {
  return run(cluster_command({"login", host, "sh", "-c", text}));
}

Outcome ClusterTest::as_root(const std::string& host, const std::string& text) {
  return run(cluster_command({"on", host, "sh", "-c", text}));
}

Background ClusterTest::start_on_driver(const std::vector<std::string>& argv,
                                        Options options) const {
  if (options.cwd.empty()) options.cwd = folder_.path();
  auto command = cluster_command({"exec"});
  command.insert(command.end(), argv.begin(), argv.end());
  return Background(std::move(command), options);
}

Background ClusterTest::start_sweep(std::vector<std::string> arguments, Options options) const {
  arguments.insert(arguments.begin(), sweep_program());
  return start_on_driver(arguments, std::move(options));
}

Outcome ClusterTest::sweep(std::vector<std::string> arguments, Options options) const {
  return start_sweep(std::move(arguments), std::move(options)).wait();
}

}  // namespace support
