// The questions that `sweep report` answers, and metrics that are curves.
#include <nlohmann/json.hpp>
#include <regex>

#include "tests/e2e/local/local_test.h"

namespace {

class Questions : public LocalTest {
 protected:
  // The rate is 100 × a on one node and 180 × a on two. a=3 fails on two.
  void run_study() const {
    const auto outcome = sweep(experiment(R"yaml(
launcher: each
parameters: {a: [1, 2, 3], num_nodes: [1, 2]}
command: test {{a}}{{num_nodes}} != 32 && echo rate $(({{a}} * (20 + 80 * {{num_nodes}}))) latency $(({{a}} * 10))
metrics:
  - {name: rate, unit: items/s, regex: 'rate %{NUMBER}', per: job}
  - {name: latency, unit: ms, regex: 'latency %{NUMBER}', per: job})yaml",
                                          2));
    ASSERT_EQ(outcome.status, 1) << outcome;
  }

  std::string asked(const Words& flags, const std::string& run = "out") const {
    const auto outcome = sweep(Words{"report", run} + flags);
    EXPECT_EQ(outcome.status, 0) << outcome;
    return outcome.out;
  }

  nlohmann::json answer(const Words& flags, const std::string& run = "out") const {
    return nlohmann::json::parse(asked(flags + Words{"--format", "json"}, run));
  }

  Words listed(const Words& flags) const {
    Words points;
    const auto report = answer(flags);
    for (const auto& point : report["points"])
      points.push_back(point["parameters"]["a"].dump() + "x" +
                       point["parameters"]["num_nodes"].dump());
    return points;
  }
};

TEST_F(Questions, OrderAndCutThePointsAndLeaveTheirFigures) {
  ASSERT_NO_FATAL_FAILURE(run_study());
  EXPECT_THAT(listed({"--sort", "rate"}), ElementsAre("2x2", "3x1", "2x1", "1x2", "1x1", "3x2"));
  EXPECT_THAT(listed({"--sort", "latency", "--top", "2"}), ElementsAre("1x1", "1x2"));
  EXPECT_THAT(listed({"--top", "1"}), ElementsAre("2x2"));
  EXPECT_THAT(listed({"--where", "rate > 150", "--where", "a < 3"}),
              ElementsAre("1x2", "2x1", "2x2"));
  EXPECT_THAT(listed({"--where", "a > 9"}), ElementsAre());
  // 3x2 has no rate, so only the rest of a condition can keep it.
  for (const char* open : {"a == 3 && rate != 5", "a == 3 && (rate < 5 || rate > 6)",
                           "!(rate == 5 || a != 3)", "a == 3 && rate >= latency"})
    EXPECT_THAT(listed({"--where", open}), ElementsAre("3x1")) << open;
  for (const char* settled : {"a == 3 || rate > 999", "1 / rate > 1 || a == 3", "!(rate && a < 3)"})
    EXPECT_THAT(listed({"--where", settled}), ElementsAre("3x1", "3x2")) << settled;

  const auto part = answer({"--where", "num_nodes == 2 && a == 1"});
  EXPECT_EQ(part["points"][0]["metrics"], answer({})["points"][1]["metrics"]);
  EXPECT_NEAR(part["points"][0]["metrics"]["rate"]["efficiency"].get<double>(), 0.9, 1e-9);
  EXPECT_EQ(part["points"][0]["efficiency_baseline"]["num_nodes"], 1);
  EXPECT_EQ(part["points"][0]["best"], true);
  EXPECT_EQ(part["trials"].size(), 1);

  const auto other = answer({"--headline", "latency", "--baseline", "a=2.0"});
  EXPECT_EQ(other["headline"], "latency");
  EXPECT_EQ(other["points"][0]["metrics"]["latency"]["speedup"], 2);
  EXPECT_EQ(other["best_by_nodes"][1]["parameters"]["a"], 1);
  EXPECT_EQ(answer({})["best_by_nodes"][1]["parameters"]["a"], 2);

  for (const std::string format :
       {"table", "tsv", "csv", "md", "json", "html", "svg", "trace", "pkb"}) {
    const Words into_file{"--format", format, "-o", "answer"};
    const auto written = [&](const Words& flags) {
      asked(into_file + flags);  // This replaces the one before, so that must be known as a report.
      return support::read_file(folder() / "answer");
    };
    const auto shows = [](const std::string& text, const std::string& rate) {
      return std::regex_search(text, std::regex(R"([\s,:>])" + rate + R"((\.0)?[\s,<}])"));
    };
    EXPECT_TRUE(shows(written({}), "360")) << format;
    written({"--where", "a > 9"});
    written({"--top", "2"});
    const std::string filtered = written({"--where", "a == 1", "--sort", "latency"});
    EXPECT_TRUE(shows(filtered, "180")) << format;
    EXPECT_FALSE(shows(filtered, "360")) << format;
  }
  EXPECT_THAT(asked({"--format", "table"}),
              AllOf(testing::StartsWith("Best setting for each node count:"),
                    testing::ContainsRegex("a +1 → 3 +\\+200.0% .*noise unknown; 1 more failed")));

  for (const auto& [flags, message] : std::vector<std::pair<Words, std::string>>{
           {{"--sort", "rat"}, "did you mean \"rate\""},
           {{"--top", "0"}, "--top: \"0\" is no number of points"},
           {{"--where", "b > 1"}, "--where: there is no metric or parameter \"b\""},
           {{"--where", "a = 1"}, "=="},
           {{"--where", "1 < a < 3"}, "cannot be chained"},
           {{"--headline", "a"}, "--headline: the run has no metric"},
           {{"--baseline", "a"}, "is not AXIS=VALUE"},
           {{"--baseline", "a=7"}, "a has no value \"7\""}}) {
    const auto outcome = sweep(Words{"report", "out"} + flags);
    EXPECT_EQ(outcome.status, 2) << outcome;
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
}

TEST_F(Questions, CanBePutToTheRunsOfReleasedVersions) {
  for (const char* name : {"0.1.0/runs/mixed", "0.2.0/runs/search", "0.3.0/runs/evidence"}) {
    const std::string run = support::source_folder() / "tests/compatibility" / name;
    const auto whole = answer({}, run);
    const auto best = std::ranges::find_if(whole["points"],
                                           [](auto& point) { return point.value("best", false); });
    ASSERT_NE(best, whole["points"].end()) << name;
    const auto top = answer({"--top", "1", "--where", "total_gpus >= 0"}, run)["points"];
    EXPECT_EQ(top, nlohmann::json::array({*best})) << name;
  }
}

TEST_F(Questions, TheKeyHeadlinePicksAPresetsMetricAndKeepsItsChecks) {
  const auto program = folder().write("log", R"(# nThread 1 nGpus 1 minBytes 8
#  Rank  0 Group  0 Pid 100 on n1 device  0 [0x00] GPU
  1024   256   float   sum   -1   17896   60.00   90.00   0   17896   60.10   90.15   0
# Avg bus bandwidth    : 45
)");
  const std::string common = "launcher: each\nparameters: {num_nodes: [1, 2]}\ncommand: cat " +
                             program.string() + "\nmetrics: nccl_tests\n";
  sweep(experiment(common + "headline: avg_busbw", 2));
  const auto report = answer({});
  EXPECT_EQ(report["headline"], "avg_busbw");
  EXPECT_EQ(report["points"][0]["metrics"]["avg_busbw"]["mean"], 45);
  EXPECT_THAT(report["trials"][1].dump(),
              AllOf(HasSubstr("no_metric"), HasSubstr("a job of its own")));
  EXPECT_EQ(answer({"--reparse"})["points"], report["points"]);
  EXPECT_THAT(sweep({"extract", "--metrics", "experiment.yaml", "log", "--json"}).out,
              HasSubstr(R"("headline": "avg_busbw")"));
  EXPECT_THAT(sweep(experiment(common + "headline: avg_busb", 2)).err,
              HasSubstr("did you mean \"avg_busbw\""));
}

TEST_F(Questions, AMetricWithByGivesACurveInEveryFormat) {
  const auto outcome = sweep(experiment(R"yaml(
launcher: each
repeats: 2
command: 'for n in 1 3; do echo size 64: $((10 * n)); echo size 8: $n; echo size 512: 7; done'
metrics:
  - {name: bandwidth, unit: GB/s, regex: 'size (?P<size>\d+): %{NUMBER}', by: size, over_time: mean, across: sum})yaml",
                                        2));
  ASSERT_EQ(outcome.status, 0) << outcome;
  const auto point = answer({})["points"][0];
  EXPECT_EQ(point["metrics"]["bandwidth"]["mean"], 40);
  EXPECT_EQ(point["warnings"], nlohmann::json::array());
  EXPECT_EQ(point["curves"]["bandwidth"]["values"][0],
            R"({"at": 8, "n": 2, "mean": 4, "ci95": [4, 4]})"_json);
  EXPECT_EQ(answer({"--reparse"})["points"][0], point);
  for (const auto& [format, part] :
       std::map<std::string, std::string>{{"table", " 512 +14.00"},
                                          {"md", "\\| 512 \\| 14.00"},
                                          {"csv", "bandwidth\\[size=512\\].*\n.*,4,40,14,"},
                                          {"tsv", "\t4\t40\t14\t"},
                                          {"html", ">512</td><td class=\"number\">14.00"},
                                          {"svg", "size=512: 14.00"},
                                          {"pkb", R"("value":14.0,.*"size":512)"},
                                          {"trace", R"("at":512,"value":14)"}}) {
    EXPECT_THAT(asked({"--format", format}), testing::ContainsRegex(part));
  }
  EXPECT_THAT(asked({"--format", "csv", "--per-trial"}), HasSubstr(",4,40,14,"));
  for (int time = 0; time < 2; ++time) asked({"-o", "curve.txt"});
  asked({"--format", "tensorboard", "-o", "board"});
  EXPECT_THAT(support::run({"grep", "-rl", "curves/bandwidth", folder() / "board"}).out,
              HasSubstr("repeat=1"));
}

TEST_F(Questions, ACurveNeedsItsGroupAndHasALimitedSize) {
  const auto extracted = [&](const std::string& keys, const std::string& log) {
    const auto outcome =
        sweep({"extract", "--metrics", folder().write("m.yaml", "{name: m, by: op, " + keys + "}"),
               folder().write("log", log)});
    return outcome.out + outcome.err;
  };
  EXPECT_THAT(extracted(R"(better: lower, regex: 'test (?P<op>\w+)|took %{NUMBER}')",
                        "test get\ntook 5\ntest put\ntook 9\n"),
              testing::MatchesRegex("m +5\nm +at op=get: 5\nm +at op=put: 9\n"));
  EXPECT_THAT(extracted("regex: 'took %{NUMBER}'", ""), HasSubstr("no group named \"op\""));
  EXPECT_THAT(extracted(R"(regex: 'took (?P<op>\d+)')", ""), HasSubstr("captures only the key"));
  std::string log;
  for (int key = 0; key <= 1000; ++key) log += "op " + std::to_string(key) + " took 1\n";
  EXPECT_THAT(extracted(R"(regex: 'op (?P<op>\d+) took %{NUMBER}')", log),
              HasSubstr("more than the limit of 1000"));
}

TEST_F(Questions, NcclTestsGiveTheBandwidthOfEachRowOfRealLogs) {
  const auto logs = support::real_logs_folder();
  if (!logs) GTEST_SKIP() << "no real logs";
  int files = 0;
  for (const auto& log : std::filesystem::directory_iterator(*logs / "nccl_tests")) {
    ++files;
    // The out-of-place bus bandwidth is the sixth field from the right. Of equal sizes, the best
    // counts.
    const auto rows = support::run(
        {"awk", R"($3 == "float" && (!($1 in best) || $(NF-5) > best[$1]) { best[$1] = $(NF-5) }
        END { printf "{"; for (size in best) printf "%s\"%s\": %s", n++ ? "," : "", size, best[size]; print "}" })",
         log.path()});
    const auto metrics = nlohmann::json::parse(
        sweep({"extract", "--metrics", "nccl_tests", "--json", log.path()}).out)["metrics"];
    nlohmann::json curve;
    for (const auto& each : metrics["busbw"]["curve"]) curve[each["at"].dump()] = each["value"];
    EXPECT_EQ(curve, nlohmann::json::parse(rows.out)) << log.path();
    EXPECT_EQ(metrics["busbw"]["value"], metrics["peak_busbw"]["value"]) << log.path();
  }
  EXPECT_GT(files, 0);
}

}  // namespace
