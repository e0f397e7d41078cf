#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/program.h"

namespace {

class Extract : public testing::Test {
 protected:
  support::Outcome extract(std::vector<std::string> words) const {
    words.insert(words.begin(), {support::sweep_program(), "extract"});
    return support::run(words, {{}, folder_.path()});
  }

  support::TempFolder folder_;
};

TEST_F(Extract, GivesTheHighestTotalOfOneJobsLogs) {
  folder_.write("a.log", "total images/sec: 750.5\n");
  folder_.write("b.log", "total images/sec: 751.25\n");
  const auto outcome = extract({"--metrics", "tf_cnn_benchmarks", "a.log", "b.log", "--json"});
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(nlohmann::json::parse(outcome.out), nlohmann::json::parse(R"({
    "metrics": {"throughput": {"value": 751.25, "unit": "images/s"}}, "cause": null, "warnings": [],
    "headline": "throughput"
  })"));
  EXPECT_EQ(extract({"a.log"}).out, "throughput  750.5 images/s\n");
}

TEST_F(Extract, GivesTheCauseAndStatusOneWithoutAHeadline) {
  folder_.write("a.log", "\x1b[31mRuntimeError: CUDA out of memory \xff\x1b[0m\n");
  const auto outcome = extract({"a.log", "--json"});
  EXPECT_EQ(outcome.status, 1) << outcome;
  const auto json = nlohmann::json::parse(outcome.out);
  EXPECT_EQ(json["metrics"], nlohmann::json::object());
  EXPECT_EQ(json["cause"], "gpu_oom");
  EXPECT_THAT(extract({"a.log"}).out, testing::AllOf(testing::HasSubstr("next: lower batch_size"),
                                                     testing::Not(testing::HasSubstr("\x1b"))));
}

TEST_F(Extract, TakesTheMetricsOfAnExperimentFileAndOfWhatItExtends) {
  folder_.write("a.log", "took 0.5\n");
  folder_.write("base.yaml",
                "metrics: [{name: rate, from: batch / time}, {name: time, regex: 'took (.*)'}]");
  folder_.write("e.yaml", "extends: base.yaml\ncommand: train\n");
  EXPECT_EQ(extract({"--metrics", "e.yaml", "--set", "batch=32", "a.log"}).out,
            "rate   64\ntime   0.5\n");
  EXPECT_EQ(extract({"--metrics", "e.yaml", "a.log"}).status, 1);
}

TEST_F(Extract, GivesAWholeJobsRateOnlyWhenToldItsGpus) {
  folder_.write("a.log", "step: 10  loss: 3.4  tps: 6,785\n");
  const auto unknown = extract({"--metrics", "torchtitan", "a.log"});
  EXPECT_EQ(unknown.status, 0) << unknown;
  EXPECT_EQ(unknown.out, "throughput_per_gpu  6785 tokens/s\n");
  EXPECT_THAT(extract({"--metrics", "torchtitan", "a.log", "--json"}).out,
              testing::HasSubstr(R"("headline": "throughput_per_gpu")"));
  EXPECT_THAT(extract({"--metrics", "torchtitan", "--set", "total_gpus=2", "a.log"}).out,
              testing::HasSubstr("13570 tokens/s"));
}

TEST_F(Extract, RefusesBadUsageWithStatusTwo) {
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases = {
      {{"absent.log"}, "cannot read absent.log: No such file"},
      {{"."}, "Is a directory"},
      {{"--metrics", "horovd", "a.log"}, "did you mean \"horovod\""},
      {{"--set", "8", "a.log"}, "NAME=VALUE"}};
  for (const auto& [words, message] : cases) {
    const auto outcome = extract(words);
    EXPECT_EQ(outcome.status, 2) << outcome;
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, testing::HasSubstr(message));
  }
}

}  // namespace
