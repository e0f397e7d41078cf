// A study that gains axes, and what is made of it beside other runs.
#include <nlohmann/json.hpp>

#include "tests/e2e/local/local_test.h"

namespace {

class NewAxes : public LocalTest {
 protected:
  void SetUp() override {
    LocalTest::SetUp();
    folder().write("job", R"(echo "$*${A+ A=$A}" >>ran; echo "total images/sec: ${1}0")");
  }

  support::Outcome grow(const std::string& yaml, const Words& more = {}) const {
    folder().write("ran", "");
    return sweep(experiment("telemetry: false\n" + yaml) + Words{"--resume"} + more);
  }

  // What the job was started with in a run of this experiment.
  std::string started(const std::string& yaml, const Words& more = {}) const {
    const auto outcome = grow(yaml, more);
    EXPECT_EQ(outcome.status, 0) << outcome;
    return support::read_file(folder() / "ran");
  }

  Words rows(const Words& runs = {"out"}) const {
    const auto report = sweep(Words{"report"} + runs + Words{"-f", "json"});
    EXPECT_EQ(report.status, 0) << report;
    const auto points = nlohmann::json::parse(report.out).at("points");
    Words texts;
    for (auto point : points) {
      point["parameters"].erase("num_nodes");
      texts.push_back(point["parameters"].dump() + " " +
                      point["metrics"]["throughput"]["n"].dump());
    }
    return texts;
  }

  void move_out_to(const std::string& name) const { rename(out(), folder() / name); }

  static constexpr const char* first_grid =
      "parameters: {x: [1, 2]}\ncommand: sh job {{x}} --tp 1\n";
  static constexpr const char* with_tp =
      "parameters: {x: [1, 2], tp: [2, 1]}\ncommand: sh job {{x}} --tp {{tp}}\n";
};

TEST_F(NewAxes, OnlyWhatIsNewRunsHoweverOftenTheStudyGrows) {
  EXPECT_EQ(started(first_grid), "1 --tp 1\n2 --tp 1\n");
  EXPECT_EQ(started(with_tp), "1 --tp 2\n2 --tp 2\n");
  EXPECT_EQ(started(with_tp), "");
  EXPECT_EQ(sweep({"resume", "out"}).status, 0);
  EXPECT_EQ(started(with_tp, {"--set", "x=1", "--repeats", "2"}), "1 --tp 2\n1 --tp 1\n");
  EXPECT_THAT(rows(), ElementsAre(R"({"tp":2,"x":1} 2)", R"({"tp":1,"x":1} 2)",
                                  R"({"tp":2,"x":2} 1)", R"({"tp":1,"x":2} 1)"));
  EXPECT_THAT(support::trial_fields(out(), "attempts"), Each("1"));
  EXPECT_THAT(grow(first_grid).err, HasSubstr("cannot resume"));
}

TEST_F(NewAxes, NullLeavesAFlagAndAVariableAsTheyWere) {
  started("parameters: {x: [1]}\ncommand: sh job {{x}} end");
  EXPECT_EQ(started(R"(
parameters: {x: [1], f: [null, 3], a: ["", null]}
env: {A: "{{a}}"}
command: |
  sh job {{x}} \
    {{f|flag}} end)"),
            "1 end A=\n1 --f=3 end A=\n1 --f=3 end\n");
}

TEST_F(NewAxes, AMapStandsByItsFieldsAndKeepsItsMeaning) {
  started(first_grid);
  const auto with_models = [](const std::string& tp) {
    return "parameters: {x: [1], m: [{name: big, tp: 4}, {name: small, tp: " + tp +
           "}]}\ncommand: sh job {{x}} --tp {{m.tp}}";
  };
  EXPECT_EQ(started(with_models("1")), "1 --tp 4\n");
  EXPECT_THAT(rows(), testing::UnorderedElementsAre(HasSubstr("small"), HasSubstr("small"),
                                                    HasSubstr("big")));
  EXPECT_THAT(grow(with_models("2")).err, HasSubstr("m=small meant something else"));
}

TEST_F(NewAxes, OtherProcessesNeverStandInUntilTheirValueIsAdded) {
  started(first_grid);
  const auto outcome = grow(with_tp, {"--set", "tp=2"});
  EXPECT_THAT(outcome.err, HasSubstr("no value of tp starts the same processes as 2 earlier"));
  EXPECT_EQ(support::read_file(folder() / "ran"), "1 --tp 2\n2 --tp 2\n");
  EXPECT_EQ(sweep({"resume", "out"}).status, 0);
  EXPECT_THAT(rows(), ElementsAre(R"({"tp":2,"x":1} 1)", R"({"tp":2,"x":2} 1)", R"({"x":1} 1)",
                                  R"({"x":2} 1)"));
  EXPECT_EQ(started(with_tp), "");
  EXPECT_THAT(rows(), AllOf(testing::SizeIs(4), Each(HasSubstr("tp"))));
}

TEST_F(NewAxes, QuotedBlanksAndOtherVariablesAreOtherProcesses) {
  started("command: sh job 1 'a b'");
  EXPECT_EQ(started("parameters: {v: [b]}\ncommand: sh job 1 'a  {{v}}'"), "1 a  b\n");
  move_out_to("first");
  started("command: sh job 1");
  EXPECT_EQ(started("parameters: {v: [b]}\nenv: {A: '{{v}}'}\ncommand: sh job 1"), "1 A=b\n");
}

TEST_F(NewAxes, AChangeThatHasNothingToDoWithThemIsStillRefused) {
  started(first_grid);
  const auto refused = grow(with_tp, {"--env", "A=1"});
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr("cannot resume"));
}

TEST_F(NewAxes, APartOfAGridWithADerivedNodeCountGrows) {
  const std::string rest = "derive: {num_nodes: x / k}\ncommand: sh job {{x}} ";
  const auto run = [&](const std::string& yaml) {
    const auto outcome = sweep(experiment("telemetry: false\n" + yaml, 2) + Words{"--resume"});
    EXPECT_EQ(outcome.status, 0) << outcome;
  };
  run("parameters: {x: [1, 2], k: [1]}\n" + rest + "1");
  run("parameters: {x: [2], k: [2], tp: [1, 2]}\n" + rest + "{{tp}}");
  EXPECT_THAT(rows(), testing::SizeIs(4));
  const auto plan = sweep({"plan", "out/resolved-experiment.yaml", "--json"});
  ASSERT_EQ(plan.status, 0) << plan;
  EXPECT_EQ(nlohmann::json::parse(plan.out)["trials"].size(), 4);
}

TEST_F(NewAxes, ASearchIsNotRepeated) {
  const std::string search = "x: {search: largest, from: 1, to: 7}";
  const std::string check = "[ {{x}} -le 5 ] || { echo CUDA out of memory; exit 1; }; sh job {{x}}";
  EXPECT_EQ(started("parameters: {" + search + "}\ncommand: '" + check + " 1'"), "4 1\n5 1\n");
  EXPECT_EQ(started("parameters: {tp: [1, 2], " + search + "}\ncommand: '" + check + " {{tp}}'"),
            "4 2\n5 2\n");
}

TEST_F(NewAxes, ReportAndCompareMatchSeparateRunsByTheirProcesses) {
  started(first_grid);
  move_out_to("narrow");
  started(with_tp);
  EXPECT_THAT(rows({"narrow", "out", "./out/"}),
              ElementsAre(R"({"tp":1,"x":1} 2)", R"({"tp":1,"x":2} 2)", R"({"tp":2,"x":1} 1)",
                          R"({"tp":2,"x":2} 1)"));
  for (const auto& [runs, side] :
       {std::pair(Words{"narrow", "out"}, "new"), std::pair(Words{"out", "narrow"}, "old")}) {
    const auto outcome = sweep(Words{"compare", "--json"} + runs);
    EXPECT_EQ(outcome.status, 0) << outcome;
    const auto json = nlohmann::json::parse(outcome.out);
    ASSERT_EQ(json["points"].size(), 2);
    EXPECT_EQ(json["points"][0]["parameters"]["tp"], 1);
    EXPECT_EQ(json["left_out"][side].size(), 2);
  }
}

}  // namespace
