// Seeing and steering a run: `plan`, `status`, `skip`, `logs`, equal failures and closed pipes.
#include <nlohmann/json.hpp>

#include "tests/e2e/local/local_test.h"

namespace {

std::size_t times_in(const std::string& text, const std::string& part) {
  std::size_t count = 0;
  for (auto at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

class Control : public LocalTest {
 protected:
  // Each trial prints a step. Those with x=slow... then wait until the file "go" exists.
  support::Background start_slow_trial(const std::string& values, const Words& flags = {},
                                       int nodes = 1) const {
    auto driver = start(experiment("launcher: each\nparameters: {num_nodes: 1, x: " + values + R"(}
after_trial: echo tidied
command: |
  echo "10 images/sec: 42.5 at {{x}}"
  case {{x}} in slow*) until [ -e go ]; do sleep 0.1; done; esac
  echo 'total images/sec: 42.5')",
                                   nodes) +
                        flags);
    EXPECT_TRUE(support::eventually_logs(out(), "worker-0.stdout", "at slow"));
    return driver;
  }

  void expect_refusal(const Words& arguments, const std::string& text) const {
    const auto outcome = sweep(arguments);
    EXPECT_EQ(outcome.status, 2) << outcome;
    EXPECT_THAT(outcome.err, HasSubstr(text));
  }

  nlohmann::json status_json() const {
    return nlohmann::json::parse(sweep({"status", "out", "--json"}).out);
  }

  // Runs it with these descriptors going into a pipe whose reader has already left.
  support::Outcome with_closed_pipe(const Words& arguments,
                                    const std::string& redirect = ">&4") const {
    return start(arguments, {},
                 {"sh", "-c",
                  "mkfifo pipe; exec 3<>pipe 4>pipe 3<&-; rm pipe; exec \"$@\" " + redirect, "sh"})
        .wait();
  }
};

TEST_F(Control, ThePlanOpensWithItsCountsAndShowsMountsAndHooks) {
  const auto plan = Words{"plan"} + experiment(R"(launcher: each
image: trainer:1
mounts: ["/data/{{x}}:/data"]
setup: echo set up {{host}}
before_trial: echo before it
teardown: echo tear down
parameters: {num_nodes: [1, 2], x: [1, 2, 3], y: [4, 5, 6]}
zip: [[x, y]]
exclude: [x == 3]
repeats: 3
command: train {{x}} {{y}})",
                                               2);
  EXPECT_THAT(
      sweep(plan + Words{"--duration", "30m"}).out,
      AllOf(testing::StartsWith("12 trials: 4 points, 3 repeats each; 2 points excluded; about "
                                "9 node-hours by `duration`\n"),
            HasSubstr("mounts: /data/2:/data\n"), HasSubstr("echo set up local"),
            HasSubstr("echo before it"), HasSubstr("echo tear down")));
  EXPECT_THAT(sweep(plan + Words{"--timeout", "2h"}).out, HasSubstr("at most 36 node-hours"));
  const auto json = nlohmann::json::parse(sweep(plan + Words{"--json"}).out);
  EXPECT_EQ(json.at("counts").at("trials"), json.at("trials").size());
  EXPECT_EQ(json.at("counts").at("excluded_points"), 2);
  EXPECT_EQ(json.at("counts").at("node_hours"), nullptr);
  EXPECT_EQ(json.at("hooks").at("teardown"), "echo tear down");
}

TEST_F(Control, StatusGivesTheLatestRateAndEstimatesTheTimeLeft) {
  auto driver = start_slow_trial("[slow, b, c]", {"--duration", "1h"});
  EXPECT_THAT(sweep({"status", "out"}).out,
              AllOf(testing::ContainsRegex("time left: about [23]h[0-9]+m \\(an estimate\\)"),
                    HasSubstr("latest step_throughput 42.50 images/s in worker 0")));
  const auto live = status_json();
  EXPECT_EQ(live.at("state"), "running");
  EXPECT_NEAR(live.at("estimated_seconds_left"), 3 * 3600 - 100, 100);
  EXPECT_EQ(live.at("running").at(0).at("latest_rate").at("value"), 42.5);
  folder().write("go", "");
  EXPECT_EQ(driver.wait().status, 0);
  EXPECT_EQ(status_json().at("estimated_seconds_left"), 0);
  EXPECT_THAT(sweep({"status", "out"}).out, Not(HasSubstr("time left")));
}

TEST_F(Control, StatusKnowsNoTimeLeftBeforeATrialHasEnded) {
  auto driver = start_slow_trial("[slow1, slow2, c]");
  EXPECT_EQ(status_json().at("estimated_seconds_left"), nullptr);
  EXPECT_THAT(sweep({"status", "out"}).out, HasSubstr("time left: unknown"));
  folder().write("go", "");
  driver.wait();
}

TEST_F(Control, ASkippedTrialStaysSkippedUntilItIsRetriedAndTheRunGoesOn) {
  auto driver = start_slow_trial("[a, slow, c]", {"--fail-fast"});
  EXPECT_GT(status_json().at("estimated_seconds_left"), 0);
  expect_refusal({"skip", "out", "x=a"}, "it has ended as ok");
  expect_refusal({"skip", "out", "x=c"}, "it has not started");
  const auto skipped = sweep({"skip", "out"});
  EXPECT_EQ(skipped.status, 0) << skipped;
  EXPECT_THAT(skipped.out, HasSubstr("x=slow"));
  const auto outcome = driver.wait();
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(outcome.err, Not(HasSubstr("not all trials have run")));
  EXPECT_THAT(support::files_named(out(), "after_trial-0.stdout"),
              ElementsAre("tidied\n", "tidied\n", "tidied\n"));
  expect_refusal({"skip", "out"}, "no sweep is running");

  folder().write("go", "");
  EXPECT_EQ(sweep({"resume", "out"}).status, 1);
  EXPECT_THAT(support::trial_fields(out(), "status"), ElementsAre("ok", "skipped", "ok"));
  EXPECT_EQ(sweep({"resume", "out", "--retry-failed"}).status, 0);
}

TEST_F(Control, OfSeveralRunningTrialsOnlyTheNamedOneIsSkipped) {
  auto driver = start_slow_trial("[slow1, slow2]", {"--pack"}, 2);
  ASSERT_TRUE(support::eventually([&] { return status_json().at("running").size() == 2; }));
  expect_refusal({"skip", "out"}, "2 trials are running");
  const std::string id = status_json().at("running").at(1).at("id");
  EXPECT_EQ(sweep({"skip", "out", id.substr(0, 6)}).status, 0);
  folder().write("go", "");
  driver.wait();
  const auto report = support::report_of(out());
  for (const auto& trial : report.at("trials"))
    EXPECT_EQ(trial.at("status"), trial.at("id") == id ? "skipped" : "ok");
}

TEST_F(Control, ASkipOutlivesADriverThatDiesBeforeItCanAct) {
  auto driver = start_slow_trial("[slow, b]");
  driver.signal(SIGSTOP);
  auto skip = start({"skip", "out"});
  ASSERT_TRUE(
      support::eventually([&] { return !support::files_named(out(), "skip-requested").empty(); }));
  driver.signal(SIGKILL);
  driver.wait();
  const auto outcome = skip.wait();
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("`sweep resume out` will skip it"));
  EXPECT_EQ(sweep({"resume", "out"}).status, 1);
  EXPECT_THAT(support::trial_fields(out(), "status"), ElementsAre("skipped", "ok"));
}

TEST_F(Control, ATrialThatFinishesBeforeTheSkipKeepsItsResult) {
  auto driver = start_slow_trial("[slow]");
  driver.signal(SIGSTOP);
  folder().write("go", "");
  ASSERT_TRUE(support::eventually([&] {
    const std::filesystem::recursive_directory_iterator entries(spools());
    return std::any_of(begin(entries), end(entries), [](const auto& entry) {
      return entry.path().filename().string().starts_with("ended") &&
             entry.path().string().find("worker") != std::string::npos;
    });
  }));
  auto skip = start({"skip", "out"});
  ASSERT_TRUE(
      support::eventually([&] { return !support::files_named(out(), "skip-requested").empty(); }));
  driver.signal(SIGCONT);
  EXPECT_THAT(skip.wait().err, HasSubstr("ended as ok before it could be skipped"));
  EXPECT_EQ(driver.wait().status, 0);
}

TEST_F(Control, LogsFindTrialsByTheirParameters) {
  sweep(experiment(R"(launcher: each
parameters: {x: [1, 10], y: [a, b]}
repeats: 2
command: 'echo "ran {{x}}{{y}}, total images/sec: 5"')"));
  const auto point = sweep({"logs", "out", "y=b,x=1"}).out;
  EXPECT_EQ(times_in(point, "ran "), 2);
  EXPECT_EQ(times_in(point, "ran 1b"), 2);
  EXPECT_EQ(sweep({"logs", "out", "x=1", "y=b", "-f"}).out, point);
  EXPECT_EQ(times_in(sweep({"logs", "out", "x=10"}).out, "ran 10"), 4);
  expect_refusal({"logs", "out", "x=2"}, "x has no value");
  expect_refusal({"logs", "out", "z=1"}, "no axis");
  expect_refusal({"logs", "out", "nothing"}, "AXIS=VALUE");
}

TEST_F(Control, EqualFailuresAreShownOnceWithTheirCountAndPoints) {
  const auto outcome = sweep(experiment(R"(launcher: each
parameters: {x: [1, 2, 3, 4, 5]}
command: |
  case {{x}} in
    1) echo 'total images/sec: 5' ;;
    5) echo "KeyError: vocab"; exit 1 ;;
    *) echo "ValueError: heads do not divide by {{x}}"; exit 1 ;;
  esac)"));
  EXPECT_EQ(times_in(outcome.err, "do not divide"), 1) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("failed: 3 trials at x=2 num_nodes=1; x=3 num_nodes=1; x=4"));
  for (const char* format : {"table", "md", "html", "csv", "tsv"}) {
    const auto report = sweep({"report", "out", "-f", format});
    const auto text = report.out + report.err;
    EXPECT_EQ(times_in(text, "do not divide by 2"), 1) << text;
    EXPECT_EQ(times_in(text, "do not divide by 3"), 0) << text;
    EXPECT_THAT(text, AllOf(HasSubstr("x=2 num_nodes=1; x=3 num_nodes=1; x=4 num_nodes=1"),
                            HasSubstr("KeyError: vocab")));
  }
  const auto failures = support::report_of(out()).at("failures");
  ASSERT_EQ(failures.size(), 2);
  EXPECT_EQ(failures[0].at("count"), 3);
  EXPECT_EQ(failures[0].at("points").at(2).at("x"), 4);
  EXPECT_EQ(status_json().at("failures"), failures);
}

TEST_F(Control, AClosedPipeIsNoErrorInAnyCommand) {
  const auto run = experiment(
      "launcher: each\nparameters: {x: [1, 2]}\ncommand: 'seq 9999; echo {{x}} total images/sec: "
      "5'");
  EXPECT_EQ(with_closed_pipe(run + Words{"--verbose"}, ">&4 2>&4").status, 0);
  EXPECT_THAT(support::trial_fields(out(), "status"), ElementsAre("ok", "ok"));
  const auto log = folder().write("log", "total images/sec: 5\n").string();
  for (const auto& words : std::vector<Words>{{"--help"},
                                              {"--generate", "man"},
                                              {"plan", run[0], "--repeats", "200"},
                                              {"plan", run[0], "--json"},
                                              {"check", run[0]},
                                              {"resume", "out"},
                                              {"status", "out"},
                                              {"status", "out", "--json"},
                                              {"logs", "out"},
                                              {"report", "out"},
                                              {"report", "out", "-f", "html"},
                                              {"report", "out", "-f", "trace"},
                                              {"compare", "out", "out"},
                                              {"history", "out"},
                                              {"extract", log},
                                              {"presets"},
                                              {"presets", "schema"},
                                              {"clean", "out"}}) {
    const auto outcome = with_closed_pipe(words);
    EXPECT_EQ(outcome.status, 0) << words[0] << outcome;
    EXPECT_THAT(outcome.err, Not(HasSubstr("error"))) << words[0];
  }
  for (const char* command : {"report", "status", "logs"})
    EXPECT_EQ(with_closed_pipe({command, "out"}, ">/dev/full").status, 2) << command;
}

TEST_F(Control, FollowingLogsEndsWhenItsReaderHasLeft) {
  auto driver = start_slow_trial("[slow]");
  EXPECT_EQ(with_closed_pipe({"logs", "out", "-f"}).status, 0);
  folder().write("go", "");
  EXPECT_EQ(driver.wait().status, 0);
}

}  // namespace
