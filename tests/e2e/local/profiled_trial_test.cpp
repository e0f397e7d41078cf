// What `profile` does around its tools. tests/e2e/frameworks has the tools themselves.
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>

#include "tests/e2e/local/local_test.h"

namespace {

class ProfiledTrial : public LocalTest {
 protected:
  // The values of the axis `n` in the profiled trials of a report or a plan.
  static std::vector<int> profiled_in(const nlohmann::json& document) {
    std::vector<int> values;
    for (const auto& trial : document.at("trials")) {
      if (trial.value("profiled", false)) values.push_back(trial.at("parameters").at("n"));
    }
    return values;
  }
};

TEST_F(ProfiledTrial, FollowsThePointsWithAResultAndChangesNoneOfThem) {
  const auto arguments = experiment(R"(
launcher: each
repeats: 2
parameters: {n: [1, 2, 3, 4]}
profile: {where: "n != 2"}
command: |
  if [ -n "$SWEEP_PROFILE_HOOK" ]; then echo total images/sec: 999; [ {{n}} != 3 ]; exit; fi
  [ {{n}} != 4 ] || { echo CUDA out of memory >&2; exit 1; }
  echo total images/sec: 10{{n}})");
  EXPECT_THAT(profiled_in(nlohmann::json::parse(sweep(Words{"plan", "--json"} + arguments).out)),
              ElementsAre(1, 3, 4));

  const auto outcome = sweep(arguments + Words{"--fail-fast"});
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("no Python loaded the profiler"),
                                 Not(HasSubstr("--fail-fast")), Not(HasSubstr("sweep resume"))));
  const auto report = support::report_of(out());
  EXPECT_THAT(report.at("notes").dump(), HasSubstr("the profiled trial did not succeed"));
  EXPECT_THAT(profiled_in(report), ElementsAre(1, 3));
  EXPECT_EQ(report.at("trials").size(), 10);
  EXPECT_EQ(report.at("trials").at(8).at("metrics"), nlohmann::json::object());
  for (const int n : {1, 2, 3}) {
    const auto& throughput = report.at("points").at(n - 1).at("metrics").at("throughput");
    EXPECT_EQ(throughput.at("mean"), 100 + n);
    EXPECT_EQ(throughput.at("n"), 2);
  }
}

TEST_F(ProfiledTrial, OfASearchIsForItsAnswerAndCanBeAddedAndRetriedLater) {
  const auto arguments = experiment(R"(
launcher: each
parameters: {n: {search: largest, values: [1, 2, 3, 4]}}
command: |
  [ -z "$SWEEP_PROFILE_HOOK" ] && [ {{n}} -le 3 ] || { echo CUDA out of memory >&2; exit 1; }
  echo total images/sec: 10{{n}})");
  ASSERT_EQ(sweep(arguments).status, 0);
  const auto before = support::report_of(out());
  const auto outcome = sweep(arguments + Words{"--resume", "--profile"});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("largest n=3"));
  EXPECT_EQ(sweep({"resume", "out"}).status, 0);
  EXPECT_EQ(support::report_of(out()).at("trials").back().at("attempts"), 1);

  EXPECT_EQ(sweep({"resume", "out", "--retry-failed"}).status, 0);
  const auto after = support::report_of(out());
  EXPECT_THAT(profiled_in(after), ElementsAre(3));
  EXPECT_EQ(after.at("trials").back().at("attempts"), 2);
  EXPECT_EQ(after.at("trials").size(), before.at("trials").size() + 1);
}

TEST_F(ProfiledTrial, KeepsTheUsersPythonAsItIsAndEndsOnceItsToolProvesMissing) {
  folder().write("site/sitecustomize.py", "word = 'chained'\n");
  folder().write("train.py", R"(
import os, sitecustomize, time
print(sitecustomize.word)
print("total images/sec: 100")
while "SWEEP_PROFILE_HOOK" in os.environ:
    time.sleep(1)
)");
  const auto outcome = sweep(experiment(R"(
launcher: each
env: {PYTHONPATH: site, PATH: /usr/bin}
profile: {tool: py-spy, after: 1s}
command: /usr/bin/python3 train.py)",
                                        2));
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("profile: py-spy is missing; `pip install py-spy`"));
  EXPECT_THAT(support::trial_fields(out(), "status"), Each("ok"));
  EXPECT_THAT(support::files_named(out(), "worker-0.stdout").front(), HasSubstr("chained"));
  EXPECT_THAT(support::files_named(out(), "worker-0.stderr"), Each(""));
}

TEST_F(ProfiledTrial, EndsAlsoWhereTheRanksOfOneJobHaveSeveralRoles) {
  folder().write("train.py", R"(
import os, time
print("total images/sec: 100")
while "SWEEP_PROFILE_HOOK" in os.environ:
    time.sleep(1)
)");
  const auto outcome = sweep(experiment(R"(
env: {PATH: /usr/bin, WORLD_SIZE: "2"}
timeout: 1m
profile: {tool: py-spy, after: 0.1s}
roles:
  chief: {command: RANK=0 python3 train.py}
  helper: {command: RANK=1 python3 train.py})"));
  EXPECT_THAT(support::trial_fields(out(), "status"), ElementsAre("ok", "ok")) << outcome;
}

TEST_F(ProfiledTrial, ThatRunsOutOfTimeSaysWhyItsWindowNeverCame) {
  const auto outcome = sweep(experiment(R"(
launcher: each
timeout: 3s
profile: true
command: |
  echo total images/sec: 100
  [ -z "$SWEEP_PROFILE_HOOK" ] || sleep 600)"));
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("profile: the window was never reached"));
}

TEST_F(ProfiledTrial, SurvivesACommandThatSetsItsOwnPythonPath) {
  folder().write("site/sitecustomize.py", "");
  folder().write("train.py", R"(
import os, sys
print("total images/sec: 100")
assert ("sweep_window" in sys.modules) == ("SWEEP_PROFILE_HOOK" in os.environ)
assert [os.path.basename(path) for path in sys.path[1:] if path.startswith(os.getcwd())] == sys.argv[1:]
)");
  const auto outcome = sweep(experiment(R"(
launcher: each
env: {PATH: "/usr/bin:/bin"}
profile: true
command: |
  PYTHONPATH=site python3 train.py site &&
  PYTHONPATH= python3 train.py &&
  env PYTHONPATH="a b":'site' python3 train.py 'a b' site &&
  sh -c 'export PYTHONPATH=site; python3 train.py site')"));
  EXPECT_THAT(support::trial_fields(out(), "status"), ElementsAre("ok", "ok")) << outcome;
}

TEST_F(ProfiledTrial, ShowsNoSecretAndWarnsOfAToolThatStoresThem) {
  folder().write("bin/py-spy", "#!/bin/sh\necho \"Error: $WORD\"; exit 1\n");
  permissions(folder() / "bin/py-spy", std::filesystem::perms::owner_all);
  const std::string common = R"(
launcher: each
env: {PATH: "bin:/usr/bin:/bin", WORD: {from_env: WORD}}
command: |
  echo total images/sec: 100
  [ -z "$SWEEP_PROFILE_HOOK" ] || python3 -c 'import time; time.sleep(600)'
)";
  support::Options options;
  options.env["WORD"] = "open-sesame";
  const auto outcome =
      sweep(experiment(common + "profile: {tool: py-spy, after: 0.1s, duration: 0.1s}"), options);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("py-spy failed: Error: ***********;"),
                                 Not(HasSubstr("sesame")), Not(HasSubstr("stores"))));
  EXPECT_THAT(sweep(Words{"plan"} + experiment(common + "profile: {tool: nsys}"), options).err,
              HasSubstr("nsys stores the whole environment in its files, including WORD"));
}

TEST_F(ProfiledTrial, OutlivesItsDriverAndGetsAServiceOfItsOwn) {
  const auto arguments = experiment(R"(
profile: {tool: nsys, after: 1s}
env: {PATH: /usr/bin}
roles:
  server: {kind: service, keep: true, ready: {log: up}, command: 'echo up; exec sleep 600'}
  client:
    after: server
    command: echo total images/sec:' '1; while [ -n "$SWEEP_PROFILE_HOOK" ]; do sleep 1; done
before_trial: 'case {{trial_id}} in p*) echo waits; until [ -e go ]; do sleep 0.1; done; esac')");
  auto first = start(arguments);
  ASSERT_TRUE(support::eventually_logs(out(), "before_trial-0.stdout", "waits")) << first.err();
  first.signal(SIGKILL);
  first.wait();
  EXPECT_THAT(sweep({"status", "out"}).out, HasSubstr("1 of 2 trials done"));
  folder().write("go", "");

  const auto outcome = sweep({"resume", "out"});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("re-attaching"), HasSubstr("nsys is missing; install")));
  EXPECT_THAT(support::files_named(out(), "server-0.stdout"), ElementsAre("up\n", "up\n"));
}

TEST_F(ProfiledTrial, SettingsThatCannotWorkAreRefusedWithTheirPlace) {
  for (const auto& [value, message] :
       std::map<std::string, std::string>{{"{tool: pyspy}", "py-spy"},
                                          {"{after: 0}", "1"},
                                          {"{steps: 5, duration: 1s}", "keep one of them"},
                                          {"{where: 'size > 1'}", "there is no parameter"},
                                          {"{tool: nsys, ranks: [0]}", "leave out `ranks`"}}) {
    const auto outcome = sweep(Words{"plan"} + experiment("command: train\nprofile: " + value));
    EXPECT_EQ(outcome.status, 2) << value;
    EXPECT_THAT(outcome.err, AllOf(HasSubstr("experiment.yaml:4:"), HasSubstr(message)));
  }
}

}  // namespace
