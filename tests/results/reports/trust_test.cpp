// What reports must tell, and what they must not: doubts, true hosts, spellings and secrets.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "results/analysis/comparison.h"
#include "results/formats/tensorboard.h"
#include "results/formats/writers.h"
#include "results/parameters.h"
#include "results/report/formats.h"
#include "results/report/own_reports.h"
#include "results/report/report.h"
#include "results/report/save.h"
#include "results/secrets.h"
#include "results/telemetry/telemetry.h"
#include "results/views/comparison/comparison_view.h"
#include "results/views/sweep/sweep_view.h"
#include "tests/results/reports/made_up_run.h"
#include "tests/support/files.h"

namespace results {
namespace {

using support::grid_point;
using support::MadeUpRun;
using support::number;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// By the formats' names.
std::map<std::string, std::string> every_report_of(const MadeUpRun& made) {
  const results::Run run = made.run();
  const Summary summary = summarize(run);
  std::map<std::string, std::string> reports;
  for (const ReportFormat& format : report_formats()) {
    std::ostringstream text;
    if (format.write != nullptr) {
      format.write(summary, text);
    } else {
      for (const auto& file : tensorboard_files(summary)) text << file.second;
    }
    reports[std::string(format.name)] = text.str();
  }
  return reports;
}

std::vector<std::string> doubts_of_run(const results::Run& run) {
  const Summary summary = summarize(run);
  auto [lines, warnings] = SweepView(summary).closing_notes();
  lines.resize(warnings);
  return lines;
}

TEST(Doubts, AreInEveryFormatAndNeverBest) {
  MadeUpRun made;
  made.measured(grid_point(8, 1), {100});
  AttemptEnd& end = made.measured(grid_point(8, 2), {190});
  for (const auto& [format, text] : every_report_of(made)) {
    EXPECT_THAT(text, AllOf(Not(HasSubstr("in doubt")), Not(HasSubstr("doubtful")))) << format;
  }
  end.warnings = end.doubts = {"one step decides"};
  const auto reports = every_report_of(made);
  for (const auto& [format, text] : reports) EXPECT_THAT(text, HasSubstr(end.doubts[0])) << format;
  EXPECT_EQ(reports.at("tsv"),
            "\t# GPUs = 1\t# GPUs = 2\twarnings\n"
            "Batch size = 8\t100\t190\t# GPUs = 2: one step decides\n");

  const results::Run run = made.run();
  const Summary summary = summarize(run);
  EXPECT_EQ(summary.best, 0);
  std::ostringstream comparison;
  write_text(ComparisonView(compare_runs(summary, summary, 0.03)), comparison);
  EXPECT_THAT(comparison.str(), HasSubstr("new: one step decides"));

  made.attempts[0].end->doubts = {"another"};
  EXPECT_THAT(every_report_of(made).at("html"),
              AllOf(HasSubstr("No point is named best"), HasSubstr("against GPUs")));
}

TEST(Doubts, OfEfficiencyAllowForNoise) {
  const auto doubts_at = [](const std::vector<double>& one, const std::vector<double>& two) {
    MadeUpRun made;
    made.measured(grid_point(8, 1), one);
    made.measured(grid_point(8, 2), two);
    return doubts_of_run(made.run());
  };
  EXPECT_THAT(doubts_at({100}, {400}), ElementsAre(HasSubstr("200% is well above 100%")));
  EXPECT_THAT(doubts_at({99, 100, 101}, {238, 240, 242}), ElementsAre(HasSubstr("120%")));
  EXPECT_THAT(doubts_at({100}, {240}), IsEmpty());
  EXPECT_THAT(doubts_at({100, 100}, {210, 210}), IsEmpty());
  EXPECT_THAT(doubts_at({70, 100, 130}, {200, 270, 340}), IsEmpty());
}

TEST(Doubts, OfIdleGpusNeedMoreThanAQuietSample) {
  const auto doubts_after = [](const std::vector<std::pair<int, std::string>>& phases) {
    TelemetryReader reader;
    for (const auto& [seconds, lines] : phases) {
      for (int i = 0; i < seconds; ++i) reader.feed(lines);
    }
    MadeUpRun made;
    made.gpus_per_node = 2;
    made.measured(grid_point(8, 1), {100}).telemetry = {{"h1", reader.samples().values()}};
    return doubts_of_run(made.run());
  };
  const std::string both = "GPU-a, 90, 900, 300, 1400, 0x0\nGPU-b, 80, 900, 300, 1400, 0x0\n";
  const std::string one = "GPU-a, 90, 900, 300, 1400, 0x0\nGPU-b, 0, 900, 60, 1400, 0x0\n";
  const std::string resting = "GPU-a, 0, 4, 40, 210, 0x1\nGPU-b, 0, 4, 40, 210, 0x1\n";
  const std::string loading = "GPU-a, 0, 900, 60, 1400, 0x0\nGPU-b, 0, 900, 60, 1400, 0x0\n";
  const std::string vague = "GPU-a, 0, 0, 40, 1530, 0x0\nGPU-b, 0, 0, 40, 1530, 0x0\n";
  EXPECT_THAT(doubts_after({{3, one}}), ElementsAre(HasSubstr("1 of its 2 GPUs stayed idle")));
  EXPECT_THAT(doubts_after({{5, resting}}), ElementsAre(HasSubstr("2 of its 2 GPUs")));
  EXPECT_THAT(doubts_after({{90, vague}}), ElementsAre(HasSubstr("2 of its 2 GPUs")));
  EXPECT_THAT(doubts_after({{1, one}}), IsEmpty());
  EXPECT_THAT(doubts_after({{2, resting}}), IsEmpty());
  EXPECT_THAT(doubts_after({{20, vague}}), IsEmpty());
  EXPECT_THAT(doubts_after({{300, resting}, {10, one}, {1, both}}), IsEmpty());
  EXPECT_THAT(doubts_after({{300, resting}, {30, loading}}), IsEmpty());
}

TEST(Doubts, OfThreadingLieOnTheBaselineAndReachItsEfficiencies) {
  MadeUpRun made;
  made.measured(grid_point(8, 1), {100});
  made.measured(grid_point(8, 2), {190}).threads_limited = true;
  EXPECT_THAT(doubts_of_run(made.run()),
              ElementsAre(AllOf(HasSubstr("num_nodes=1"), HasSubstr("OMP_NUM_THREADS"))));
  const auto larger = nlohmann::json::parse(every_report_of(made).at("json"))["points"][1];
  EXPECT_EQ(larger["best"], true);
  EXPECT_THAT(larger["warnings"].dump(), HasSubstr("its baseline is in doubt"));
  made.attempts[0].end->threads_limited = true;
  EXPECT_THAT(doubts_of_run(made.run()), IsEmpty());
}

TEST(Doubts, OfOtherCodeFollowTheFactsUnderWhichEachAttemptBegan) {
  MadeUpRun made;
  made.start.hosts = {{"h1", {{"upload", "old"}}}};
  made.measured(grid_point(8, 1), {100});
  made.planned(grid_point(16, 1));
  results::Run run = made.run();
  run.apply(HostsSeen{{{"h1", {{"upload", "new"}}}}});
  EXPECT_THAT(doubts_of_run(run), IsEmpty());
  run.apply(AttemptStart{.trial_id = "t1", .hosts = {"h1"}});
  run.apply(AttemptEnd{.trial_id = "t1", .metrics = {{"throughput", 50}}});
  EXPECT_THAT(doubts_of_run(run), ElementsAre(HasSubstr("batch_size=8 num_nodes=1: it ran other")));
}

TEST(Comparing, FailsAPointOnlyWhereMoreOfItsRepeatsCrashThanBefore) {
  MadeUpRun made;
  made.measured(grid_point(8, 1), {100, 100});
  const results::Run sound = made.run();
  made.failed(grid_point(8, 1), Status::lost);
  const results::Run unlucky = made.run();
  made.failed(grid_point(8, 1), Status::failed, "gpu_oom");
  const results::Run crashing = made.run();
  const auto regressions = [](const results::Run& before, const results::Run& after) {
    return compare_runs(summarize(before), summarize(after), 0.03).regressions();
  };
  EXPECT_EQ(regressions(sound, crashing), 1);
  EXPECT_EQ(regressions(sound, unlucky), 0);
  EXPECT_EQ(regressions(crashing, crashing), 0);
  EXPECT_EQ(regressions(crashing, sound), 0);
}

TEST(TrialHosts, AreThoseOfItsProcesses) {
  MadeUpRun made;
  made.start.hosts = {{"h1"}, {"own"}};
  made.measured(grid_point(8, 1), {100}).telemetry = {{"h1", {{"gpu_power_w", 40}}},
                                                      {"own", {{"gpu_power_w", 200}}}};
  auto& processes = made.attempts[0].start.processes;
  processes[0].host = "own";
  processes.push_back({.kind = ProcessKind::telemetry, .host = "h1"});
  const auto reports = every_report_of(made);
  for (const char* format : {"trace", "pkb", "svg"}) {
    EXPECT_THAT(reports.at(format), AllOf(HasSubstr("own"), Not(HasSubstr("h1")))) << format;
  }
  const auto json = nlohmann::json::parse(reports.at("json"));
  EXPECT_EQ(json["trials"][0]["hosts"].dump(), R"(["own"])");
  EXPECT_EQ(json["points"][0]["telemetry"]["gpu_power_w"], 200);
  EXPECT_EQ(json["node_seconds"]["measuring"], 6);
  EXPECT_EQ(json["node_seconds"]["idle"], 8);
}

TEST(Spellings, MakeAnAxisTextOnlyWhereNumbersWouldMislead) {
  const auto is_text = [](const std::vector<std::string>& values) {
    Parameters all;
    for (const std::string& value : values) all.push_back({"x", value, true});
    return axes_kept_as_text({&all}).contains("x");
  };
  EXPECT_TRUE(is_text({"2.1", "2.10"}));
  EXPECT_TRUE(is_text({"2.10", "2.11"}));
  EXPECT_TRUE(is_text({"0.9", "0.10"}));
  EXPECT_TRUE(is_text({"7", "007"}));
  EXPECT_FALSE(is_text({"0.05", "0.10"}));
  EXPECT_FALSE(is_text({"1e-3", "1.0", "100", "2.5"}));
}

TEST(PkbSamples, HaveLabelsThatSplitAsItsPublisherSplitsThem) {
  MadeUpRun made;
  made.measured({{"a", "x|,|y"}, number("num_nodes", 1)}, {5});
  const auto sample = nlohmann::json::parse(every_report_of(made).at("pkb"));
  EXPECT_EQ(sample["labels"],
            "|a:x| ,|y|,|hosts:h1|,|num_nodes:1|,|repeat:0|,|total_gpus:1|,|trial_id:t0|");
  EXPECT_EQ(sample["sample_uri"], "r1-t0-1-throughput");
}

TEST(StepSeries, OfTimesIsNotCalledARate) {
  MadeUpRun made;
  made.start.metrics = {{"iteration_time", "ms", true}};
  made.measured(grid_point(8, 1), {100});
  auto reports = every_report_of(made);
  EXPECT_THAT(reports.at("html"), HasSubstr("iteration_time (ms) over time"));
  EXPECT_THAT(reports.at("trace"), HasSubstr("iteration_time (ms)"));
  EXPECT_THAT(reports.at("tensorboard"), HasSubstr("progress/step_time"));
  made.start.experiment = "metrics: [{name: iteration_time}, {name: r, steps: true}]";
  EXPECT_THAT(every_report_of(made).at("html"), HasSubstr("Rate over time"));
}

TEST(Secrets, AreToldByTheirNames) {
  for (const char* name :
       {"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "hf_token", "GITHUB_TOKEN_2", "WANDB_API_KEY",
        "OPENAI_KEY", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "PGPASSWORD", "DB_PASS",
        "MYSQL_PWD", "GOOGLE_APPLICATION_CREDENTIALS"}) {
    EXPECT_TRUE(names_a_secret(name)) << name;
  }
  for (const char* name : {"MAX_TOKENS", "TOKENIZERS_PARALLELISM", "EOS_TOKEN", "TOKEN_LIMIT",
                           "HF_TOKEN_PATH", "NCCL_IB_PKEY", "SORT_KEY", "PATH", "PWD", "BYPASS"}) {
    EXPECT_FALSE(names_a_secret(name)) << name;
  }
}

TEST(Secrets, AreToldFromSwitchesAndFieldsByTheirValues) {
  for (const char* name :
       {"USE_AUTH_TOKEN", "PASS", "FIRST_API_TOKEN", "MASK_API_TOKEN", "ACME_KEY"}) {
    EXPECT_TRUE(is_secret_setting(name, "x7Kq92mz")) << name;
    for (const char* value : {"1", "true", "False"}) {
      EXPECT_FALSE(is_secret_setting(name, value)) << name << "=" << value;
    }
  }
  EXPECT_FALSE(names_a_secret("DATA_KEY"));
  EXPECT_FALSE(is_secret_setting("VIDEO_KEY", "pixel_values"));
  EXPECT_TRUE(is_secret_setting("DATA_KEY", "0123456789abcdef0123456789abcdef"));
  EXPECT_TRUE(is_secret_setting("WANDB_KEY", "images"));
}

TEST(OwnReports, AreRecognisedInEveryFormatAndOtherFilesAreNot) {
  const support::TempFolder folder;
  std::vector<MadeUpRun> runs(5);
  runs[1].failed(grid_point(8, 1), Status::failed);
  runs[2].measured(grid_point(8, 1), {1}).doubts = {"odd"};
  for (int i = 0; i < 2; ++i) {
    runs[3].measured(grid_point(i, 1), {1}).doubts = {"odd"};
    runs[4].measured({{"v", "2.10", true}, number("x", i), number("num_nodes", 1)}, {1, 2});
  }
  for (const MadeUpRun& made : runs) {
    for (const auto& [format, text] : every_report_of(made)) {
      const char* const name = format == "tensorboard" ? tensorboard_file_name : "file";
      EXPECT_TRUE(holds_report_or_nothing(folder.write(name, text))) << format << '\n' << text;
    }
  }
  for (const char* text :
       {"num_nodes,total_gpus,throughput\n1,1,5\n", "## Notes\n\nThe run was slow.\n", "{}\n",
        "num_nodes  x\n---------  -\n1  2\n\nmine\n", "<!DOCTYPE html>\n<p>mine</p>", "local: 1\n",
        R"({"format":2,"record":"run_start"})", R"(<svg xmlns="http://www.w3.org/2000/svg"/>)"}) {
    EXPECT_FALSE(holds_report_or_nothing(folder.write("file", text))) << text;
  }
}

}  // namespace
}  // namespace results
