// Maps, null, switches and derived node counts, from the file to the processes and the reports.
#include <nlohmann/json.hpp>

#include "tests/e2e/local/local_test.h"

namespace {

using LocalValues = LocalTest;
using ::testing::UnorderedElementsAre;

TEST_F(LocalValues, NullLeavesAVariableUnsetAndAnEmptyTextSetsIt) {
  const auto outcome = sweep(experiment(R"(
parameters: {algo: [null, "", Ring]}
env: {ALGO: "{{algo}}", PART: "<{{algo}}>", GONE: here}
roles:
  worker:
    env: {GONE: null}
    command: "echo ${ALGO-unset} $PART ${GONE-unset}; echo total images/sec: 1 >&2")"));
  ASSERT_EQ(outcome.status, 0) << outcome;
  const auto expected =
      UnorderedElementsAre("unset <> unset\n", "<> unset\n", "Ring <Ring> unset\n");
  EXPECT_THAT(support::files_named(out(), "worker-0.stdout"), expected);
  sweep({"out/resolved-experiment.yaml", "-o", "again"});
  EXPECT_THAT(support::files_named(folder() / "again", "worker-0.stdout"), expected);
  const auto report = support::report_of(out());
  EXPECT_TRUE(report.at("points").at(0).at("parameters").at("algo").is_null());
}

TEST_F(LocalValues, NullRemovesAnInheritedValue) {
  const auto words = experiment(R"(
parameters: {algo: [null]}
env: {ALGO: "{{algo}}", LIBS: null, KEPT: {prepend: "{{algo}}"}, SWEEP_PROCESS: null}
roles:
  worker:
    env: {LIBS: {prepend: /own}}
    command: "echo ${ALGO-unset} $LIBS $KEPT ${SWEEP_PROCESS:+found}; echo total images/sec: 1 >&2")");
  const auto outcome = start(words, {}, {"env", "ALGO=Ring", "LIBS=/host", "KEPT=/host"}).wait();
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(support::files_named(out(), "worker-0.stdout"),
              ElementsAre("unset /own /host found\n"));
  EXPECT_THAT(sweep(Words{"plan"} + words).out, HasSubstr("unset: ALGO\n"));
}

TEST_F(LocalValues, AMetricsFileMayHaveNullAndFieldsInItsName) {
  const auto outcome = sweep(experiment(R"(
parameters: {algo: [null], model: [{name: a, layers: 7}]}
command: echo '{"rate":{{model.layers}} }' >{{trial_dir}}/r{{algo}}-{{model.layers}}.json
metrics: [{name: rate, better: higher, file: "{{trial_dir}}/r{{algo}}-{{model.layers}}.json", json: rate}])"));
  EXPECT_THAT(support::trial_fields(out(), "status"), ElementsAre("ok")) << outcome;
}

TEST_F(LocalValues, FlagsSuitArgparse) {
  folder().write("train.py", R"(import argparse
parser = argparse.ArgumentParser()
parser.add_argument("--fp16", action="store_true")
parser.add_argument("--num-layers", type=int, default=-1)
arguments = parser.parse_args()
print(arguments.fp16, arguments.num_layers)
)");
  const auto outcome = sweep(experiment(R"(
parameters:
  fp16: [true, false, null]
  model: [{name: a, num_layers: 0}, {name: b, num_layers: ""}, {name: c}]
zip: [fp16, model]
command: "python3 train.py {{fp16|flag}} {{model.num-layers|flag}} && echo total images/sec: 1 >&2")"));
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(support::files_named(out(), "worker-0.stdout"),
              UnorderedElementsAre("True 0\n", "False -1\n", "False -1\n"));
  EXPECT_THAT(outcome.err, HasSubstr("on by default, write --fp16={{fp16}}"));
}

TEST_F(LocalValues, ASwitchInQuotesIsAValueAsInEarlierReleases) {
  const auto with = [&](const std::string& value) {
    return experiment("parameters: {x: [" + value + R"(]}
command: "echo a {{x|flag}}; echo total images/sec: 1 >&2")");
  };
  sweep(with("'false'"));
  EXPECT_THAT(support::files_named(out(), "worker-0.stdout"), ElementsAre("a --x=false\n"));
  EXPECT_THAT(sweep(with("false") + Words{"--resume"}).err, HasSubstr("gave other words"));
}

TEST_F(LocalValues, AStudyOfMapsWithDerivedNodesGrowsButKeepsTheMeaningOfItsNames) {
  const auto study = [&](const std::string& models) {
    return experiment("parameters: {model: [" + models + R"(]}
derive: {num_nodes: model.size / 2, steps: 6 / model.size}
command: "echo {{model}} {{num_nodes}} {{steps}}; echo total images/sec: 1 >&2")",
                      2);
  };
  ASSERT_EQ(sweep(study("{name: a, size: 2}")).status, 0);
  const auto grown = sweep(study("{name: b, size: 4}") + Words{"--resume"});
  ASSERT_EQ(grown.status, 0) << grown;
  EXPECT_THAT(grown.err, HasSubstr("steps is 1.5 at model=b"));
  EXPECT_THAT(sweep({"plan", "out/resolved-experiment.yaml"}).err, HasSubstr("steps is 1.5"));
  EXPECT_EQ(sweep({"resume", "out"}).status, 0);
  EXPECT_THAT(support::files_named(out(), "worker-0.stdout"),
              UnorderedElementsAre("a 1 3\n", "b 2 1.5\n"));
  EXPECT_THAT(support::files_named(out(), "worker-1.stdout"), ElementsAre("b 2 1.5\n"));
  const auto report = support::report_of(out());
  EXPECT_EQ(report.at("points").at(1).at("parameters"),
            nlohmann::json({{"model", "b"}, {"num_nodes", 2}}));
  EXPECT_EQ(report.at("points").at(1).at("derived").at("model.size"), 4);

  const auto changed = sweep(study("{name: a, size: 2, depth: 9}") + Words{"--resume"});
  EXPECT_EQ(changed.status, 2);
  EXPECT_THAT(changed.err, HasSubstr("model=a"));
}

}  // namespace
