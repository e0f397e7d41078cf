// Maps, null and switches as values, derived node counts, and lists that layers append to.
#include <gmock/gmock.h>

#include "results/text.h"
#include "sweep/plan/grid.h"
#include "sweep/plan/grid_notes.h"
#include "tests/sweep/experiment/loading.h"

namespace sweep {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Experiment on_four_hosts(const std::string& text, const std::vector<std::string>& flags = {}) {
  return loading::from_file("servers: a[1-4]\n" + text, flags);
}

// Each point with its derived values. The stored experiment must give the same trials.
std::vector<std::string> described_points(const Experiment& experiment) {
  const auto trials = expand_grid(experiment, 8);
  const support::TempFolder folder;
  const auto stored = load_experiment(folder.write("stored.yaml", to_yaml(experiment)));
  const auto again = expand_grid(stored, 8);
  EXPECT_EQ(to_yaml(stored), to_yaml(experiment));
  std::vector<std::string> points;
  for (std::size_t i = 0; i < trials.size(); ++i) {
    EXPECT_EQ(again.at(i).id, trials[i].id);
    EXPECT_EQ(again.at(i).derived, trials[i].derived);
    auto values = trials[i].parameters;
    values.insert(values.end(), trials[i].derived.begin(), trials[i].derived.end());
    points.push_back(results::describe(values));
  }
  return points;
}

constexpr auto two_models = R"(
command: x {{model.layers}} {{model.moe.experts|flag}}
parameters:
  model: [{name: small, layers: 2}, {name: large, layers: 4, moe: {experts: 8}}]
  num_nodes: 1
derive: {blocks: 'model.layers * (model.moe.experts == null ? 1 : model.moe.experts)'}
baseline: {model: small}
)";

TEST(MapValues, GiveTheirFieldsToExpressionsAndArePickedByName) {
  const auto* small = "model=small num_nodes=1 model.layers=2 model.name=small blocks=2";
  EXPECT_THAT(described_points(on_four_hosts(two_models)),
              ElementsAre(small,
                          "model=large num_nodes=1 model.layers=4 model.moe.experts=8 "
                          "model.name=large blocks=32"));
  EXPECT_THAT(described_points(on_four_hosts(two_models, {"--set", "model=small"})),
              ElementsAre(small));
  EXPECT_THAT(
      described_points(on_four_hosts(two_models, {"--set", "model=small,{name: x, layers: 3}"})),
      ElementsAre(small, "model=x num_nodes=1 model.layers=3 model.name=x blocks=3"));
  EXPECT_THAT(loading::refusal([] {
                on_four_hosts(two_models, {"--set", "model=smal"});
              }),
              HasSubstr(R"(no map named "smal" (did you mean "small"?))"));
}

TEST(MapValues, WithoutANameAreCalledByTheirFieldsAndKeepTheirZippedPartners) {
  EXPECT_THAT(described_points(on_four_hosts(
                  "command: x\nparameters: {m: [{b: 1, a: 2}, {b: 3, a: 4}], num_nodes: [1, 2]}\n"
                  "zip: [m, num_nodes]",
                  {"--set", "m=a=4 b=3"})),
              ElementsAre(R"(m="a=4 b=3" num_nodes=2 m.a=4 m.b=3)"));
}

TEST(MapValues, MistakesAreRefusedWithTheirCause) {
  for (const auto& [text, message] : std::map<std::string, std::string>{
           {"command: x {{m.b}}\nparameters: {m: [{name: p, b: 1}, {name: q}]}",
            "{{m.b}} has no value at m=q"},
           {"command: x {{m.layrs}}\nparameters: {m: [{layers: 1}]}", "m.layers"},
           {"command: x\nparameters: {m: [{name: p, b: 1}, {name: p, b: 2}]}",
            R"(both called "p")"},
           {"command: x\nparameters: {m: [{a-b: 1, a_b: 2}]}", "given twice"},
           {"command: x\nparameters: {m: {layers: 1}}", "put it in a list"},
           {"command: x\nparameters: {m.layers: [1]}", "give whole maps"},
           {"command: x\nparameters: {m: [{name: null}]}", "`name` is empty"},
           {"command: x\nparameters: {worker: [{count: 1}]}", "a value of the role worker"},
           {"command: x\nparameters: {m: [{a: 1}]}\nexclude: m.b > 1", "unknown name"}}) {
    EXPECT_THAT(loading::refusal([&, &file = text] { on_four_hosts(file); }), HasSubstr(message));
  }
}

TEST(NullValues, AreFalseAndDifferFromTheirWord) {
  const std::string start = "command: x\nparameters: {a: [null, '', Ring], num_nodes: 1}\n";
  EXPECT_THAT(described_points(on_four_hosts(start + "exclude: a != null\nbaseline: {a: null}")),
              ElementsAre("a=null num_nodes=1"));
  EXPECT_THAT(described_points(on_four_hosts(start + "exclude: a != 'Ring' && !a")),
              ElementsAre("a=Ring num_nodes=1"));
  const auto first_of = [](const std::string& list) {
    return expand_grid(on_four_hosts("command: x\nparameters: {a: " + list + "}", {"--set=a=null"}),
                       1)[0];
  };
  EXPECT_TRUE(first_of("[1]").parameters[0].is_null);
  EXPECT_FALSE(first_of("['null']").parameters[0].is_null);
  EXPECT_NE(first_of("[1]").id, first_of("['null']").id);
}

TEST(SetFlag, SplitsOnlyOutsideBrackets) {
  for (const auto& [text, expected] : std::map<std::string, std::vector<std::string>>{
           {"[1,2],[[3,4],5]", {"[1,2]", "[[3,4],5]"}},
           {R"({"a":1,"b":[2,3]},f(1,2))", {R"({"a":1,"b":[2,3]})", "f(1,2)"}},
           {R"([1\,2],a\,b)", {"[1,2]", "a,b"}},
           {"[1,2),3", {"[1", "2)", "3"}}}) {
    const auto experiment = on_four_hosts("command: x", {"--set", "p=" + text});
    std::vector<std::string> values;
    for (const auto& value : experiment.axes[0].values) values.push_back(value.text);
    EXPECT_EQ(values, expected);
  }
}

std::string layouts_with(const std::string& more) {
  return R"(
command: x
parameters: {tp: [4, 8], pp: [1, 2, 16]}
derive: {size: tp * pp, num_nodes: size / gpus_per_node, dp: total_gpus / tp}
)" + more;
}

TEST(DerivedNodeCount, FollowsThePointAndIsPickedByTheFlag) {
  const auto text = layouts_with("gpus_per_node: 8\nexclude: [num_nodes < 1, total_gpus > 32]");
  EXPECT_THAT(described_points(on_four_hosts(text)),
              ElementsAre("tp=4 pp=2 num_nodes=1 size=8 dp=2", "tp=8 pp=1 num_nodes=1 size=8 dp=1",
                          "tp=8 pp=2 num_nodes=2 size=16 dp=2"));
  EXPECT_THAT(described_points(on_four_hosts(text, {"-n", "2"})),
              ElementsAre("tp=8 pp=2 num_nodes=2 size=16 dp=2"));
  EXPECT_THAT(loading::refusal([&] {
                on_four_hosts(text, {"-n", "3"});
              }),
              HasSubstr("--num-nodes: `derive` gives no point"));
  const auto queued = layouts_with("gpus_per_node: 8\nexclude: num_nodes < 1\nslurm: true");
  EXPECT_EQ(loading::from_file(queued).servers.size(), 16);
}

TEST(DerivedNodeCount, MustBeWholeAndFitAndBeKnownWithoutHosts) {
  for (const auto& [text, message] : std::map<std::string, std::string>{
           {layouts_with("gpus_per_node: 8"), "at tp=4 pp=1, num_nodes is 0.5"},
           {layouts_with("gpus_per_node: 8\nexclude: num_nodes < 1"),
            "num_nodes is 8, but there are only 4 servers"},
           {layouts_with(""), "set `gpus_per_node`"},
           {"command: x\nderive: {a: total_gpus, num_nodes: a}", "cannot come from total_gpus"},
           {"command: x\nparameters: {p: {search: largest, values: [1, 2]}}\nderive: {num_nodes: "
            "p}",
            "which is searched"},
           {"command: x\nparameters: {num_nodes: 1}\nderive: {num_nodes: 1}", "keep one"}}) {
    EXPECT_THAT(loading::refusal([&, &file = text] { on_four_hosts(file); }), HasSubstr(message));
  }
}

TEST(FractionalValues, ArePointedOutOnlyWhereAllThatWentInWasWhole) {
  const auto warnings_of = [](const std::string& more) {
    const auto experiment = on_four_hosts(
        "command: x\nrepeats: 2\nparameters: {b: [2, 4, 12], lr: 0.5, num_nodes: 1}\n" + more);
    return fractional_values(experiment, expand_grid(experiment, 1));
  };
  EXPECT_THAT(
      warnings_of("derive: {steps: 6 / b, twice: steps * 3}"),
      ElementsAre(AllOf(HasSubstr("e.yaml:5:17: steps is 1.5 at b=4"), HasSubstr("at 2 points"))));
  EXPECT_THAT(warnings_of("derive: {p: lr / b, q: 1.0 * 6 / b, r: 1e-3 * b, s: ceil(6 / b)}"),
              IsEmpty());
  EXPECT_THAT(warnings_of("derive: {steps: 6 / b}\nexclude: steps % 1 != 0"), IsEmpty());
}

class AppendedLists : public testing::Test {
 protected:
  Experiment load_child(const std::string& text, std::vector<std::string> flags = {}) {
    folder.write("parent.yaml", R"(
servers: [a]
command: x {{b}} {{r}}
mounts: [/data, /code]
parameters: {b: 1, r: {from: 1, to: 4, times: 2}}
exclude: b == 9
env: {P: /p}
)");
    flags.insert(flags.begin(), folder.write("child.yaml", text));
    warnings.clear();
    return load_experiment(loading::parse(flags), warnings);
  }

  support::TempFolder folder;
  std::vector<std::string> warnings;
};

TEST_F(AppendedLists, ComeAfterTheParentsItemsAtAnyDepth) {
  folder.write("more.yaml", "mounts: {append: [/more]}");
  const auto child = load_child(R"(
extends: [parent.yaml, more.yaml]
servers: {append: [b]}
mounts: {append: ["/ckpt:/ckpt"]}
collect: {append: [f]}
parameters: {b: {append: [2]}, r: {append: [5]}, append: [7]}
exclude: {append: [r < 4]}
env: {P: {append: /q}}
)",
                                {"--mount", "/flag"});
  EXPECT_THAT(child.mounts, ElementsAre("/data:/data", "/code:/code", "/more:/more", "/ckpt:/ckpt",
                                        "/flag:/flag"));
  EXPECT_THAT(child.collect, ElementsAre("f"));
  EXPECT_EQ(child.exclude.size(), 2);
  EXPECT_EQ(child.env.at("P").append, "/q");
  EXPECT_THAT(described_points(child),
              ElementsAre("b=1 r=4 append=7 num_nodes=2", "b=1 r=5 append=7 num_nodes=2",
                          "b=2 r=4 append=7 num_nodes=2", "b=2 r=5 append=7 num_nodes=2"));
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(AppendedLists, ThatAreReplacedInsteadGetAWarning) {
  load_child("extends: parent.yaml\nmounts: [/other:/data]\nexclude: []");
  EXPECT_THAT(warnings, ElementsAre(AllOf(HasSubstr("child.yaml:2:9"), HasSubstr(R"("/code";)")),
                                    HasSubstr(R"(drops "b == 9")")));
  load_child("extends: parent.yaml\nmounts: [/code, /data, /new]\nexclude: null");
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(AppendedLists, ReachTheFileOfTheExtendsFlag) {
  const auto other = folder.write("other.yaml", "servers: [z]\nmounts: {append: [/z]}\nretries: 5");
  const auto child =
      load_child("extends: parent.yaml\nmounts: {append: [/c]}\nretries: 2", {"--extends", other});
  EXPECT_EQ(child.servers.at(0).name, "z");
  EXPECT_EQ(child.retries, 2);
  EXPECT_THAT(child.mounts, ElementsAre("/data:/data", "/code:/code", "/z:/z", "/c:/c"));
  EXPECT_EQ(loading::from_flags({"--extends", other, "-c", "x"}).retries, 5);
  EXPECT_THAT(loading::refusal([&] {
                load_child("name: n", {"--extends", "absent.yaml"});
              }),
              AllOf(HasSubstr("--extends: there is no file"), HasSubstr("the current folder")));
}

TEST_F(AppendedLists, WithAnotherWordAreRefusedWithTheRightOne) {
  for (const std::string line : {"mounts: {apend: [/x]}", "mounts: {apend: /x}",
                                 "parameters: {b: {add: [2]}}", "collect: {extend: [f]}"}) {
    EXPECT_THAT(loading::refusal([&] { load_child("extends: parent.yaml\n" + line); }),
                AllOf(HasSubstr("child.yaml:2:"), HasSubstr("write {append: [...]}")));
  }
  EXPECT_NO_THROW(load_child("extends: parent.yaml\nparameters: {add: [2]}"));
}

TEST_F(AppendedLists, CannotAddServersToAHostfile) {
  folder.write("site.yaml", "hostfile: hosts");
  EXPECT_THAT(loading::refusal([&] { load_child("extends: site.yaml\nservers: {append: [b]}"); }),
              HasSubstr("no list to append to"));
}

}  // namespace
}  // namespace sweep
