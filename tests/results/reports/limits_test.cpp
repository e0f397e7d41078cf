#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <random>
#include <sstream>

#include "results/analysis/lists.h"
#include "results/formats/tensorboard.h"
#include "results/report/formats.h"
#include "results/report/own_reports.h"
#include "results/views/sweep/sweep_view.h"
#include "tests/results/reports/made_up_run.h"
#include "tests/support/files.h"

namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

class LimitReports : public ::testing::Test {
 protected:
  LimitReports() {
    made_up().start.metrics.push_back({"p99", "ms", true});
    made_up().start.limits = {"p99 <= 100"};
  }

  support::MadeUpRun& made_up() { return made_up_; }

  results::AttemptEnd& served(int batch_size, double rate, double p99) {
    auto& end = made_up_.measured(support::grid_point(batch_size, 1), {rate});
    end.metrics["p99"] = p99;
    return end;
  }

  const results::Summary& summary() {
    run_ = made_up_.run();
    return summary_ = results::summarize(run_);
  }

  std::string report(std::string_view name) {
    std::ostringstream text;
    std::ranges::find(results::report_formats(), name, &results::ReportFormat::name)
        ->write(summary(), text);
    return text.str();
  }

  std::vector<std::string> of_points(const char* key) {
    const auto json = nlohmann::json::parse(report("json"));
    return results::mapped(json["points"], [&](const nlohmann::json& point) {
      return point.contains(key) ? point[key].dump() : "absent";
    });
  }

  std::string chart() { return results::trade_off_chart(summary()).value().drawing.element(""); }

 private:
  support::MadeUpRun made_up_;
  results::Run run_;
  results::Summary summary_;
};

TEST_F(LimitReports, EveryFormatHasTheBestPointWithinTheLimitsAndTheFront) {
  served(1, 100, 20);
  served(2, 300, 100);
  served(3, 250, 101);
  served(4, 400, 200);
  made_up().measured(support::grid_point(5, 1), {999});
  made_up().failed(support::grid_point(6, 1), results::Status::failed, "gpu_oom");
  EXPECT_THAT(of_points("within_limits"),
              ElementsAre("true", "true", "false", "false", "false", "false"));
  EXPECT_THAT(of_points("pareto"), ElementsAre("true", "true", "false", "true", "false", "false"));
  EXPECT_THAT(of_points("best"), ElementsAre("false", "true", "false", "false", "false", "false"));
  EXPECT_EQ(of_points("limit_objections")[3], R"(["breaks p99 <= 100 with p99=200.0"])");
  EXPECT_THAT(results::SweepView(summary()).notes().lines,
              Contains(AllOf(HasSubstr("batch_size=5"), HasSubstr("p99 was not measured"))));
  for (const auto* format : {"table", "md", "html", "svg"}) {
    EXPECT_THAT(report(format), HasSubstr("best throughput within the limits was 300.0")) << format;
  }
  for (const auto* format : {"csv", "tsv", "pkb", "trace"}) {
    EXPECT_THAT(report(format), AllOf(HasSubstr("within_limits"), HasSubstr("pareto"))) << format;
  }
  const auto files = results::tensorboard_files(summary());
  EXPECT_THAT(files, Contains(::testing::Pair(::testing::_, HasSubstr("scaling/within_limits"))));
}

TEST_F(LimitReports, NoPointIsBestWhereNoneKeepsTheLimitsAndTheReportIsStillKnownAsOurs) {
  served(1, 100, 200);
  EXPECT_THAT(of_points("best"), ElementsAre("false"));
  EXPECT_THAT(report("table"), HasSubstr("No point is named best, since none keeps the limits."));
  const support::TempFolder folder;
  for (int batch_size = 2; batch_size < 4; ++batch_size) {
    for (const auto* format : {"table", "md", "csv", "tsv", "pkb"}) {
      EXPECT_TRUE(results::holds_report_or_nothing(folder.write("report", report(format))))
          << format;
    }
    served(batch_size, 50, 20);
  }
}

TEST_F(LimitReports, TheMarksAreThereOnlyWhereTheExperimentAsksForThem) {
  served(1, 100, 20);
  made_up().start.limits = {"throughput / total_gpus > 50 && batch_size < 2"};
  EXPECT_THAT(of_points("within_limits"), ElementsAre("true"));
  EXPECT_THAT(of_points("pareto"), ElementsAre("absent"));
  made_up().start.limits.clear();
  made_up().start.pareto = {"p99", "throughput"};
  EXPECT_THAT(of_points("within_limits"), ElementsAre("absent"));
  EXPECT_THAT(of_points("pareto"), ElementsAre("true"));
}

TEST_F(LimitReports, TheMeanDecidesAndACloseCallIsMarked) {
  for (const double p99 : {90, 108, 96}) served(1, 100, p99);
  for (const double p99 : {97.0, 97.1, 96.9}) served(2, 50, p99);
  EXPECT_THAT(of_points("within_limits"), ElementsAre("true", "true"));
  EXPECT_THAT(of_points("close_call"), ElementsAre("true", "false"));
  EXPECT_THAT(report("md"), HasSubstr("p99 98.00 ms, which is too close to call"));
}

TEST_F(LimitReports, APointInDoubtIsNeitherBestNorOnTheFront) {
  served(1, 100, 20);
  served(2, 900, 10).doubts = {"the loss is NaN"};
  EXPECT_THAT(of_points("best"), ElementsAre("true", "false"));
  EXPECT_THAT(of_points("pareto"), ElementsAre("true", "false"));
}

TEST_F(LimitReports, ALimitThatCannotBeWorkedOutIsNotKept) {
  served(1, 100, 0);
  for (const auto* limit : {"throughput / p99 > 1", "p99 <", "gone < 1"}) {
    made_up().start.limits = {limit};
    EXPECT_THAT(of_points("within_limits"), ElementsAre("false")) << limit;
    EXPECT_THAT(report("md"), HasSubstr("cannot be checked")) << limit;
  }
}

TEST_F(LimitReports, TheFrontIsWhatComparingAllPairsGives) {
  made_up().start.metrics.push_back({"memory", "GiB", true});
  std::mt19937 random(4);
  for (int round = 0; round < 40; ++round) {
    made_up().start.trials.clear();
    made_up().attempts.clear();
    made_up().start.pareto = {"throughput", "p99", "memory"};
    made_up().start.pareto.resize(2 + round % 2);
    std::vector<std::vector<int>> gains;
    for (int i = 0; i < 20; ++i) {
      auto& gain = gains.emplace_back(3);
      for (int& value : gain) value = static_cast<int>(random() % 6);
      served(i, 1 + gain[0], 9 - gain[1]).metrics["memory"] = 9 - gain[2];
      gain.resize(made_up().start.pareto.size());
    }
    const auto& points = summary().points;
    for (std::size_t i = 0; i < gains.size(); ++i) {
      const auto beats_it = [&](const auto& other) {
        return other != gains[i] && std::ranges::equal(other, gains[i], std::greater_equal());
      };
      ASSERT_EQ(points[i].is_on_front, std::ranges::none_of(gains, beats_it)) << round << " " << i;
    }
  }
}

TEST_F(LimitReports, TheChartShowsLimitsAndParametersAsText) {
  made_up().start.limits = {"p99 <= 100 && 50 < throughput", "p99 < 70 || batch_size > 0"};
  served(1, 100, 20);
  made_up()
      .measured({{"batch_size", "</text><script>"}, support::number("num_nodes", 1)}, {300})
      .metrics["p99"] = 120;
  EXPECT_THAT(chart(),
              AllOf(HasSubstr(">p99 &lt;= 100</text>"), HasSubstr(">50 &lt; throughput</text>"),
                    Not(HasSubstr(">p99 &lt; 70</text>")), HasSubstr(">batch_size=1</text>"),
                    HasSubstr("&lt;script&gt;"), Not(HasSubstr("<script>"))));
}

TEST_F(LimitReports, TheChartHasAPlaceForAnyValues) {
  for (const auto& values : std::vector<std::vector<double>>{{0},
                                                             {5, 5},
                                                             {-3, 4},
                                                             {1e-9, 1e-8, 1e12},
                                                             {1e-300, 1, 1e300},
                                                             {-1.7e308, 1.7e308},
                                                             {1, 2, 1.79e308}}) {
    made_up().start.trials.clear();
    made_up().attempts.clear();
    int batch_size = 0;
    for (const double value : values) served(++batch_size, value, value);
    EXPECT_THAT(chart(), Not(::testing::ContainsRegex("nan|inf"))) << values.back();
  }
}

}  // namespace
