#include <nlohmann/json.hpp>

#include "tests/e2e/local/local_test.h"

namespace {

// Prints 100 for a trial, or what the shell `cases` say for its hosts, "local0" or "local0,local2".
std::string workload_with(const std::string& cases) {
  return R"(telemetry: false
metrics: [{name: rate, regex: 'rate: ([0-9.]+)', unit: images/s, across: min}]
roles:
  work:
    command: |
      rate=100
      case {{work.hosts}} in )" +
         cases + R"( esac
      echo "rate: $rate")";
}

class Qualify : public LocalTest {
 protected:
  Words qualify(const std::string& yaml, int nodes) const {
    return Words{"qualify"} + experiment(yaml, nodes);
  }

  static std::vector<std::string> suspects_in(const std::string& json) {
    std::vector<std::string> found;
    for (const auto& suspect : nlohmann::json(nlohmann::json::parse(json).at("suspects"))) {
      found.push_back(suspect.at("kind"));
      for (const std::string host : suspect.at("hosts")) found.back() += " " + host;
    }
    return found;
  }
};

TEST_F(Qualify, AHealthyFleetRunsOnePointOnceOnEachHost) {
  const auto outcome = sweep(qualify(workload_with("") + R"( # {{size}} {{batch_size}}
parameters: {num_nodes: [2, 8], size: [1, 2], batch_size: {search: largest, from: 8, to: 64, step: 8}}
repeats: {min: 2, max: 5, within: 1%})",
                                     3) +
                             Words{"--set", "size=7,9"});
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.out, ::testing::EndsWith("\nFound nothing wrong among 3 hosts.\n"));
  const auto trials = support::report_of(out())["trials"];
  ASSERT_EQ(trials.size(), 3);
  EXPECT_EQ(trials[0]["parameters"]["size"], 7);
  EXPECT_EQ(trials[0]["parameters"]["batch_size"], 8);
  EXPECT_EQ(support::read_file(out() / "good-hosts.txt"),
            "local0 address=127.0.0.1\nlocal1 address=127.0.0.1\nlocal2 address=127.0.0.1\n");
}

TEST_F(Qualify, EveryReportShowsTheFindingsAgain) {
  const auto outcome = sweep(
      qualify(
          workload_with("*,*) case {{work.hosts}} in *1*) rate=50;; *0*2*|*2*0*) rate=70;; esac;;"),
          4) +
      Words{"--pairs", "--json", "--name", "<b>&"});
  ASSERT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(suspects_in(outcome.out), ElementsAre("node local1", "link local0 local2"));
  EXPECT_EQ(nlohmann::json::parse(outcome.out)["suspects"][1]["ratio"], 0.7);

  const auto report = [&](const char* format) {
    return sweep({"report", "out", "-f", format}).out;
  };
  EXPECT_EQ(suspects_in(report("json")), suspects_in(outcome.out));
  EXPECT_THAT(report("table"), HasSubstr("slow link local0 - local2\n    together: 0.70"));
  EXPECT_THAT(report("tsv"), HasSubstr("node\tlocal1\tslow\t0.50\t"));
  EXPECT_THAT(report("md"),
              HasSubstr("Found 1 bad node and 1 bad link among 4 hosts and 6 pairs."));
  EXPECT_THAT(report("svg"), HasSubstr("local1 alone: 1.00, 1 run"));
  EXPECT_EQ(report("html"), support::read_file(out() / "report.html"));
  EXPECT_THAT(report("html"), AllOf(HasSubstr("Host × host"), HasSubstr(": 0.70, "),
                                    HasSubstr("&lt;b&gt;&amp;"), Not(HasSubstr("<b>&"))));
  EXPECT_THAT(sweep({"status", "out"}).out, HasSubstr("slow node local1"));
}

TEST_F(Qualify, HostsThatCrashHangOrCannotBeSetUpAreFindings) {
  const auto yaml = workload_with("local0) exit 3;; local1) sleep 600;;") +
                    "\nsetup: test {{host}} != local2\ntimeout: 4s";
  const auto outcome = sweep(qualify(yaml, 6) + Words{"--json"});
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(suspects_in(outcome.out),
              ::testing::UnorderedElementsAre("node local0", "node local1", "node local2"));
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("exit status 3"), HasSubstr("not finished after"),
                                 HasSubstr("the setup failed")));
}

TEST_F(Qualify, AWorkloadThatFailsEverywhereAccusesNobodyButDoesNotPass) {
  const auto outcome = sweep(qualify(workload_with("*) exit 3;;"), 3) + Words{"--json"});
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(suspects_in(outcome.out), ::testing::IsEmpty());
  EXPECT_FALSE(exists(out() / "good-hosts.txt"));
}

TEST_F(Qualify, ARolesOwnServerTakesPartInEveryTrialAndIsNotJudged) {
  const auto outcome = sweep(qualify(workload_with("local3) rate=10;;") + R"(
  store: {kind: service, servers: [local0], command: sleep 600})",
                                     4));
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("slow node local3"), HasSubstr("local0 is not judged"),
                                 HasSubstr("Found 1 bad node among 3 hosts.")));
}

TEST_F(Qualify, AnInterruptedRunResumesAndAFinishedOneGrowsIntoPairs) {
  const auto arguments = qualify(
      workload_with("local1) rate=50; [ {{repeat}} != 1 ] || { echo waiting; until [ -e go ]; do "
                    "sleep 0.1; done; };;") +
          " # {{size}}\nparameters: {size: 1}",
      3);
  auto first = start(arguments);
  ASSERT_TRUE(support::eventually_logs(out(), "work-0.stdout", "waiting")) << first.err();
  first.signal(SIGINT);
  const auto interrupted = first.wait();
  EXPECT_EQ(interrupted.status, 130) << interrupted;
  EXPECT_THAT(interrupted.out, HasSubstr("Could confirm no fault among 3 hosts so far."));
  EXPECT_FALSE(exists(out() / "good-hosts.txt"));

  folder().write("go", "");
  const auto resumed = sweep({"resume", "out"});
  EXPECT_EQ(resumed.status, 1) << resumed;
  EXPECT_THAT(resumed.out, HasSubstr("slow node local1"));
  EXPECT_EQ(support::report_of(out())["trials"].size(), 9);

  EXPECT_THAT(sweep(arguments + Words{"--resume", "--set", "size=2"}).err,
              HasSubstr("cannot resume: the folder's hosts were measured at size=1"));
  const auto grown = sweep(arguments + Words{"--resume", "--pairs"});
  EXPECT_THAT(grown.out, HasSubstr("Found 1 bad node among 3 hosts and 3 pairs.")) << grown;
}

TEST_F(Qualify, AnOrdinarySweepSuggestsItWhereEfficiencyDropsAsHostsJoin) {
  const auto outcome = sweep(experiment(workload_with("*local2*) rate=200;; *,*) rate=196;;") +
                                            "\nparameters: {num_nodes: [1, 2, 4]}",
                                        4));
  EXPECT_EQ(outcome.status, 0) << outcome;
  const auto hint = HasSubstr(
      "Efficiency drops from 98.0% to 50.0% at num_nodes=4, when local2, local3 join; `sweep "
      "qualify");
  EXPECT_THAT(outcome.err, hint);
  EXPECT_THAT(outcome.out, Not(HasSubstr("qualify")));
  EXPECT_THAT(support::read_file(out() / "report.html"), hint);
}

TEST_F(Qualify, RotatedRepeatsMoveOverTheHostsAndSoShowASlowOne) {
  const auto outcome =
      sweep(experiment(workload_with("local2) rate=60;; *local2*) rate=120;; *,*) rate=200;;") +
                           "\nparameters: {num_nodes: [1, 2]}\nrepeats: 3\nplacement: rotate",
                       4));
  EXPECT_EQ(outcome.status, 0) << outcome;
  std::vector<Words> hosts;
  for (const auto& trial : nlohmann::json(support::report_of(out())["trials"])) {
    hosts.push_back(trial["hosts"]);
  }
  EXPECT_THAT(hosts, ElementsAre(Words{"local0"}, Words{"local0", "local1"},  //
                                 Words{"local1"}, Words{"local2", "local3"},  //
                                 Words{"local2"}, Words{"local0", "local1"}));
  EXPECT_THAT(outcome.err, HasSubstr("Repeats on local2 were over 15% slower"));
}

}  // namespace
