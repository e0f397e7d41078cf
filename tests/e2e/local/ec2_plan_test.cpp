#include <nlohmann/json.hpp>

#include "tests/e2e/local/local_test.h"

namespace {

using Ec2Plan = LocalTest;

TEST_F(Ec2Plan, ShowsTheLargestSizeOfEachTypeOnceAndNeedsNoAwsProgram) {
  const auto file = folder().write("e.yaml", R"(
command: train
ec2: {instance_type: g5.xlarge, ami: ami-12}
launcher: tf-ps
roles: {ps: {instance_type: c5.large, replicas: 3}}
parameters: {num_nodes: [1, 4], instance_type: [g5.xlarge, g6.xlarge]})");
  const auto outcome = sweep({"plan", file, "--json"}, {.env = {{"PATH", folder().path()}}});
  ASSERT_EQ(outcome.status, 0) << outcome;
  const auto plan = nlohmann::json::parse(outcome.out);
  std::vector<std::string> asked;
  for (const auto& request : plan["requests"])
    asked.push_back(request["MinCount"].dump() + " " + request["InstanceType"].get<std::string>());
  EXPECT_THAT(asked,
              testing::ElementsAre("4 g5.xlarge", "3 c5.large", "4 g6.xlarge", "3 c5.large"));
  EXPECT_EQ(plan["trials"][0]["processes"][2]["host"], "ps-node3");
}

}  // namespace
