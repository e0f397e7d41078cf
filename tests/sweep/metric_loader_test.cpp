#include "sweep/experiment/metrics/metric_loader.h"

#include <gmock/gmock.h>

#include "sweep/cli/errors.h"
#include "sweep/experiment/embedded.h"

namespace sweep {
namespace {

std::vector<results::Metric> metrics_from(const std::string& yaml) {
  return load_metrics(parse_yaml(yaml, "m.yaml"), std::vector<std::string>{"batch_size"});
}

TEST(MetricLoader, AddsTheUsersMetricsToAPreset) {
  const auto metrics = metrics_from(R"(
- tf_cnn_benchmarks
- {name: loss, regex: 'loss=([0-9.]+)', unit: "", better: lower, skip: 2, over-time: min, across: mean}
- {name: steps, from: throughput / batch_size / total_gpus}
)");
  ASSERT_EQ(metrics.size(), 4);
  EXPECT_EQ(metrics[0].name, "throughput");
  EXPECT_EQ(metrics[2], (results::Metric{.name = "loss",
                                         .lower_is_better = true,
                                         .formats = {{"loss=([0-9.]+)"}},
                                         .skip = 2,
                                         .over_time = results::OverTime::min,
                                         .across = results::Across::mean}));
  EXPECT_EQ(metrics[3].from, "throughput / batch_size / total_gpus");
}

TEST(MetricLoader, LetsAMapChangeAPresetsMetric) {
  auto expected = metric_preset("paddle");
  expected[0].unit = expected[1].unit = "words/s";
  expected[1].skip = 10;
  expected[1].is_optional = false;
  EXPECT_EQ(metrics_from("[paddle, {name: throughput_per_worker, skip: 10, unit: words/s}]"),
            expected);
}

TEST(MetricLoader, LoadsEveryPresetBackFromItsSavedForm) {
  ASSERT_GE(preset_names("metrics").size(), 20);
  for (const std::string& name : preset_names("metrics")) {
    const auto metrics = metric_preset(name);
    const Yaml saved = Yaml::map({{"metrics", metrics_to_yaml(metrics)}});
    EXPECT_EQ(load_metrics(parse_yaml(write_yaml(saved), "saved").require("metrics")), metrics)
        << name;
  }
}

TEST(MetricLoader, LoadsFilesAndPercentilesBackFromTheirSavedForm) {
  const auto metrics = metrics_from(R"(
- {name: a, file: 'r-{{rank}}.json', json: 0.10, scale: 1000, per: process, over_time: p99.9}
- {name: b, file: r.json, json: '*.t'}
- {name: c, file: r.txt, regex: [{regex: '(c)', over_time: p5}, '(d)']}
)");
  EXPECT_EQ(metrics[0].formats[0].json, "0.10");
  EXPECT_EQ(metrics[0].percentile, 99.9);
  const Yaml saved = Yaml::map({{"metrics", metrics_to_yaml(metrics)}});
  EXPECT_EQ(load_metrics(parse_yaml(write_yaml(saved), "saved").require("metrics")), metrics);
}

TEST(MetricLoader, RefusesBadMetricsWithPlaceAndCause) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"megatrn", R"(m.yaml:1:1: unknown metric preset "megatrn" (did you mean "megatron"?))"},
      {"[]", "no metric is given"},
      {"[keras, timm]", "m.yaml:1:9: preset timm has a metric \"throughput\", and so has keras"},
      {"{name: a, regex: '(a'}", "m.yaml:1:18: bad regular expression: missing )"},
      {"{name: a, regex: '(?<=a)(b)'}", "no look-around"},
      {"{name: a, regex: 'a=[0-9]+'}", "captures nothing"},
      {R"y({name: a, regex: "\ba=(.)"})y", "single quotes"},
      {"{name: a, regexp: '(a)'}", "did you mean \"regex\""},
      {"{name: a, regex: '(a)', across: total}", "choose from sum, min"},
      {"{name: a, regex: '(a)', skip: -1}", "m.yaml:1:31"},
      {"{name: a, regex: '(a)', scale: 0}", "every value 0"},
      {"{name: a, regex: '(a)', over_time: p999}", "such as p95 or p99.9"},
      {"{name: a, regex: '(a)', over_time: average}", "harmonic, p95"},
      {"{name: a, json: a}", "m.yaml:1:17: `json` reads a file"},
      {"{name: a, file: f}", "needs a regex, `json:`"},
      {"{name: a, file: '', json: a}", "name the file"},
      {"{name: a, file: f, from: '1'}", "file has no effect"},
      {"{name: a, file: f, json: a, regex: '(a)'}", "only one of"},
      {"{name: a, file: f, json: a, after: x}", "no effect with `json`"},
      {"{name: a, file: f, json: .a}", "dots between"},
      {"{name: a, file: f, json: 'a[0].b'}", "dots between"},
      {"{name: a}", "needs a regex"},
      {"{regex: '(a)'}", "name"},
      {"{name: a, regex: '(a)', from: b}", "only one of"},
      {"[{name: a, from: '1'}, {name: a, from: '2'}]", "given twice"},
      {"{name: a, from: '1', skip: 1}", "skip has no effect"},
      {"{name: a, from: '1 +'}", "m.yaml:1:17: the expression ends too early"},
      {"{name: a, from: batchsize}", "did you mean \"batch_size\""},
      {"{name: a, total_of: b}", "unknown name \"b\""},
      {"{name: a, regex: '(a)', checks: {if: b > 1, doubt: x}}", "unknown name \"b\""},
      {"{name: a, regex: '(a)', checks: {if: value > 1}}", "one of doubt, withhold and correct"},
      {"{name: a, regex: '(a)', checks: {if: value > 1, correct: x}}", "to"},
      {"{name: a, regex: '(a)', clues: {b: {regex: '(b)', key: value}}}", "go together"},
      {"[{name: a, from: b}, {name: b, from: a}]", "computed from itself"}};
  for (const auto& each : cases)
    EXPECT_THAT([&] { metrics_from(each.first); },
                testing::ThrowsMessage<UsageError>(testing::HasSubstr(each.second)))
        << each.first;
}

}  // namespace
}  // namespace sweep
