#include <fmt/format.h>

#include "tests/e2e/cluster/on_cluster.h"

namespace {

// A container's /tmp is its own, so `echo >>/tmp/visits; wc -l </tmp/visits` counts its trials.
constexpr const char* count_visits = "echo >>/tmp/visits; wc -l </tmp/visits";

class Reuse : public OnCluster {
 protected:
  std::vector<std::string> kept(const std::string& yaml) const {
    return experiment(
        "reuse: true\nmounts: [/mnt/t:/mnt/t]\nmetrics: [{name: n, regex: '^(\\d+)$'}]\n" + yaml);
  }

  // The standard output of that process in each trial, in the order of the trials.
  std::vector<std::string> outputs(const std::string& process = "worker-0") const {
    std::vector<std::string> found;
    for (const auto& id : fields("id")) {
      const auto attempts = support::files_named(out() / "trials" / id, process + ".stdout");
      found.push_back(attempts.empty() ? "none" : attempts.back());
    }
    return found;
  }

  static std::string containers(const std::string& host) {
    return on(host, "docker ps -aq --filter label=sweep.run").out;
  }
};

class ReuseOnEngine : public Reuse, public ::testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    Reuse::SetUp();
    if (!IsSkipped() && !HasFatalFailure() && GetParam() == "podman") cluster({"load", "podman"});
  }
};

TEST_P(ReuseOnEngine, TheContainerStaysButNoProcessVariableOrTrialFileDoes) {
  const auto outcome = sweep(kept(fmt::format(R"(
servers: [h1]
cpu: true
runtime: {}
image: sweep-test
parameters: {{x: [a, b, c]}}
env: {{X: "{{{{x}}}}"}}
command: |
  {}
  echo "$X [$LEFT] [$(ls {{{{trial_dir}}}})] [$(grep -ls 'stra[y]' /proc/[0-9]*/comm)]"
  export LEFT=behind; touch {{{{trial_dir}}}}/file
  printf '#!/bin/sh\ntrap "" TERM; touch /tmp/up; while :; do sleep 1 & wait; done' >/tmp/stray
  chmod +x /tmp/stray; rm -f /tmp/up
  (env -i setsid /tmp/stray &)
  until [ -e /tmp/up ]; do sleep 0.01; done
  grep -qs 'stra[y]' /proc/[0-9]*/comm && trap '' TERM && kill 0)",
                                              GetParam(), count_visits)));
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outputs(), ElementsAre("1\na [] [] []\n", "2\nb [] [] []\n", "3\nc [] [] []\n"));
}

TEST_P(ReuseOnEngine, TheImagesUserFolderAndEntrypointHoldForEveryTrial) {
  const auto made = on("h1", fmt::format(R"sh(
printf '#!/bin/sh\necho "$1 $X"; shift; ENTERED=yes exec "$@"' >/mnt/t/enter; chmod 755 /mnt/t/enter
id=$({0} create sweep-test true) && {0} export $id | {0} import -c 'USER 1234' -c 'WORKDIR /etc' \
  -c "ENTRYPOINT [\"/mnt/t/enter\", \"it's  me\"]" -c 'ENV PATH=/bin' - entered && {0} rm $id)sh",
                                         GetParam()));
  ASSERT_EQ(made.status, 0) << made;
  set_login_script("h1", "umask 077");
  const auto outcome = sweep(kept(fmt::format(R"(
servers: [h1]
cpu: true
runtime: {}
image: entered
parameters: {{x: [a, b]}}
env: {{X: "{{{{x}}}}"}}
collect: result
command: {}; echo $ENTERED $(id -u) $PWD >/dev/stdout; echo $X >{{{{trial_dir}}}}/result)",
                                              GetParam(), count_visits)));
  on("h1", GetParam() + " rmi entered");
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outputs(),
              ElementsAre("it's  me a\n1\nyes 1234 /etc\n", "it's  me b\n2\nyes 1234 /etc\n"));
  EXPECT_THAT(logs("result"), ::testing::UnorderedElementsAre("a\n", "b\n"));
}

TEST_P(ReuseOnEngine, AnEntrypointThatIsAServerCanBeLeftOutWithAndWithoutReuse) {
  const auto made = on("h1", fmt::format(R"sh(id=$({0} create sweep-test true) &&
{0} export $id | {0} import -c 'ENTRYPOINT ["false"]' -c 'ENV PATH=/bin' - server && {0} rm $id)sh",
                                         GetParam()));
  ASSERT_EQ(made.status, 0) << made;
  auto arguments = kept("runtime: " + GetParam() + R"(
servers: [h1]
cpu: true
image: server
container_options: [--entrypoint=]
command: echo 1)");
  for (const auto* flag : {"--reuse", "--no-reuse"}) {
    arguments.emplace_back(flag);
    const auto outcome = sweep(arguments);
    arguments.pop_back();
    EXPECT_EQ(outcome.status, 0) << flag << outcome;
  }
  on("h1", GetParam() + " rmi server");
}

TEST_P(ReuseOnEngine, TermReachesTheEntrypointWithAndWithoutReuse) {
  on("h1",
     R"(printf '#!/bin/sh\ntrap "echo term; exit" TERM; "$@" & wait' >/mnt/t/enter; chmod 755 /mnt/t/enter)");
  auto arguments = kept("runtime: " + GetParam() + R"(
servers: [h1]
cpu: true
image: sweep-test
container_options: [--entrypoint, /mnt/t/enter]
roles:
  ps: {kind: service, command: 'touch {{trial_dir}}/up; sleep 1000'}
  worker: {command: 'until [ -e {{trial_dir}}/up ]; do sleep 0.01; done; echo 1'})");
  for (const auto* flag : {"--reuse", "--no-reuse"}) {
    arguments.emplace_back(flag);
    const auto outcome = sweep(arguments);
    arguments.pop_back();
    EXPECT_THAT(outputs("ps-0"), ElementsAre("term\n")) << flag << outcome;
  }
}

INSTANTIATE_TEST_SUITE_P(, ReuseOnEngine, ::testing::Values("docker", "podman"),
                         [](const auto& instance) { return instance.param; });

TEST_F(Reuse, EachRoleHasItsOwnContainerWhichIsReplacedWhenItsGpusChange) {
  const auto outcome = sweep(kept(fmt::format(R"(
servers: [h3]
image: sweep-test
parameters: {{gpus_per_node: [1, 2], x: [a, b]}}
roles:
  first: {{gpus: 0, image: sweep-test-bash, command: 'echo $BASH $NVIDIA_VISIBLE_DEVICES $({0})'}}
  worker: {{command: '{0}; echo $BASH gpus $NVIDIA_VISIBLE_DEVICES'}}
after_trial: docker ps -aq --filter label=sweep.run | wc -l >>/mnt/t/containers
teardown: docker ps -aq --filter label=sweep.run | wc -l >>/mnt/t/containers)",
                                              count_visits)));
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outputs(),
              ElementsAre("1\ngpus 0\n", "2\ngpus 0\n", "1\ngpus 0,1\n", "2\ngpus 0,1\n"));
  EXPECT_EQ(outputs("first-0").back(), "/bin/bash void 4\n");
  EXPECT_EQ(on("h3", "cat /mnt/t/containers").out, "2\n2\n2\n2\n0\n");
}

TEST_F(Reuse, EachWayOfFailingIsNamedAndTheNextTrialIsNoneTheWorse) {
  const auto outcome = sweep(kept(fmt::format(R"(
servers: [h1]
image: sweep-test
container_options: [--memory=32m, --memory-swap=32m]
parameters: {{how: [fails, starves, shares, dies, well]}}
command: |
  {}
  case {{{{how}}}} in
    fails) exit 137;;
    starves) dd if=/dev/zero of=/dev/null bs=100M count=1;;
    shares) touch /dev/shm/left;;
    dies) kill -KILL $PPID; sleep 1000;;
  esac)",
                                              count_visits)));
  EXPECT_THAT(fields("status"), ElementsAre("failed", "failed", "ok", "failed", "ok")) << outcome;
  EXPECT_THAT(fields("cause"), ElementsAre("null", "host_oom", "null", "null", "null"));
  EXPECT_THAT(outputs(), ElementsAre("1\n", "2\n", "1\n", "1\n", "1\n"));
}

TEST_F(Reuse, AServiceThatIgnoresTermGoesWithItsContainer) {
  const auto outcome = sweep(kept(fmt::format(R"(
servers: [h1]
image: sweep-test
parameters: {{on_term: [exit, "", "exit 0"]}}
roles:
  ps:
    kind: service
    command: trap {{{{on_term}}}} TERM; echo visit $({}); touch {{{{trial_dir}}}}/up; while :; do sleep 0.1; done
  worker: {{command: 'until [ -e {{{{trial_dir}}}}/up ]; do sleep 0.01; done; {}'}})",
                                              count_visits, count_visits)));
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outputs("ps-0"), ElementsAre("visit 1\n", "visit 2\n", "visit 1\n"));
  EXPECT_THAT(outputs(), ElementsAre("1\n", "2\n", "3\n"));
}

TEST_F(Reuse, AContainerThatWasRemovedBetweenTrialsCostsNoTrial) {
  const auto outcome = sweep(kept(fmt::format(R"(
servers: [h1]
image: sweep-test
repeats: 2
retries: 0
after_trial: docker rm -f $(docker ps -q --filter label=sweep.run)
command: {})",
                                              count_visits)));
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outputs(), ElementsAre("1\n", "1\n"));
}

TEST_F(Reuse, WhereAContainerCannotBeKeptEachTrialGetsAFreshOne) {
  // The last is not known beforehand: the keeper finds out by trying.
  for (const std::string option : {"--pid=host", "--init=false", "--init=0"}) {
    const auto outcome = sweep(kept(fmt::format(
        "servers: [h1]\nimage: sweep-test\nrepeats: 2\ncontainer_options: [{}]\ncommand: {}",
        option, count_visits)));
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_THAT(outputs(), ElementsAre("1\n", "1\n")) << option;
    EXPECT_EQ(::testing::Value(outcome.err, HasSubstr("every trial gets fresh containers")),
              option != "--init=0")
        << outcome;
  }
  const auto outcome =
      sweep(kept("servers: [h1]\nimage: sweep-test\ncontainer_options: [--nonsense]\ncommand: ls"));
  EXPECT_THAT(outcome.err, HasSubstr("unknown flag: --nonsense"));
}

TEST_F(Reuse, ResumeGoesOnInTheKeptContainerAndTheLeaseRemovesIdleOnesToo) {
  const auto arguments = kept(fmt::format(R"(
servers: [h1, h2]
image: sweep-test
lease: 8s
parameters: {{gate: [go, never], num_nodes: [2, 1]}}
exclude: ["gate == 'never' && num_nodes == 2"]
command: |
  [ {{{{rank}}}} = 0 ] || exit 0
  {}; echo at {{{{gate}}}}; until [ -e /mnt/t/{{{{gate}}}} ]; do sleep 0.1; done)",
                                          count_visits));
  auto first = start_sweep(arguments);
  ASSERT_TRUE(support::eventually_logs(out(), "worker-0.stdout", "at go")) << first.err();
  first.signal(SIGKILL);
  first.wait();
  open_gate();
  auto second = start_sweep({"resume", "out"});
  ASSERT_TRUE(support::eventually_logs(out(), "worker-0.stdout", "3\nat never")) << second.err();
  EXPECT_NE(containers("h2"), "");
  second.signal(SIGKILL);
  EXPECT_TRUE(
      support::eventually([] { return runs_nothing_of_ours("h1") && runs_nothing_of_ours("h2"); }));
  EXPECT_EQ(sweep({"clean", "out", "--force"}).status, 0);
}

TEST_F(Reuse, AnEngineRestartLosesOnlyTheAttemptThatWasRunning) {
  auto driver = start_sweep(kept(fmt::format(R"(
servers: [h1]
image: sweep-test
repeats: 2
command: {}; echo up; until [ -e /mnt/t/go ]; do sleep 0.1; done)",
                                             count_visits)));
  ASSERT_TRUE(support::eventually_logs(out(), "worker-0.stdout", "up")) << driver.err();
  cluster({"restart-docker", "h1"});
  open_gate();
  const auto outcome = driver.wait();
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("the container engine went away"));
  EXPECT_THAT(outputs(), ::testing::UnorderedElementsAre("1\nup\n", "2\nup\n"));
}

}  // namespace
