// Runs each page's commands, as a reader with a cluster would.
#include <re2/re2.h>

#include <cstdlib>
#include <set>

#include "tests/e2e/manual/pages.h"
#include "tests/support/cluster.h"

namespace manual {
namespace {

std::string with_expected_statuses(std::string commands) {
  RE2::GlobalReplace(&commands, R"((?m) +# exits (\d+).*$)",
                     R"( && status=0 || status=$?; [ $status = \1 ])");
  return commands;
}

std::string script_of(const Page& page) {
  std::string script;
  for (const auto& block : page.blocks) {
    if (const auto name = block.file_name()) {
      script += "cat >" + *name + " <<'END_OF_BLOCK'\n" + block.text + "END_OF_BLOCK\n";
    } else if (block.is_run()) {
      script += ": '" + block.place + "'\n" + with_expected_statuses(block.text);
    }
  }
  if (script.find("runs/first") != std::string::npos &&
      !RE2::PartialMatch(script, R"(-o runs/first\s)")) {
    script.insert(0, "sweep -s h1 h2 -n 1 2 -b 32 64 -g 1 -c 'python3 train.py' -o runs/first\n");
  }
  return script;
}

class Commands : public support::ClusterTest, public testing::WithParamInterface<Page> {
 protected:
  void TearDown() override {
    if (is_staged_) {
      EXPECT_EQ(stage("down").status, 0);
    }
    ClusterTest::TearDown();
  }

  support::Options as_reader() const {
    const char* path = std::getenv("PATH");
    return {.env = {{"PATH", support::sweep_program().parent_path().string() + ":" +
                                 (path != nullptr ? path : "/usr/bin:/bin")},
                    {"HF_TOKEN", "secret"},
                    {"TMPDIR", folder().path()}},
            .cwd = folder().path()};
  }

  support::Outcome stage(const std::string& verb) {
    is_staged_ = true;
    return support::run(
        {support::source_folder() / "tests/e2e/manual/stage", verb, GetParam().name()},
        as_reader());
  }

 private:
  bool is_staged_ = false;
};

TEST_P(Commands, DoWhatThePageSays) {
  constexpr int cannot_run_here = 77;
  copy_project(folder().path());
  const auto staged = stage("up");
  if (staged.status == cannot_run_here) GTEST_SKIP() << staged.err;
  ASSERT_EQ(staged.status, 0) << staged;
  const auto outcome =
      start_on_driver({"bash", "-exo", "pipefail", "-c", script_of(GetParam())}, as_reader())
          .wait();
  EXPECT_EQ(outcome.status, 0) << outcome;
}

INSTANTIATE_TEST_SUITE_P(Manual, Commands,
                         testing::ValuesIn(pages_with([](const Block& b) { return b.is_run(); })),
                         test_name);

// The page's trainer is started through a python3 that notes its arguments.
TEST(WalkThrough, RunsNoTrialTwiceButTheSpotCheck) {
  const support::TempFolder folder;
  copy_project(folder.path());
  permissions(
      folder.write("bin/python3", "#!/bin/sh\necho \"$*\" >>" + (folder / "started").string() +
                                      "\nPATH=${PATH#*:} exec python3 \"$@\"\n"),
      std::filesystem::perms::owner_all);
  const auto script = "PATH=$PWD/bin:" + support::sweep_program().parent_path().string() +
                      ":$PATH\n" +
                      script_of(read_page(support::source_folder() / "docs/studies.md"));
  const auto outcome =
      support::run({"bash", "-exo", "pipefail", "-c", script},
                   {.env = {{"TMPDIR", folder.path()}, {"XDG_CACHE_HOME", folder / "cache"}},
                    .cwd = folder.path()});
  ASSERT_EQ(outcome.status, 0) << outcome;

  auto trials = find_all(support::read_file(folder / "started"), "(.*--node-rank 0.*)");
  ASSERT_EQ(trials.size(), 12 + 12 + 1);
  const std::string spot_check = trials.back();
  trials.pop_back();
  const std::set<std::string> distinct(trials.begin(), trials.end());
  EXPECT_EQ(distinct.size(), trials.size());
  EXPECT_TRUE(distinct.contains(spot_check));
}

TEST(ExpectedStatus, FailsTheScriptUnlessItComesTrue) {
  const auto status_of = [](const std::string& commands) {
    return support::run({"bash", "-ec", with_expected_statuses(commands + "\ntrue")}).status;
  };
  EXPECT_EQ(status_of("false  # exits 1: a regression"), 0);
  EXPECT_NE(status_of("true  # exits 1"), 0);
  EXPECT_NE(status_of("false  # exits 2"), 0);
  EXPECT_NE(status_of("false  # a comment"), 0);
}

}  // namespace
}  // namespace manual
