#include "results/profile/breakdown.h"

#include <gmock/gmock.h>

#include <cmath>

#include "results/analysis/lists.h"
#include "results/profile/name_tally.h"
#include "tests/support/files.h"
#include "tests/support/made_up_trace.h"

namespace {

using support::trace_event;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

// Returns span, compute, communication, its exposed part and idle, in microseconds.
std::vector<double> five_figures(const results::RankTimes& rank) {
  std::vector<double> figures{rank.span, rank.compute, rank.communication,
                              rank.exposed_communication, rank.idle};
  for (double& figure : figures) figure = std::round(figure * 1e9) / 1000;
  return figures;
}

results::Breakdown breakdown_of_events(const std::vector<std::string>& events) {
  const support::TempFolder folder;
  return results::break_down_traces({folder.write("t.json", support::trace_of(events))});
}

TEST(Breakdown, RealTracesGiveTheirPublishedFigures) {
  const auto folder = support::real_logs_folder("traces");
  if (!folder) GTEST_SKIP() << "the real traces are absent";
  const auto pair =
      results::break_down_traces({*folder / "nccl_rank1.json.gz", *folder / "nccl_rank0.json.gz"});
  EXPECT_THAT(five_figures(pair.ranks.at(0)), ElementsAre(1222847, 210320, 396199, 336983, 675191));
  EXPECT_THAT(five_figures(pair.ranks.at(1)), ElementsAre(1231186, 271973, 379053, 303523, 651136));
  EXPECT_FALSE(pair.straggler);
  EXPECT_EQ(pair.why_no_straggler, "");
  EXPECT_EQ(pair.collectives.at(0).calls, 20);
  EXPECT_THAT(pair.notes, ElementsAre("the traces cover 2 of the job's 128 ranks"));

  const auto single = results::break_down_traces({*folder / "h100_bert_small.json.gz"});
  EXPECT_THAT(
      five_figures(single.ranks.at(0)),
      ::testing::Pointwise(::testing::DoubleNear(0.006), {3907.82, 307.20, 0.0, 0.0, 3598.39}));
}

TEST(Breakdown, OnAGpuOnlyKernelsCopiesAndMemsetsCountInOldAndNewSpellings) {
  const auto breakdown = breakdown_of_events(
      {trace_event("cpu_op", "aten::mm", 0, 5000), trace_event("gpu_memcpy", "Memcpy", 100, 15),
       trace_event("kernel", "void gemm<ncclType>(int)", 110, 30),
       trace_event("Kernel", "relu", 120, 30, R"("pid": 1, "tid": "stream 7")"),
       trace_event("kernel", "ncclKernel_AllReduce(int)", 140, 20),
       trace_event("kernel", "ncclDevKernel_Generic(int)", 155, 25,
                   R"("pid": 0, "args": {"Collective name": "broadcast"})"),
       trace_event("kernel", "void rcclGenericKernel<1, false>(int)", 200, 10),
       trace_event("gpu_user_annotation", "nccl:all_reduce", 90, 500),
       trace_event("cuda_sync", "Stream Sync", 90, 500), trace_event("kernel", "bad", 0, -1),
       trace_event("Memset", "Memset", 295, 5)});
  EXPECT_THAT(five_figures(breakdown.ranks.at(0)), ElementsAre(200, 40, 50, 40, 105));
  EXPECT_FALSE(breakdown.ranks[0].is_cpu);
  EXPECT_EQ(breakdown.kernels.size(), 2);
  EXPECT_EQ(breakdown.collectives.at(0).name, "broadcast: ncclDevKernel_Generic");
  EXPECT_THAT(breakdown.notes,
              ElementsAre(HasSubstr("1 event without a valid time"), HasSubstr("2 GPUs")));
}

TEST(Breakdown, OnACpuAnOperatorThatWaitsForACollectiveDoesNotHideIt) {
  const char* const other_thread = R"("pid": 0, "tid": 8)";
  const auto breakdown = breakdown_of_events(
      {trace_event("cpu_op", "ProfilerStep#1", 0, 200),
       trace_event("cpu_op", "aten::linear", 0, 20), trace_event("cpu_op", "aten::addmm", 5, 10),
       trace_event("cpu_op", "ParallelLinearBackward", 30, 100),
       trace_event("cpu_op", "c10d::allreduce_", 35, 5), trace_event("cpu_op", "aten::mm", 45, 15),
       trace_event("user_annotation", "gloo:all_reduce", 40, 80, other_thread),
       trace_event("user_annotation", "forward", 0, 190),
       trace_event("cpu_op", "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", 130,
                   10),
       trace_event("Operator", "aten::add_", 140, 10),
       trace_event("user_annotation", "ProfilerStep#2", 200, 1),
       trace_event("cuda_runtime", "cudaLaunchKernel", 1, 1)});
  EXPECT_THAT(five_figures(breakdown.ranks.at(0)), ElementsAre(150, 45, 80, 65, 40));
  EXPECT_TRUE(breakdown.ranks[0].is_cpu);
  EXPECT_EQ(breakdown.ranks[0].steps, 1);
  EXPECT_THAT(breakdown.notes, ElementsAre(HasSubstr("has no GPU's events")));
}

TEST(Breakdown, ATraceFromWithoutKinetoHasNoCategories) {
  const auto event = [](const char* name, int start, int duration) {
    return fmt::format(
        R"({{"name": "{}", "ph": "X", "ts": {}, "dur": {}, "tid": 1, "pid": "CPU functions"}})",
        name, start, duration);
  };
  const auto breakdown =
      breakdown_of_events({event("DistributedDataParallel.forward", 0, 30),
                           event("aten::mm", 10, 10), event("gloo:all_reduce", 40, 20)});
  EXPECT_THAT(five_figures(breakdown.ranks.at(0)), ElementsAre(50, 10, 20, 20, 20));
}

TEST(Breakdown, RanksComeFromTheTraceThenItsNameAndTwinsAreNotCompared) {
  const support::TempFolder folder;
  const std::string bare = "[" + trace_event("kernel", "k", 0, 1) + "]";
  folder.write("a.json", bare);
  folder.write("b-rank-5.json", bare);
  folder.write("c-rank-9.json", support::steps_trace(0, 10, 0, 90));
  folder.write("notes.txt", "no trace");
  const auto breakdown = results::break_down_traces({folder.path()});
  EXPECT_THAT(results::mapped(breakdown.ranks, [](const auto& rank) { return rank.rank; }),
              ElementsAre(0, 1, 5));
  EXPECT_THAT(breakdown.notes, ElementsAre(HasSubstr("a.json names no rank")));

  const auto twins = results::break_down_traces(
      {folder / "c-rank-9.json", folder.write("d.json", support::steps_trace(0, 90, 0, 10))});
  EXPECT_FALSE(twins.straggler);
  EXPECT_THAT(twins.notes, Contains(HasSubstr("rank 0 has several traces")));
}

TEST(Breakdown, AWaitThatComputeOverlapsMakesNoStraggler) {
  const support::TempFolder folder;
  for (const bool is_overlapped : {true, false}) {
    for (const int rank : {0, 1}) {
      std::vector<std::string> events;
      for (int step = 0; step < 5; ++step) {
        const double start = 100.0 * step;
        events.push_back(trace_event("user_annotation", "Optimizer.step#SGD.step", start, 1));
        events.push_back(
            trace_event("kernel", "gemm", start, is_overlapped || rank == 1 ? 90 : 60));
        events.push_back(
            trace_event("kernel", "ncclKernel", start + 20 + 50 * rank, 80 - 50 * rank));
      }
      folder.write(fmt::format("rank{}.json", rank), support::trace_of(events));
    }
    const auto straggler = results::break_down_traces({folder.path()}).straggler;
    ASSERT_EQ(straggler.has_value(), !is_overlapped);
    if (is_overlapped) continue;
    EXPECT_EQ(straggler->rank, 1);
    EXPECT_THAT(straggler->evidence, HasSubstr("during 30% of the time"));
  }
}

TEST(Breakdown, EndlessNamesAreSummedUnderOne) {
  results::NameTally tally;
  tally.add(std::string(100'000, 'a'), 2);
  for (int i = 0; i < 20'009; ++i) tally.add(std::to_string(i), 1);
  const auto longest = tally.longest(2);
  EXPECT_EQ(longest.at(0).name, "(all further names)");
  EXPECT_EQ(longest[0].calls, 10);
  EXPECT_EQ(longest.at(1).name.size(), 500);
}

}  // namespace
