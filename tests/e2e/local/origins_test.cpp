// What a run records of where it comes from, and a reparse that is kept.
#include <nlohmann/json.hpp>

#include "tests/e2e/local/local_test.h"

namespace {

class Origins : public LocalTest {
 protected:
  std::string shell(const std::string& text) const {
    const auto outcome =
        support::run({"sh", "-ec", text},
                     {.env = {{"GIT_CONFIG_GLOBAL", "/dev/null"}, {"GIT_CONFIG_NOSYSTEM", "1"}},
                      .cwd = folder().path()});
    EXPECT_EQ(outcome.status, 0) << outcome;
    return outcome.out;
  }
};

TEST_F(Origins, ARunHasItsDescriptionAndCommitButNoRemote) {
  folder().write("code/job", support::print_result);
  const auto commit = shell(R"(cd code; git init -q; git add .
    git remote add origin https://user:hunter2@example.invalid/code.git
    git -c user.name=test -c user.email=test@example.invalid commit -qm first
    git rev-parse HEAD | tr -d '\n')");
  const auto file = experiment("description: Does it pay?\nupload: code\ncommand: sh job").front();
  const auto run_into = [&](const std::string& run) {
    EXPECT_EQ(sweep({file, "-o", run}).status, 0);
    return support::report_of(folder() / run);
  };
  run_into("code/runs/earlier");
  const auto report = run_into("clean");
  EXPECT_EQ(report["description"], "Does it pay?");
  EXPECT_EQ(report["git"][0],
            nlohmann::json({{"upload", "code"}, {"commit", commit}, {"clean", true}}));
  EXPECT_THAT(support::read_file(folder() / "clean/report.html"),
              AllOf(HasSubstr("Does it pay?"), HasSubstr(commit + " (clean)")));
  for (const char* format : {"table", "md"})
    EXPECT_THAT(sweep({"report", "clean", "-f", format}).out, HasSubstr(": Does it pay?\n"));
  EXPECT_EQ(shell("grep -rl hunter2 clean || :"), "");

  folder().write("code/untracked.py", "");
  EXPECT_EQ(run_into("dirty")["git"][0]["clean"], false);
  EXPECT_THAT(sweep({"report", "clean", "dirty", "-f", "csv"}).out,
              AllOf(testing::StartsWith("code,"), HasSubstr("\n" + commit.substr(0, 10) + ",1,"),
                    HasSubstr("\n" + commit.substr(0, 10) + "+")));
}

TEST_F(Origins, MergedRunsAreRepeatsOnlyIfEachMetricMeansTheSame) {
  const auto run_into = [&](const std::string& run, const std::string& headline,
                            const std::string& percentile) {
    const auto file =
        experiment("telemetry: false\ncommand: echo rate=5 p50=1 p99=9\nheadline: " + headline +
                   "\nmetrics: [{name: rate, regex: 'rate=%{NUMBER}'}, {name: latency, better: "
                   "lower, regex: '" +
                   percentile + "=%{NUMBER}'}]");
    EXPECT_EQ(sweep({file.front(), "-o", run}).status, 0);
  };
  run_into("first", "rate", "p50");
  run_into("tail", "rate", "p99");
  run_into("ranked", "latency", "p50");
  const auto merged_with = [&](const std::string& run) {
    return nlohmann::json::parse(sweep({"report", "first", run, "-f", "json"}).out).at("points");
  };
  const auto apart = merged_with("tail");
  ASSERT_EQ(apart.size(), 2);
  EXPECT_EQ(apart[1]["metrics"]["latency"]["mean"], 9);
  EXPECT_EQ(merged_with("ranked")[0]["metrics"]["latency"]["n"], 2);
}

TEST_F(Origins, AKeptReparseHoldsForLaterReportsAndTrials) {
  const auto metric = [](const std::string& word) {
    return "metrics: [{name: rate, regex: '" + word + "=%{NUMBER}'}]\n";
  };
  const std::string grid = "telemetry: false\ncommand: echo wrong=1 right={{x}}0\n";
  ASSERT_EQ(sweep(experiment(grid + metric("wrong")) + Words{"--set", "x=2"}).status, 0);
  const auto mean = [&](const std::filesystem::path& run, int point = 0) {
    return support::report_of(run)["points"][point]["metrics"]["rate"]["mean"];
  };
  const auto journal = support::read_file(out() / "journal.jsonl");
  const Words keep{"report", "out", "--reparse", "--keep", "--metrics"};

  EXPECT_EQ(sweep(keep + Words{folder().write("none.yaml", metric("none"))}).status, 2);
  EXPECT_EQ(sweep({"report", "out", "--keep"}).status, 2);
  EXPECT_EQ(support::read_file(out() / "journal.jsonl"), journal);

  ASSERT_EQ(sweep(keep + Words{folder().write("right.yaml", metric("right"))}).status, 0);
  EXPECT_EQ(mean(out()), 20);
  EXPECT_THAT(sweep({"report", "out", "--reparse", "-f", "csv"}).out, HasSubstr(",20,"));
  EXPECT_THAT(support::read_file(out() / "journal.jsonl"), testing::StartsWith(journal));
  EXPECT_EQ(mean(folder() / shell("printf %s $(dirname out/previous/*/journal.jsonl)")), 1);

  EXPECT_EQ(sweep(experiment(grid + metric("right")) + Words{"--set", "x=3", "--resume"}).status,
            0);
  EXPECT_EQ(mean(out(), 0), 20);
  EXPECT_EQ(mean(out(), 1), 30);
}

}  // namespace
