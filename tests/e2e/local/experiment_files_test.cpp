#include <gmock/gmock.h>

#include "tests/e2e/awkward_values.h"
#include "tests/support/program.h"

namespace {

support::Outcome sweep_in_folder(const support::TempFolder& folder,
                                 std::vector<std::string> words) {
  words.insert(words.begin(), support::sweep_program());
  return support::run(
      words, {.env = {{"TOKEN", "hunter2"}, {"TMPDIR", folder.path()}}, .cwd = folder.path()});
}

TEST(Init, WritesAFileThatPlansAndNeverOverwritesOne) {
  const support::TempFolder folder;
  EXPECT_EQ(sweep_in_folder(folder, {"init"}).out, "experiment.yaml\n");
  const auto plan = sweep_in_folder(folder, {"plan", "experiment.yaml"});
  EXPECT_EQ(plan.status, 0) << plan;
  EXPECT_THAT(plan.out, testing::HasSubstr("train.py --batch-size=64"));

  const auto mine = folder.write("mine.yaml", "mine");
  EXPECT_EQ(sweep_in_folder(folder, {"init", mine}).status, 2);
  EXPECT_EQ(support::read_file(mine), "mine");
}

TEST(Presets, AreListedAndPrintedAsTheyAreStored) {
  const support::TempFolder folder;
  const auto configs = support::source_folder() / "configs";
  const auto list = sweep_in_folder(folder, {"presets"}).out;
  for (const char* kind : {"launchers", "metrics"}) {
    for (const auto& file : std::filesystem::directory_iterator(configs / kind)) {
      EXPECT_THAT(list, testing::ContainsRegex("\n  " + file.path().stem().string() + " +[^ \n]"));
    }
  }
  EXPECT_EQ(sweep_in_folder(folder, {"presets", "tf_ps"}).out,
            support::read_file(configs / "launchers/tf-ps.yaml"));
  EXPECT_EQ(sweep_in_folder(folder, {"presets", "causes"}).out,
            support::read_file(configs / "causes.yaml"));
  EXPECT_THAT(sweep_in_folder(folder, {"presets", "torchrn"}).err,
              testing::HasSubstr("did you mean \"torchrun\""));
}

TEST(Plan, NamesASecretWithoutShowingIt) {
  const support::TempFolder folder;
  for (const char* form : {"--json", "--cpu"}) {
    const auto plan = sweep_in_folder(folder, {"plan", "--local", "1", "--env", "TOKEN", form});
    EXPECT_THAT(plan.out, testing::HasSubstr("TOKEN")) << plan;
    EXPECT_THAT(plan.out + plan.err, testing::Not(testing::HasSubstr("hunter2")));
  }
}

TEST(Values, ReachLocalProcessesByteForByte) {
  const support::TempFolder folder;
  const support::AwkwardValues values;
  const auto outcome = sweep_in_folder(
      folder, {folder.write("e.yaml", values.experiment()), "--local", "2", "-o", "run"});
  ASSERT_EQ(outcome.status, 0) << outcome;
  values.expect_arrived(folder / "run");
}

}  // namespace
