// Opens what released versions have made. The files under tests/compatibility never change.
#include <nlohmann/json.hpp>

#include "tests/e2e/local/local_test.h"

namespace {

std::filesystem::path compatibility_folder() {
  return support::source_folder() / "tests/compatibility";
}

// "VERSION/KIND/NAME" of each.
Words released(const std::string& kind) {
  Words paths;
  for (const auto& version : std::filesystem::directory_iterator(compatibility_folder())) {
    if (!version.is_directory()) continue;
    for (const auto& entry : std::filesystem::directory_iterator(version.path() / kind))
      paths.push_back(entry.path().lexically_relative(compatibility_folder()));
  }
  std::ranges::sort(paths);
  return paths;
}

std::string released_name(const testing::TestParamInfo<std::string>& info) {
  auto name = info.param;
  std::ranges::replace_if(
      name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return name;
}

// Objects may have gained keys, notes be worded anew, and numbers differ in their last digits.
void expect_still_holds(const nlohmann::json& now, const nlohmann::json& then,
                        const std::string& path) {
  if (then.is_number_float() && now.is_number()) {
    EXPECT_NEAR(now.get<double>(), then.get<double>(), 1e-9 * std::abs(then.get<double>())) << path;
  } else if (then.is_object() && now.is_object()) {
    for (const auto& entry : then.items()) {
      if (entry.key() == "notes" || entry.key() == "findings") continue;
      expect_still_holds(now.value(entry.key(), nlohmann::json("(absent)")), entry.value(),
                         path + "." + entry.key());
    }
  } else if (then.is_array() && now.is_array() && now.size() == then.size()) {
    for (std::size_t i = 0; i < then.size(); ++i)
      expect_still_holds(now[i], then[i], path + "." + std::to_string(i));
  } else {
    EXPECT_EQ(now, then) << path;
  }
}

class Compatibility : public LocalTest {
 protected:
  void copy_to_out(const std::string& run) const {
    copy(compatibility_folder() / run, out(), std::filesystem::copy_options::recursive);
  }

  std::string printed(const Words& arguments, int status = 0) const {
    const auto outcome = sweep(arguments, {.env = {{"HANG", "no"}}});
    EXPECT_EQ(outcome.status, status) << testing::PrintToString(arguments) << outcome;
    return outcome.out;
  }
};

class ReleasedFile : public Compatibility, public testing::WithParamInterface<std::string> {
 protected:
  // The file of the same name in another of the version's folders.
  static std::filesystem::path sibling(const std::string& kind, const std::string& extension) {
    const auto path = compatibility_folder() / GetParam();
    return (path.parent_path().parent_path() / kind / path.stem()).concat(extension);
  }

  static nlohmann::json recorded(const std::string& kind) {
    return nlohmann::json::parse(support::read_file(sibling(kind, ".json")));
  }
};

using ReleasedPlan = ReleasedFile;
using ReleasedRun = ReleasedFile;

TEST_P(ReleasedPlan, IsStillWhatItsExperimentGives) {
  const auto plan = printed({"plan", sibling("experiments", ".yaml"), "--json"});
  expect_still_holds(nlohmann::json::parse(plan), recorded("plans"), "plan");
}

TEST_P(ReleasedRun, StillGivesItsNumbers) {
  copy_to_out(GetParam());
  const auto report = support::report_of(out());
  auto then = recorded("reports");
  // Version 0.1 gave a loss a scaling efficiency, which it does not have.
  for (auto& point : then.at("points")) {
    if (point.at("metrics").contains("loss")) point["metrics"]["loss"]["efficiency"] = nullptr;
  }
  ASSERT_FALSE(then.at("trials").empty());
  expect_still_holds(report, then, "report");
  const auto reparsed =
      nlohmann::json::parse(printed({"report", "out", "--reparse", "-f", "json"}));
  expect_still_holds(reparsed.at("points"), then.at("points"), "reparsed");
}

TEST_P(ReleasedRun, OpensWithEveryCommand) {
  copy_to_out(GetParam());
  const auto then = recorded("reports");
  const std::string trial = then.at("trials").at(0).at("id");
  for (const char* format : {"table", "tsv", "csv", "md", "html", "svg", "trace", "pkb"})
    EXPECT_NE(printed({"report", "out", "--format", format}), "") << format;
  printed({"report", "out", "--format", "tensorboard", "-o", "board"});
  EXPECT_FALSE(is_empty(folder() / "board"));

  EXPECT_THAT(printed({"status", "out"}), testing::StartsWith(then.at("name").get<std::string>()));
  EXPECT_GT(nlohmann::json::parse(printed({"status", "out", "--json"})).at("done"), 0);
  const auto nodes = then.at("trials").at(0).at("parameters").at("num_nodes").dump();
  EXPECT_THAT(printed({"logs", "out", "num_nodes=" + nodes}), HasSubstr(trial));
  printed({"skip", "out"}, 2);
  EXPECT_THAT(printed({"logs", "out", trial}), AllOf(HasSubstr(trial), HasSubstr("[worker-0 ")));
  EXPECT_THAT(printed({"compare", "out", "out", "--json"}),
              AllOf(HasSubstr("\"same\""), Not(HasSubstr("\"worse\""))));
  EXPECT_THAT(printed({"plan", "out/resolved-experiment.yaml", "--json"}), HasSubstr("\"worker\""));
}

TEST_P(ReleasedRun, MergesExportsItsTrialsAndKeepsAReparse) {
  copy_to_out(GetParam());
  const auto then = recorded("reports");
  const auto trials = std::ssize(then.at("trials"));
  EXPECT_EQ(std::ranges::count(printed({"report", "out", "-f", "csv", "--per-trial"}), '\n'),
            trials + 1);

  const std::string original = compatibility_folder() / GetParam();
  const auto merged = nlohmann::json::parse(printed({"report", "out", original, "-f", "json"}));
  EXPECT_EQ(std::ssize(merged.at("trials")), trials);
  EXPECT_EQ(merged.at("points").size(), then.at("points").size());

  const auto reparsed = printed({"report", "out", "--reparse", "-f", "csv"});
  printed({"report", "out", "--reparse", "--keep"});
  EXPECT_EQ(printed({"report", "out", "-f", "csv"}), reparsed);
  EXPECT_THAT(printed({"plan", "out/resolved-experiment.yaml", "--json"}), HasSubstr("\"worker\""));
}

INSTANTIATE_TEST_SUITE_P(Compatibility, ReleasedPlan, testing::ValuesIn(released("plans")),
                         released_name);
INSTANTIATE_TEST_SUITE_P(Compatibility, ReleasedRun, testing::ValuesIn(released("runs")),
                         released_name);

TEST_F(Compatibility, TheOldScriptsTableComesFromARunOfFlags) {
  copy_to_out("0.1.0/runs/flags");
  EXPECT_EQ(printed({"report", "out"}), "\t# GPUs = 2\t# GPUs = 4\nBatch size = 32\t100\t190\n");
}

TEST_F(Compatibility, AnInterruptedRunResumesWithoutRepeatingATrial) {
  copy_to_out("0.1.0/runs/mixed");
  const auto journal = support::read_file(out() / "journal.jsonl");
  EXPECT_THAT(printed({"status", "out"}), HasSubstr("5 of 8 trials done, interrupted"));
  EXPECT_EQ(printed({"resume", "out", "--share"}, 1),
            "\t# GPUs = 1\t# GPUs = 2\n"
            "Batch size = 8\t80\t160\nBatch size = 16\t160\t320\n"
            "Batch size = 32\tgpu_oom\tgpu_oom\nBatch size = 64\tpruned\tpruned\n");
  EXPECT_THAT(support::read_file(out() / "journal.jsonl"), testing::StartsWith(journal));
  EXPECT_THAT(support::trial_fields(out(), "attempts"),
              ElementsAre("1", "1", "1", "0", "1", "2", "1", "0"));
}

TEST_F(Compatibility, AReleasedRunGrowsUnderItsExperimentFile) {
  copy_to_out("0.1.0/runs/mixed");
  EXPECT_THAT(printed({compatibility_folder() / "0.1.0/experiments/mixed.yaml", "-o", "out",
                       "--resume", "--share", "-b", "4", "8", "-n", "1"},
                      1),
              AllOf(HasSubstr("Batch size = 4\t40"), HasSubstr("Batch size = 16\t160")));
}

TEST_F(Compatibility, AllReleasedRunsMakeOneReportWithoutSharingAPoint) {
  Words report{"report"};
  std::size_t points = 0;
  for (const auto& run : released("runs")) {
    report.push_back(compatibility_folder() / run);
    points += support::report_of(report.back()).at("points").size();
  }
  EXPECT_EQ(nlohmann::json::parse(printed(report + Words{"-f", "json"})).at("points").size(),
            points);
  for (const char* format : {"table", "tsv", "md", "html", "svg", "trace", "pkb"})
    EXPECT_NE(printed(report + Words{"-f", format}), "") << format;
}

TEST_F(Compatibility, ARunOfEitherFormatGainsAnAxisWithoutRepeatingATrial) {
  for (const std::string run : {"0.1.0/runs/mixed", "0.2.0/runs/search"}) {
    remove_all(out());
    copy_to_out(run);
    auto yaml = support::read_file(out() / "resolved-experiment.yaml");
    const std::string word = "CUDA out of memory";
    yaml.replace(yaml.find(word), word.size(), "CUDA out of {{what}}");
    const auto before = support::report_of(out()).at("trials");
    const auto outcome = sweep({folder().write("grown.yaml", yaml), "--set", "what=memory", "-o",
                                "out", "--resume", "--share"},
                               {.env = {{"HANG", "no"}}});
    EXPECT_THAT(outcome.err, HasSubstr("trials as what=memory")) << outcome;
    const auto after = support::report_of(out()).at("trials");
    for (auto trial : before) {
      if (trial.at("status") == "interrupted") continue;
      trial["parameters"]["what"] = "memory";
      const auto is_same = [&](const nlohmann::json& other) {
        return other.at("parameters") == trial.at("parameters") &&
               other.at("id") == trial.at("id") && other.at("started") == trial.at("started");
      };
      EXPECT_EQ(std::count_if(after.begin(), after.end(), is_same), 1) << run << trial;
    }
  }
}

TEST_F(Compatibility, ResumingAReleasedRunReadsItsLogsAsNewOnesAreRead) {
  copy_to_out("0.1.0/runs/mixed");
  const std::string trial = support::trial_fields(out(), "id").at(0);
  std::ofstream(out() / "trials" / trial / "attempt-1/worker-0.stdout", std::ios::app)
      << "Traceback (most recent call last):\nKeyError: 'a'\n";
  EXPECT_EQ(support::trial_fields(out(), "status").at(0), "ok");
  const auto outcome = sweep({"resume", "out", "--share"}, {.env = {{"HANG", "no"}}});
  EXPECT_THAT(outcome.err, HasSubstr("version 0.1.0 read the logs of 1 trial otherwise"));
  EXPECT_EQ(support::trial_fields(out(), "status").at(0), "failed");
}

TEST_F(Compatibility, AnInterruptedSearchGoesOnWithItsRepeats) {
  copy_to_out("0.2.0/runs/search");
  printed({"resume", "out", "--share"});
  EXPECT_THAT(support::trial_fields(out(), "status"),
              ElementsAre("ok", "failed", "failed", "ok", "ok"));
  const auto largest = support::report_of(out()).at("points").at(0);
  EXPECT_EQ(largest.at("largest"), true);
  EXPECT_EQ(largest.at("parameters").at("batch_size"), 24);
  EXPECT_NEAR(largest.at("metrics").at("throughput").at("mean").get<double>(), 722.0 / 3, 1e-6);
}

}  // namespace
