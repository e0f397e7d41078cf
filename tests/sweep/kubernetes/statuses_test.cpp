// statuses.json holds what Kubernetes 1.34 said of pods and Jobs on the test cluster, without the
// fields that are of no concern here.
#include <gmock/gmock.h>

#include <array>

#include "sweep/backends/kubernetes/obstacles.h"
#include "tests/support/files.h"

namespace {

const sweep::KubeObject& captured(const std::string& name) {
  static const auto all = sweep::KubeObject::parse(
      support::read_file(support::source_folder() / "tests/sweep/kubernetes/statuses.json"));
  return all.at(name);
}

TEST(KubernetesStatuses, APodSaysWhereItRunsOrWhyItHasEnded) {
  const auto running = sweep::read_pod(captured("running"));
  EXPECT_TRUE(running.is_running);
  EXPECT_FALSE(running.ending || running.has_silent_node);
  EXPECT_THAT(running.node + " " + running.address, testing::MatchesRegex(R"(h. 10\.244\..*)"));
  EXPECT_TRUE(sweep::read_pod(captured("on a lost node")).has_silent_node);

  const std::vector<std::array<std::string, 3>> endings{
      {"evicted", "was evicted .EvictionByEvictionAPI", "evicted"},
      {"pre-empted", "was pre-empted .PreemptionByScheduler", "preempted"},
      {"deleted", "was deleted", "allocation_ended"},
      {"out of memory", "ran out of memory .OOMKilled", "host_oom"}};
  for (const auto& [name, text, cause] : endings) {
    const auto pod = sweep::read_pod(captured(name));
    ASSERT_TRUE(pod.ending) << name;
    EXPECT_FALSE(pod.is_running || pod.has_silent_node) << name;
    EXPECT_THAT(pod.ending->text, testing::ContainsRegex("^the pod on h. " + text));
    EXPECT_EQ(pod.ending->cause, cause);
  }
}

TEST(KubernetesStatuses, ABusyClusterIsToldFromOneThatCanNeverTakeThePods) {
  using Kind = sweep::PodObstacle::Kind;
  const auto obstacle = [](const std::string& name, int nodes, bool is_pinned = false) {
    return sweep::obstacle_of_pod(sweep::read_pod(captured(name)), {}, {nodes, nodes, is_pinned});
  };
  EXPECT_EQ(obstacle("too many GPUs", 1).kind, Kind::no_node);
  EXPECT_EQ(obstacle("too many GPUs", 1).text,
            "0/4 nodes are available: 4 Insufficient nvidia.com/gpu");
  EXPECT_EQ(obstacle("no such label", 1).kind, Kind::no_node);
  EXPECT_EQ(obstacle("a pod on each of four nodes", 5).kind, Kind::no_node);
  EXPECT_EQ(obstacle("a pod on each of four nodes", 4).kind, Kind::busy);
  EXPECT_EQ(obstacle("its one node is full and another cordoned", 2).kind, Kind::busy);
  EXPECT_EQ(obstacle("its one node is full and another cordoned", 3).kind, Kind::no_node);
  EXPECT_EQ(obstacle("its one node is cordoned", 1).kind, Kind::busy);
  EXPECT_EQ(obstacle("its one node is cordoned", 1, true).kind, Kind::no_node);
  EXPECT_EQ(obstacle("the registry is away", 1).kind, Kind::image);
  EXPECT_EQ(obstacle("no image's name", 1).kind, Kind::bad_image);
}

TEST(KubernetesStatuses, AQuotaThatIsUsedUpIsToldFromOneThatIsTooSmall) {
  using Kind = sweep::PodObstacle::Kind;
  const auto& events = captured("events of a Job whose pods take the whole quota each");
  EXPECT_EQ(sweep::obstacle_of_job({}, events, {.pods = 1}).kind, Kind::quota);
  EXPECT_EQ(sweep::obstacle_of_job({}, events, {.pods = 2}).kind, Kind::over_quota);
  EXPECT_THAT(sweep::obstacle_of_job({}, events, {}).text, testing::StartsWith("exceeded quota: "));
  EXPECT_EQ(sweep::obstacle_of_job({{"spec", {{"suspend", true}}}}, events, {}).kind,
            Kind::suspended);
  EXPECT_EQ(sweep::obstacle_of_job({}, {}, {}).kind, Kind::none);
}

}  // namespace
