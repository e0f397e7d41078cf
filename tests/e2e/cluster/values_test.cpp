#include "tests/e2e/awkward_values.h"
#include "tests/support/cluster.h"

namespace {

class ValuesOverSsh : public support::ClusterTest {
 protected:
  void expect_byte_for_byte(const std::string& runtime, const std::string& image) const {
    const support::AwkwardValues values;
    const auto outcome = sweep({folder().write("e.yaml", values.experiment()), "-s", "h1", "h2",
                                "--runtime", runtime, "-d", image, "-o", "run"});
    ASSERT_EQ(outcome.status, 0) << outcome;
    values.expect_arrived(folder() / "run");
  }
};

TEST_F(ValuesOverSsh, ReachBareProcessesByteForByte) { expect_byte_for_byte("none", ""); }

TEST_F(ValuesOverSsh, ReachDockerByteForByte) { expect_byte_for_byte("docker", "sweep-test"); }

TEST_F(ValuesOverSsh, ReachPodmanByteForByte) {
  cluster({"load", "podman"});
  expect_byte_for_byte("podman", "sweep-test");
}

TEST_F(ValuesOverSsh, ReachApptainerByteForByte) {
  if (!load_apptainer()) GTEST_SKIP() << "Apptainer is not installed";
  expect_byte_for_byte("apptainer", "/mnt/sweep-test.sif");
}

}  // namespace
