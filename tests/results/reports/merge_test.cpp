// Merging runs, and comparing runs whose grids differ.
#include "results/analysis/merge.h"

#include <gmock/gmock.h>

#include "results/analysis/cluster_time.h"
#include "results/analysis/comparison.h"
#include "results/analysis/lists.h"
#include "results/text.h"
#include "results/views/comparison/comparison_view.h"
#include "results/views/run/point_columns.h"
#include "results/views/run/trial_columns.h"
#include "tests/results/reports/made_up_run.h"

namespace results::merge_test {
namespace {

using support::grid_point;
using support::MadeUpRun;
using support::number;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

MadeUpRun one_result(const std::string& id, double value,
                     const std::map<std::string, std::string>& facts = {},
                     const Parameters& point = {number("num_nodes", 1)}) {
  MadeUpRun made;
  made.start.run_id = id;
  made.start.hosts = {{"h1", facts}};
  made.measured(point, {value});
  return made;
}

RunToMerge part(const MadeUpRun& made, Circumstances settings = {}) {
  return {made.start.run_id, made.run(), std::move(settings)};
}

// Each point with the values of its headline.
std::vector<std::string> merged_rows(const std::vector<RunToMerge>& parts) {
  const results::Run run = merge_runs(parts);
  const Summary summary = summarize(run);
  return mapped(summary.points, [&](const Point& point) {
    std::string row = describe(point.parameters()) + ":";
    if (const auto* headline = summary.headline_of(point)) {
      for (const double value : headline->sample.values) row += " " + std::to_string(int(value));
    }
    return row + (point.doubts.empty() ? "" : "?");
  });
}

TEST(Merging, PoolsEqualPointsAndCountsACopyOnce) {
  const auto a = one_result("a", 10, {{"memory_kb", "1"}}, grid_point(8, 1));
  const auto b = one_result("b", 20, {{"memory_kb", "2"}},
                            {number("num_nodes", 1), {"batch_size", "8.0", true}});
  EXPECT_THAT(merged_rows({part(a), part(b), part(a)}),
              ElementsAre("batch_size=8 num_nodes=1: 10 20"));
}

TEST(Merging, CountsOnceWhatTwoCopiesShareThatGainedOtherAxes) {
  MadeUpRun a = one_result("a", 10);
  a.measured({number("num_nodes", 1)}, {20});
  MadeUpRun b = a;
  for (Trial& trial : b.start.trials) trial.parameters.push_back(number("gpus_per_node", 1));
  b.measured({number("num_nodes", 1), number("gpus_per_node", 2)}, {30});
  EXPECT_THAT(merged_rows({part(a), part(b)}),
              ElementsAre("num_nodes=1 gpus_per_node=1: 10 20", "num_nodes=1 gpus_per_node=2: 30"));
  const results::Run run = merge_runs({part(a), part(b)});
  EXPECT_DOUBLE_EQ(time_spent(summarize(run)).measuring, 3 * 6);
}

TEST(Merging, TakesATrialFromTheCopyThatFinishedIt) {
  MadeUpRun early = one_result("a", 10);
  MadeUpRun late = early;
  early.begun({number("num_nodes", 1)});
  early.planned({number("num_nodes", 1)});
  late.measured({number("num_nodes", 1)}, {20, 30});
  for (const auto& parts : {std::vector{part(early), part(late)}, {part(late), part(early)}}) {
    EXPECT_THAT(merged_rows(parts), ElementsAre("num_nodes=1: 10 20 30"));
    EXPECT_EQ(merge_runs(parts).start().trials.size(), 3);
  }
}

TEST(Merging, GivesWhatDiffersAColumn) {
  const auto rows = [](const std::map<std::string, std::string>& was,
                       const std::map<std::string, std::string>& is) {
    return merged_rows({part(one_result("a", 10, was)), part(one_result("b", 20, is))});
  };
  EXPECT_THAT(rows({{"upload", "aaa"}}, {{"upload", "bbb"}}),
              ElementsAre("code=aaa num_nodes=1: 10", "code=bbb num_nodes=1: 20"));
  EXPECT_THAT(
      rows({{"image", "x"}, {"image_content", "1"}}, {{"image", "x"}, {"image_content", "2"}}),
      ElementsAre("image_content=1 num_nodes=1: 10", "image_content=2 num_nodes=1: 20"));
  EXPECT_THAT(rows({{"kernel", "5"}}, {{"kernel", "6"}}),
              ElementsAre("kernel=5 num_nodes=1: 10", "kernel=6 num_nodes=1: 20"));

  auto elsewhere = one_result("b", 20, {{"kernel", "6"}});
  elsewhere.start.hosts[0].host = "h2";
  EXPECT_THAT(merged_rows({part(one_result("a", 10, {{"kernel", "5"}})), part(elsewhere)}),
              ElementsAre("hosts=h1 num_nodes=1: 10", "hosts=h2 num_nodes=1: 20"));
  EXPECT_THAT(
      merged_rows({part(one_result("a", 10), {{"image", "x:1"}}),
                   part(one_result("b", 20), {{"image", "x:2"}, {"env.A", "1"}})}),
      ElementsAre("image=x:1 env.A=null num_nodes=1: 10", "image=x:2 env.A=1 num_nodes=1: 20"));
}

TEST(Merging, KeepsApartOtherGpuCountsMapsAndMissingAxes) {
  MadeUpRun wide;
  wide.start.hosts = {{"h1", {}}};
  wide.gpus_per_node = 2;
  wide.measured({number("num_nodes", 1)}, {20});
  EXPECT_THAT(merged_rows({part(one_result("a", 10)), part(wide)}),
              ElementsAre("num_nodes=1 gpus_per_node=1: 10", "num_nodes=1 gpus_per_node=2: 20"));

  const auto model = [](int layers) {
    return Parameters{
        {.name = "model", .text = "small", .fields = {number("model.layers", layers)}},
        number("num_nodes", 1)};
  };
  EXPECT_THAT(
      merged_rows(
          {part(one_result("a", 10, {}, model(12))), part(one_result("b", 20, {}, model(24)))}),
      ElementsAre("run=a model=small num_nodes=1: 10", "run=b model=small num_nodes=1: 20"));
  EXPECT_THAT(
      merged_rows({part(one_result("a", 10)), part(one_result("b", 20, {}, grid_point(8, 1)))}),
      ElementsAre("num_nodes=1: 10", "num_nodes=1 batch_size=8: 20"));
}

TEST(Merging, NeverAveragesAcrossUnits) {
  auto tokens = one_result("b", 20);
  tokens.start.metrics[0].unit = "tokens/s";
  const results::Run run = merge_runs({part(one_result("a", 10)), part(tokens)});
  const Summary summary = summarize(run);
  EXPECT_THAT(summary.points.at(0).metrics.at("throughput").sample.values, ElementsAre(10));
  EXPECT_THAT(summary.points.at(0).metrics.at("throughput_tokens_s").sample.values,
              ElementsAre(20));
}

TEST(Merging, TellsSecretsApartWithoutShowingThem) {
  std::vector<RunToMerge> parts;
  for (const std::string id : {"a", "b"}) {
    auto made = one_result(id, 10);
    made.start.command_line = "sweep --env HF_TOKEN=hf_secret_" + id;
    parts.push_back(part(made, {{"env.HF_TOKEN", "hf_secret_" + id}}));
  }
  EXPECT_THAT(merged_rows(parts), ElementsAre(R"(env.HF_TOKEN="as in a" num_nodes=1: 10)",
                                              R"(env.HF_TOKEN="as in b" num_nodes=1: 10)"));
  const results::Run run = merge_runs(parts);
  EXPECT_THAT(run.start().command_line, Not(HasSubstr("hf_secret")));
  EXPECT_THAT(run.start().merged.at(0).command_line, Not(HasSubstr("hf_secret")));
  EXPECT_EQ(run.start().merged.at(1).differences.at("env.HF_TOKEN"), "***");
}

std::vector<std::string> column_of(const Table& table, const std::string& heading) {
  const auto index = std::ranges::find(table.header, heading, &Cell::text) - table.header.begin();
  return mapped(table.rows, [&](const Row& row) { return row.at(index).text; });
}

TEST(Exporting, GivesNumbersAloneWithTheirUnitsForPointsAndForTrials) {
  MadeUpRun made;
  const Parameter null{.name = "x", .text = "null", .is_null = true};
  made.measured({null, number("num_nodes", 1)}, {10, 30});
  made.failed({number("x", 2), number("num_nodes", 1)}, Status::failed, "gpu_oom");
  const results::Run run = made.run();
  const Summary summary = summarize(run);

  const Table points = point_columns(summary).for_csv(summary.points);
  EXPECT_THAT(column_of(points, "x"), ElementsAre("", "2"));
  EXPECT_THAT(column_of(points, "throughput"), ElementsAre("20", ""));
  EXPECT_THAT(column_of(points, "throughput_unit"), testing::Each("images/s"));
  EXPECT_THAT(column_of(points, "status"), ElementsAre("ok", "gpu_oom"));

  const Table trials = trial_table(summary);
  EXPECT_THAT(column_of(trials, "x"), ElementsAre("", "", "2"));
  EXPECT_THAT(column_of(trials, "throughput"), ElementsAre("10", "30", ""));
  EXPECT_THAT(column_of(trials, "throughput_unit"), testing::Each("images/s"));
  EXPECT_THAT(column_of(trials, "status"), ElementsAre("ok", "ok", "gpu_oom"));
}

Comparison compared(const MadeUpRun& before, const MadeUpRun& after) {
  const results::Run old_run = before.run();
  const results::Run new_run = after.run();
  return compare_runs(summarize(old_run), summarize(new_run), 0.03);
}

MadeUpRun two_sizes(const Parameters& further = {}) {
  MadeUpRun made;
  for (const int size : {8, 16}) {
    Parameters point = grid_point(size, 1);
    point.insert(point.end(), further.begin(), further.end());
    made.measured(point, {100});
  }
  return made;
}

TEST(SpotCheck, FailsOnlyForWhatItPlanned) {
  MadeUpRun check;
  check.measured(grid_point(8, 1), {100});
  const Comparison passing = compared(two_sizes(), check);
  EXPECT_TRUE(passing.passes());
  EXPECT_THAT(ComparisonView(passing).brief().findings,
              Contains("Left out: 1 point that only the old run has, batch_size=16 num_nodes=1."));

  MadeUpRun unfinished = check;
  unfinished.planned(grid_point(16, 1));
  EXPECT_FALSE(compared(two_sizes(), unfinished).passes());
  check.failed(grid_point(16, 1), Status::failed, "gpu_oom");
  EXPECT_FALSE(compared(two_sizes(), check).passes());
}

TEST(SpotCheck, NeverPassesWithoutAComparedPoint) {
  MadeUpRun check;
  check.measured(grid_point(32, 1), {100});
  EXPECT_FALSE(compared(two_sizes(), check).passes());

  MadeUpRun study = two_sizes();
  MadeUpRun failing;
  for (MadeUpRun* run : {&study, &failing})
    run->failed(grid_point(32, 1), Status::failed, "gpu_oom");
  const Comparison empty = compared(study, failing);
  EXPECT_FALSE(empty.passes());
  EXPECT_EQ(ComparisonView(empty).brief().verdict,
            "Nothing was compared, since the new run has no result for these points");
}

TEST(SpotCheck, PassesOverAnAxisThatIsASettingOfTheWholeRun) {
  const Comparison added = compared(two_sizes(), two_sizes({{"dtype", "bf16"}}));
  EXPECT_EQ(added.points.size(), 2);
  EXPECT_THAT(added.environment, ElementsAre(Difference{"dtype", "none", "bf16"}));
  const Comparison changed =
      compared(two_sizes({{"dtype", "fp16"}}), two_sizes({{"dtype", "bf16"}}));
  EXPECT_TRUE(changed.passes());
  EXPECT_THAT(changed.environment, ElementsAre(Difference{"dtype", "fp16", "bf16"}));
}

}  // namespace
}  // namespace results::merge_test
