// A point's breakdown, from the traces through the journal into each report.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "results/analysis/selection.h"
#include "results/analysis/stored_run.h"
#include "results/profile/breakdown.h"
#include "results/report/formats.h"
#include "results/report/own_reports.h"
#include "results/views/sweep/point_profiles.h"
#include "tests/results/reports/made_up_run.h"
#include "tests/support/files.h"
#include "tests/support/made_up_trace.h"

namespace {

using support::steps_trace;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;

class ProfileReport : public ::testing::Test {
 protected:
  void add_point(const std::string& batch, double rate, const std::vector<std::string>& traces) {
    const int nodes = static_cast<int>(traces.size());
    const results::Parameters point{support::number(batch, 64),
                                    support::number("num_nodes", nodes)};
    made_.measured(point, {rate});
    const results::AttemptStart& measured = made_.attempts.back().start;
    for (const results::ProcessRecord& process : measured.processes) {
      for (const auto stream : {results::LogStream::out, results::LogStream::err})
        folder_.write(results::RunFolder("").log_file(measured, process, stream), "");
    }
    results::Trial trial = made_.start.trials.back();
    trial.id += "-profile";
    trial.profiled = true;
    made_.start.profiled_trials.push_back(trial);
    results::AttemptEnd end{.trial_id = trial.id};
    for (int rank = 0; rank < nodes; ++rank) {
      const std::string path = fmt::format("traces/{}-{}.json", nodes, rank);
      folder_.write(path, traces[rank]);
      end.profile_files.push_back({path, "torch", rank, fmt::format("gpu0{}", rank + 1)});
    }
    end.breakdown = results::break_down_files(folder_.path(), end.profile_files);
    made_.attempts.push_back({{.trial_id = trial.id}, end});
  }

  results::RunFolder stored() const {
    made_.store(folder_.path());
    return results::RunFolder(folder_.path());
  }
  static std::string report(const results::Run& run, std::string_view format) {
    std::ostringstream out;
    std::ranges::find(results::report_formats(), format, &results::ReportFormat::name)
        ->write(results::summarize(run), out);
    return out.str();
  }
  static nlohmann::json profile_at(const results::Run& run, std::size_t point) {
    return nlohmann::json::parse(report(run, "json"))["points"][point]["profile"];
  }

  support::TempFolder folder_;
  support::MadeUpRun made_;
};

TEST_F(ProfileReport, EachFormatSaysWhereTheLostTimeWentWithoutTheTraces) {
  add_point("batch_size", 640, {steps_trace(0, 100e3, 9e3, 1e3)});
  add_point(
      "batch_size", 640,
      {steps_trace(0, 100e3, 9e3, 101e3, "<script>x</script>"), steps_trace(1, 100e3, 59e3, 51e3)});
  const results::RunFolder folder = stored();
  remove_all(folder_ / "traces");
  const results::Run run = folder.read();

  const std::string sentence =
      "a step takes 210.0 ms against 110.0 ms on 1 GPU: 75% of the lost time is communication that "
      "nothing overlaps and 25% is idle time; rank 1 on gpu02 holds the others up.";
  for (const char* format : {"table", "md", "html", "json"}) {
    const std::string text = report(run, format);
    EXPECT_THAT(text, AllOf(HasSubstr(sentence), HasSubstr("least in 5 of 5 steps"))) << format;
    EXPECT_TRUE(results::holds_report_or_nothing(folder_.write("report", text))) << format;
  }
  EXPECT_THAT(report(run, "html"),
              AllOf(HasSubstr("2 GPUs (50% efficient)"), HasSubstr("1 GPU (baseline)"),
                    HasSubstr("&lt;script&gt;x"), Not(HasSubstr("<script>"))));
  auto profile = profile_at(run, 1);
  EXPECT_EQ(profile["straggler"]["rank"], 1);
  EXPECT_EQ(profile["straggler"]["host"], "gpu02");
  EXPECT_EQ(profile["ranks"][0]["exposed_communication"], 0.505);
  EXPECT_TRUE(profile_at(run, 0).at("straggler").is_null());
}

TEST_F(ProfileReport, NamesTheSameBaselineInASortedReport) {
  add_point("batch_size", 640, {steps_trace(0, 10, 0, 10)});
  add_point("batch_size", 1000, {steps_trace(0, 10, 0, 20), steps_trace(1, 10, 0, 20)});
  const results::Run run = made_.run();
  const auto sorted = results::select_points(results::summarize(run), {.sort = "throughput"});
  EXPECT_THAT(results::step_parts_chart(sorted).value().drawing.element(""),
              AllOf(HasSubstr("1 GPU (baseline)"), HasSubstr("2 GPUs (78% efficient)")));
}

TEST_F(ProfileReport, WithStrongScalingTheIdealStepShrinks) {
  add_point("global_batch_size", 640, {steps_trace(0, 99e3, 0, 1e3)});
  add_point("global_batch_size", 800,
            {steps_trace(0, 49.5e3, 0, 30.5e3), steps_trace(1, 49.5e3, 0, 30.5e3)});
  EXPECT_THAT(report(made_.run(), "table"),
              HasSubstr("(ideally 50.00 ms): 100% of the lost time is communication that nothing "
                        "overlaps; no rank stands out."));
}

TEST_F(ProfileReport, ADamagedTraceCostsOnlyItsRankAndReparsingReadsItAgain) {
  add_point("batch_size", 640, {"no trace"});
  const std::string whole = steps_trace(1, 10, 0, 10);
  add_point("batch_size", 1000, {steps_trace(0, 10, 0, 10), whole.substr(0, 500)});
  const results::RunFolder folder = stored();
  folder_.write("traces/2-1.json", whole);

  auto json = nlohmann::json::parse(report(folder.read(), "json"));
  EXPECT_FALSE(json["points"][0].contains("profile"));
  EXPECT_EQ(json["points"][0]["status"], "ok");
  EXPECT_EQ(json["points"][1]["profile"]["ranks"].size(), 1);
  EXPECT_THAT(json["notes"].get<std::vector<std::string>>(),
              AllOf(Contains(HasSubstr("1-0.json is not a trace")),
                    Contains(HasSubstr("2-1.json is cut short"))));

  const auto rules = std::make_shared<const results::LogRules>(results::metrics_of_old_script(),
                                                               std::vector<results::Cause>());
  EXPECT_EQ(profile_at(results::reparse_stored_run(folder, rules), 1)["ranks"].size(), 2);
}

}  // namespace
