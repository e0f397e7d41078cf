// The other tests prove nothing unless the cluster's faults and its check for leftovers are real.
#include <gmock/gmock.h>

#include "tests/support/cluster.h"

namespace {

class TestCluster : public support::ClusterTest {
 protected:
  support::Outcome ssh(const std::string& host, const std::string& text) const {
    return start_on_driver({"ssh", host, text}).wait();
  }
};

TEST_F(TestCluster, LeftoversAndAStoppedBystanderAreNoticed) {
  const auto mess = on("h3",
                       "mkdir /tmp/sweep-x && docker create --name stray sweep-test && "
                       "docker kill bystander");
  ASSERT_EQ(mess.status, 0) << mess;
  const auto leftovers = cluster({"leftovers"}).out;
  EXPECT_THAT(leftovers, testing::HasSubstr("h3: /tmp/sweep-x\n"));
  EXPECT_THAT(leftovers, testing::HasSubstr("h3: container stray created\n"));
  EXPECT_THAT(leftovers, testing::HasSubstr("h3: the bystander is not running\n"));
  cluster({"scrub"});
}

TEST_F(TestCluster, ACutHostIsSilentUntilItIsMended) {
  cluster({"cut", "h2"});
  const auto attempt = start_on_driver({"ssh", "-o", "ConnectTimeout=1", "h2", "true"}).wait();
  EXPECT_THAT(attempt.err, testing::ContainsRegex("timed out|No route to host"));
  cluster({"mend", "h2"});
  EXPECT_TRUE(support::eventually([&] { return ssh("h2", "hostname").out == "h2\n"; }));
}

TEST_F(TestCluster, RestartingSshdDropsSessionsAndSparesDetachedProcesses) {
  auto session = start_on_driver({"ssh", "h1", "setsid sleep 600 >/dev/null 2>&1 & echo $!; wait"});
  ASSERT_TRUE(support::eventually([&] { return session.out().ends_with('\n'); }));
  cluster({"restart-sshd", "h1"});
  EXPECT_EQ(session.wait().status, 255);
  EXPECT_EQ(ssh("h1", "kill " + session.out()).status, 0);
}

TEST_F(TestCluster, ARebootEmptiesTmpAndKeepsHomeAndImages) {
  ASSERT_EQ(on("h4", "touch /tmp/gone kept").status, 0);
  cluster({"kill", "h4"});
  EXPECT_THAT(on("h4", "true").err, testing::HasSubstr("h4 is down"));
  cluster({"boot", "h4"});
  const auto after =
      ssh("h4", "test ! -e /tmp/gone && rm kept && docker run --rm sweep-test-bash bash -c :");
  EXPECT_EQ(after.status, 0) << after;
}

TEST_F(TestCluster, AStoppedEngineComesBackWithItsBystander) {
  cluster({"stop-docker", "h1"});
  EXPECT_THAT(on("h1", "docker ps").err, testing::HasSubstr("Cannot connect to the Docker daemon"));
  cluster({"start-docker", "h1"});
  EXPECT_EQ(on("h1", "docker ps --format {{.Names}}").out, "bystander\n");
}

}  // namespace
