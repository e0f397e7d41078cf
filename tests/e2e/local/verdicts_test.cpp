// What the reports of real runs conclude, and what they keep to themselves.
#include <nlohmann/json.hpp>

#include "tests/e2e/local/local_test.h"

namespace {

class ReportedVerdicts : public LocalTest {
 protected:
  nlohmann::json points_of(const std::string& yaml, int nodes = 1, int status = 0) {
    outcome = sweep(experiment(yaml, nodes));
    EXPECT_EQ(outcome.status, status) << outcome;
    return support::report_of(out()).at("points");
  }

  std::string report(const std::string& format) const {
    return sweep({"report", "out", "--format", format}).out;
  }

  support::Outcome outcome;
  const std::string rate = "\nmetrics: [{name: r, regex: 'rate %{NUMBER}', per: job}]";
};

TEST_F(ReportedVerdicts, EfficiencyIgnoresABaselineOnAnotherAxis) {
  const auto points = points_of(R"(
command: echo rate $(( {{num_nodes}} * ({{fast}} + 1) * (110 - 10 * {{num_nodes}}) ))
parameters: {fast: [0, 1], num_nodes: [1, 2]}
baseline: {fast: 0})" + rate,
                                2);
  EXPECT_EQ(points[1]["metrics"]["r"]["efficiency"], 0.9);
  EXPECT_EQ(points[3]["metrics"]["r"]["efficiency"], 0.9);
  EXPECT_EQ(points[3]["metrics"]["r"]["speedup"], 2);
  EXPECT_THAT(report("table"),
              HasSubstr("Speed-up is against fast=0. Efficiency is against 1 node."));
}

TEST_F(ReportedVerdicts, AnIterationTimeThatStaysPutIsPerfectWeakScaling) {
  const auto points = points_of(R"(
command: |
  for i in 1 2 3; do
    echo " iteration $i/ 3 | elapsed time per iteration (ms): 1000 | global batch size: $(({{num_nodes}} * 8)) |"
  done
parameters: {batch_size: 8, num_nodes: [1, 4]}
metrics: [megatron])",
                                4);
  EXPECT_EQ(points[1]["metrics"]["iteration_time"]["efficiency"], 1);
  EXPECT_EQ(points[1]["scaling"], "weak");
  EXPECT_EQ(points[1]["best"], true);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("the table shows iteration_time (ms), where lower is"),
                                 Not(HasSubstr("qualify"))));
}

TEST_F(ReportedVerdicts, ARatePerGpuIsBestWhereTheJobDoesMost) {
  const auto points = points_of(R"(
command: 'echo rate $(( {{num_nodes}} == 1 ? 1000 : 3840 ))'
parameters: {num_nodes: [1, 4]}
metrics:
  - {name: per_gpu, unit: tokens/s/GPU, from: total / total_gpus}
  - {name: total, unit: tokens/s, regex: 'rate %{NUMBER}', per: job})",
                                4);
  EXPECT_EQ(points[1]["metrics"]["per_gpu"]["efficiency"], 0.96);
  EXPECT_EQ(points[1]["best"], true);
}

TEST_F(ReportedVerdicts, APointThatMostlyCrashedIsNeitherBestNorOk) {
  const auto points = points_of(R"(
command: '[ {{x}} = 1 ] || [ {{repeat}} = 0 ] && echo rate {{x}}00'
parameters: {x: [1, 2]}
repeats: 3)" + rate,
                                1, 1);
  EXPECT_EQ(points[0]["best"], true);
  EXPECT_THAT(report("csv"), HasSubstr(",mostly_failed,"));
  EXPECT_THAT(outcome.err, HasSubstr("2 of 3 repeats gave no result"));
}

TEST_F(ReportedVerdicts, VersionsStayApartInBaselineExportsAndComparison) {
  const std::string command =
      "command: 'case {{v}} in 2.1) echo rate 100;; *) echo rate 200;; esac'";
  const auto points =
      points_of(command + "\nparameters: {v: [2.1, 2.10]}\nbaseline: {v: 2.10}" + rate);
  EXPECT_EQ(points[0]["metrics"]["r"]["speedup"], 0.5);
  EXPECT_EQ(points[0]["parameters"]["v"], "2.1");
  EXPECT_EQ(points[1]["parameters"]["v"], "2.10");
  EXPECT_THAT(report("csv"), HasSubstr(",v=2.10 num_nodes=1\n"));
  EXPECT_THAT(report("pkb"), AllOf(HasSubstr(R"("v":"2.10")"), HasSubstr("|v:2.10|")));

  const std::string file = experiment(command + rate).front();
  for (const std::string version : {"2.1", "2.10"}) {
    ASSERT_EQ(sweep({file, "--set", "v=" + version, "-o", version}).status, 0);
  }
  const auto compared = nlohmann::json::parse(sweep({"compare", "2.1", "2.10", "--json"}).out);
  ASSERT_EQ(compared["points"].size(), 2);
  EXPECT_EQ(compared["points"][1]["parameters"]["v"], "2.10");
}

TEST_F(ReportedVerdicts, AResumeWithOtherCodePutsTheEarlierResultsInDoubt) {
  folder().write("code/train.sh", "echo rate 900\n");
  const auto arguments = experiment("upload: [code]\ncommand: 'sh train.sh {{x}}'" + rate);
  ASSERT_EQ(sweep(arguments + Words{"--set", "x=1"}, {{{"HOME", folder().path()}}}).status, 0);
  folder().write("code/train.sh", "echo rate 50\n");
  outcome = sweep(arguments + Words{"--set", "x=1,2", "--resume"}, {{{"HOME", folder().path()}}});
  EXPECT_THAT(outcome.err, HasSubstr("warning: x=1 num_nodes=1: it ran other code"));
  EXPECT_EQ(support::report_of(out())["points"][1]["best"], true);
}

TEST_F(ReportedVerdicts, PlainSecretsAreInNoReportOrComparison) {
  const std::string file = experiment(R"(
env: {MAX_TOKENS: 4096}
roles:
  worker:
    env: {DB_PASSWORD: 'it''s "hush" one'}
    command: |
      OTHER_SECRET=hush-two true
      [ {{x}} = 1 ] || { echo "Error: $HF_TOKEN $DB_PASSWORD" >&2; exit 1; }
      echo rate 5
parameters: {x: [1, 2]})" + rate)
                               .front();
  ASSERT_EQ(sweep({file, "--env", "HF_TOKEN=hush'three", "-o", "out"}).status, 1);
  ASSERT_EQ(sweep({file, "--env", "HF_TOKEN=hush-four", "-o", "new"}).status, 1);
  for (const char* format : {"table", "csv", "md", "json", "html", "svg", "trace", "pkb"}) {
    EXPECT_THAT(report(format), AllOf(Not(HasSubstr("hush")), Not(HasSubstr("three")))) << format;
  }
  EXPECT_THAT(support::read_file(out() / "report.html"),
              AllOf(Not(HasSubstr("hush")), HasSubstr("HF_TOKEN=***"), HasSubstr("4096")));
  EXPECT_THAT(sweep({"compare", "out", "new"}).out,
              AllOf(Not(HasSubstr("hush")), testing::ContainsRegex("env.HF_TOKEN.*differs")));
}

TEST_F(ReportedVerdicts, OnlyAReportIsOverwritten) {
  points_of("command: echo rate 1" + rate);
  const std::string before = support::read_file(folder() / "experiment.yaml");
  const auto refused = sweep({"report", "out", "-f", "md", "-o", "experiment.yaml"});
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr("experiment.yaml exists and is not a report"));
  EXPECT_EQ(support::read_file(folder() / "experiment.yaml"), before);
  for (const char* format : {"csv", "html", "table", "json"}) {
    EXPECT_EQ(sweep({"report", "out", "-f", format, "-o", "again"}).status, 0) << format;
  }
  const auto log = folder().write("log", "mine\n");
  support::run(
      {"sh", "-c", R"("$0" report out -f md -o /dev/stdout >>log)", support::sweep_program()},
      {.cwd = folder().path()});
  EXPECT_THAT(support::read_file(log), testing::StartsWith("mine\n## "));
}

}  // namespace
