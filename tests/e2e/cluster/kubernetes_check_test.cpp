#include <nlohmann/json.hpp>

#include "tests/e2e/cluster/on_kubernetes.h"

namespace {

class CheckOnKubernetes : public OnKubernetes {
 protected:
  support::Outcome check(const std::string& settings, const std::string& more = "") const {
    const auto file =
        experiment("kubernetes: " + settings + "\nimage: sweep-test:1\ncommand: x\n" + more);
    return sweep({"check", file[0]});
  }

  // Rights take a moment to take effect.
  support::Outcome check_until(const std::string& text, const std::string& settings,
                               const std::string& more = "") const {
    support::Outcome outcome;
    EXPECT_TRUE(support::eventually([&] {
      outcome = check(settings, more);
      return (outcome.out + outcome.err).find(text) != std::string::npos;
    })) << text
        << outcome;
    return outcome;
  }
};

TEST_F(CheckOnKubernetes, ItPrintsTheRoleThatIsMissingWhichIsTheManuals) {
  const auto* elsewhere = "{namespace: default}";
  const auto refused = check(elsewhere);
  EXPECT_EQ(refused.status, 2);
  ASSERT_THAT(refused.err, AllOf(HasSubstr("in the namespace default you may not create jobs, "),
                                 HasSubstr("\napiVersion: ")));
  const auto run = sweep({"experiment.yaml", "-o", "out"});
  EXPECT_EQ(run.status, 2);
  EXPECT_THAT(run.err, HasSubstr("kind: Role"));

  kubectl({"apply", "-n", "default", "-f",
           folder().write("role.yaml", refused.err.substr(refused.err.find("apiVersion: ")))});
  kubectl({"create", "-n", "default", "rolebinding", "sweep", "--role=sweep", "--user=tester"});
  EXPECT_EQ(check_until("ready\n", elsewhere).status, 0);
  const auto rights_in = [&](const std::string& space) {
    return start_on_driver({"kubectl", "auth", "can-i", "--list", "-n", space}).wait().out;
  };
  EXPECT_EQ(rights_in("default"), rights_in("bench"));
  kubectl({"delete", "-n", "default", "role,rolebinding", "sweep"});
}

TEST_F(CheckOnKubernetes, ItTellsWhichTrialsTheQuotaAndTheServerWouldRefuse) {
  // The bystander is one pod.
  kubectl({"create", "quota", "team", "--hard=requests.nvidia.com/gpu=8,pods=2"});
  const auto outcome =
      check_until("in use", "true", "gpus_per_node: 4\nparameters: {num_nodes: [1, 2, 3]}");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_EQ(
      outcome.out,
      "1 pod of sweep-test:1 with 4 nvidia.com/gpu: accepted in the namespace bench\n"
      "2 pods of sweep-test:1, each with 4 nvidia.com/gpu: accepted in the namespace bench\n");
  EXPECT_THAT(
      outcome.err,
      AllOf(HasSubstr("error: the quota team allows 8 requests.nvidia.com/gpu, which is too little "
                      "for 3 pods"),
            HasSubstr("warning: the quota team allows 2 pods, of which 1 are in use, so there is "
                      "no room now for 2 pods")));

  const auto invalid = check("{pod: {dnsPolicy: Sometimes}}");
  EXPECT_EQ(invalid.status, 2);
  EXPECT_THAT(invalid.err, AllOf(HasSubstr("Kubernetes refuses 1 pod"), HasSubstr("dnsPolicy")));
  const auto lost = check("{context: other}");
  EXPECT_EQ(lost.status, 2);
  EXPECT_THAT(lost.err, AllOf(HasSubstr("cannot ask Kubernetes"), HasSubstr("other")));
}

TEST_F(CheckOnKubernetes, FurtherRightsLetItTryThePodsAndCountTheNodes) {
  kubectl({"create", "clusterrole", "more", "--verb=create,list", "--resource=pods,nodes"});
  kubectl({"create", "clusterrolebinding", "more", "--clusterrole=more", "--user=tester"});
  const auto large = check_until("room for only 4 of 5 pods", "true", "parameters: {num_nodes: 5}");
  EXPECT_THAT(large.out, HasSubstr("each with 4 nvidia.com/gpu"));
  const auto refused = check("{pod: {priorityClassName: absent}}");
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr("no PriorityClass with name absent"));
  kubectl({"delete", "clusterrole,clusterrolebinding", "more"});
}

}  // namespace
