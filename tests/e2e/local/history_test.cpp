// sweep history and the gate of sweep compare, on folders that the real program wrote.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "tests/e2e/local/local_test.h"
#include "tests/support/files.h"

namespace {

class Nightly : public LocalTest {
 protected:
  // The numbers come from the uploaded code.
  void run_night(const std::string& output, int rate, int p99, const Words& flags = {}) const {
    folder().write("code/bench.sh",
                   "echo rate " + std::to_string(rate) + " p99 " + std::to_string(p99));
    folder().write("nightly.yaml", R"(
local: 1
cpu: true
upload: [code]
launcher: each
command: sh bench.sh
metrics:
  - {name: rate, unit: tokens/s, regex: 'rate (\d+)'}
  - {name: p99, unit: ms, better: lower, regex: 'p99 (\d+)'}
)");
    const auto outcome =
        sweep(Words{"nightly.yaml", "-o", output} + flags, {{{"HOME", folder().path()}}});
    ASSERT_EQ(outcome.status, 0) << outcome;
  }
};

TEST_F(Nightly, TheGateFailsALargeDropBetweenSingleRunsAndFollowsItsFlags) {
  run_night("old", 1000, 50);
  run_night("slow", 100, 50);
  run_night("late", 950, 100);
  EXPECT_EQ(sweep({"compare", "old", "slow"}).status, 1);
  const auto open = sweep({"compare", "old", "late"});
  EXPECT_EQ(open.status, 0);
  EXPECT_THAT(open.out, AllOf(HasSubstr("p99 (ms)"), HasSubstr("not in --gate: p99")));
  EXPECT_EQ(sweep({"compare", "old", "late", "--noise", "0.5%"}).status, 1);

  const auto gated = sweep({"compare", "old", "late", "--gate", "p99", "--json"});
  EXPECT_EQ(gated.status, 1);
  const auto json = nlohmann::json::parse(gated.out);
  EXPECT_EQ(json["metric"], "rate");
  EXPECT_EQ(json["regressions"], 0);
  EXPECT_EQ(json["passed"], false);
  EXPECT_EQ(json["other_metrics"][0]["metric"], "p99");
  EXPECT_EQ(json["other_metrics"][0]["points"][0]["change"], 1);

  EXPECT_EQ(sweep({"compare", "--json", "--gate", "p99", "old", "late"}).out, gated.out);

  const auto misspelled = sweep({"compare", "old", "late", "--gate", "p9"});
  EXPECT_EQ(misspelled.status, 2);
  EXPECT_THAT(misspelled.err, HasSubstr("p99"));
  EXPECT_THAT(sweep({"compare", "old", "late", "--noise", "5"}).err, HasSubstr("such as 5%"));
}

TEST_F(Nightly, AChangedDefinitionOfAFurtherMetricIsListed) {
  run_night("runs/1", 1000, 50);
  run_night("runs/2", 1000, 50);
  folder().write("scaled.yaml", R"(
extends: nightly.yaml
metrics:
  - {name: rate, unit: tokens/s, regex: 'rate (\d+)'}
  - {name: p99, unit: ms, regex: 'p99 (\d+)', scale: 2}
  - {name: added, regex: 'rate (\d+)'}
)");
  for (const char* output : {"runs/3", "runs/4"})
    ASSERT_EQ(sweep({"scaled.yaml", "-o", output}, {{{"HOME", folder().path()}}}).status, 0);
  EXPECT_THAT(sweep({"compare", "runs/2", "runs/3"}).out,
              AllOf(testing::ContainsRegex("metrics.p99.regex.scale +none +2"),
                    Not(HasSubstr("metrics.added")), Not(HasSubstr("metrics.rate"))));
  EXPECT_THAT(sweep({"compare", "runs/2", "runs/3", "--reparse", "--metrics", "scaled.yaml"}).out,
              Not(HasSubstr("metrics.p99")));
  EXPECT_THAT(sweep({"history", "runs", "--metric", "p99", "--json"}).out,
              HasSubstr("metrics.p99.regex.scale: none -> 2"));
}

TEST_F(Nightly, AKeyThatOnlySteadyReadsIsListedWhereBothRunsUseIt) {
  const auto compared = [&](const std::string& steady) {
    for (const std::string is_mean : {"false", "true"}) {
      folder().write("e.yaml", fmt::format(R"(
local: 1
cpu: true
launcher: each
command: echo rate 7
steady: {}
metrics: [{{name: rate, regex: 'rate (.+)', running_mean: {}}}])",
                                           steady, is_mean));
      EXPECT_EQ(sweep({"e.yaml", "-o", fmt::format("{}-{}", steady, is_mean)}).status, 0);
    }
    return sweep({"compare", steady + "-false", steady + "-true"}).out;
  };
  EXPECT_THAT(compared("true"), testing::ContainsRegex("metrics.rate.running_mean +none +true"));
  EXPECT_THAT(compared("false"), AllOf(HasSubstr("rate"), Not(HasSubstr("running_mean"))));
}

TEST_F(Nightly, HistoryNamesTheNightAndTheCodeAndSettingsThatDiffered) {
  for (const std::string night : {"1", "2"})
    run_night("runs/" + night, 1000, 50, {"--env", "HF_TOKEN=hush-one"});
  for (const std::string night : {"3", "4"}) {
    run_night("runs/" + night, 920, 50, {"--env", "HF_TOKEN=hush-two", "--env", "NCCL_ALGO=Ring"});
  }
  folder().write("runs/5/journal.jsonl", "garbage\n");
  const auto outcome = sweep({"history", "runs/", "runs/2/", "--json", "-o", "runs/history.html"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("runs/5 is passed over, since it is damaged"));
  const auto series = nlohmann::json::parse(outcome.out)["series"][0];
  EXPECT_EQ(series["runs"].size(), 4);
  EXPECT_EQ(series["changes"][0]["folder"], "runs/3");
  EXPECT_THAT(series["changes"][0]["differences"].get<Words>(),
              ElementsAre(HasSubstr("code"), "env.HF_TOKEN: *** -> *** (a secret differs)",
                          "env.NCCL_ALGO: none -> Ring"));
  EXPECT_THAT(support::read_file(folder() / "runs/history.html"),
              AllOf(HasSubstr("<svg"), Not(HasSubstr("hush"))));
  EXPECT_THAT(sweep({"history", "runs", "--metric", "p99", "-o", "runs/history.html"}).out,
              HasSubstr("No change shown in p99 (ms) over 4 runs"));

  folder().write("runs/3/resolved-experiment.yaml", "[");
  EXPECT_THAT(sweep({"history", "runs", "--json"}).out,
              AllOf(HasSubstr("cannot be read)"), HasSubstr("-0.08")));
}

TEST_F(Nightly, HistoryBlamesOnlyTheImageThatThePointRanIn) {
  for (const std::string night : {"1", "2", "3", "4"}) {
    const std::string run = "runs/" + night;
    const std::string id = night < "3" ? "a" : "b";
    run_night(run, night < "3" ? 1000 : 900, 50, {"--set", "tag=old"});
    // No container runs here, so the images are written into the run afterwards.
    const auto append = [&](const std::string& file, const std::string& line) {
      folder().write(run + file,
                     support::read_file(folder() / (run + file)).append(line).append("\n"));
    };
    append("/resolved-experiment.yaml", "image: 'server:{{tag}}'");
    const nlohmann::json facts{{"image_id (server:old)", id}, {"image_id (server:new)", id}};
    append("/journal.jsonl", R"({"format":2,"record":"hosts_seen","hosts":[{"host":"local0",)"
                             R"("facts":)" +
                                 facts.dump() + "}]}");
  }
  const auto json = nlohmann::json::parse(sweep({"history", "runs", "--json"}).out);
  EXPECT_THAT(json["series"][0]["changes"][0]["differences"].get<Words>(),
              ElementsAre("image_id (server:old): a -> b"));
}

TEST_F(Nightly, HistoryTakesTheRunsOfEveryReleaseAndRefusesBadUsage) {
  const auto released = support::source_folder() / "tests/compatibility";
  const std::string first = released / "0.1.0/runs";
  const auto all =
      sweep({"history", first, released / "0.2.0/runs", released / "0.3.0/runs", "--json"});
  ASSERT_EQ(all.status, 0) << all;
  const auto json = nlohmann::json::parse(all.out);
  for (const char* run :
       {"0.1.0/runs/flags", "0.2.0/runs/slurm", "0.2.0/runs/steady", "0.3.0/runs/evidence"}) {
    EXPECT_THAT(json["series"].dump(), HasSubstr(run));
  }
  EXPECT_THAT(json["passed_over"].dump(),
              AllOf(HasSubstr("sweep qualify"), HasSubstr("would run 3 of its 8 trials")));

  folder().write("mine.html", "<p>mine</p>");
  create_directory(folder() / "empty");
  const std::vector<std::pair<Words, std::string>> cases{
      {{"nowhere"}, "there is no folder \"nowhere\""},
      {{"empty"}, "there is no finished run"},
      {{first, "--metric", "thruput"}, "throughput"},
      {{first, "-o", "h.json"}, "does not end in .html"},
      {{first, "-o", "mine.html"}, "is not a report of sweep"}};
  for (const auto& [arguments, message] : cases) {
    const auto outcome = sweep(Words{"history"} + arguments);
    EXPECT_EQ(outcome.status, 2) << outcome;
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
  EXPECT_EQ(support::read_file(folder() / "mine.html"), "<p>mine</p>");
}

}  // namespace
