// sweep profile, on traces that were made elsewhere.
#include <nlohmann/json.hpp>

#include "tests/e2e/local/local_test.h"
#include "tests/support/made_up_trace.h"

namespace {

using ProfileCommand = LocalTest;

TEST_F(ProfileCommand, NamesTheStragglerInEachFormatAndKeepsNamesAsText) {
  const std::string name = R"(<img src=x onerror=alert(1)>\u001b[2J)";
  std::string late = support::steps_trace(1, 80e3, 0, 20e3, name);
  late.insert(1, R"("host_name": "<b>gpu02", )");
  folder().write("traces/a.json", late);
  folder().write("traces/b.json", support::steps_trace(0, 30e3, 0, 70e3));

  const auto text = sweep({"profile", "traces", "-o", "page.html"});
  ASSERT_EQ(text.status, 0) << text;
  EXPECT_THAT(text.out, AllOf(HasSubstr("rank 1 on <b>gpu02 holds the others up"),
                              HasSubstr("gloo:all_reduce"), Not(HasSubstr("\x1b"))));
  EXPECT_THAT(support::read_file(folder() / "page.html"),
              AllOf(HasSubstr("<svg"), HasSubstr("&lt;img src=x"), Not(HasSubstr("<img")),
                    Not(HasSubstr("<b>gpu02"))));

  auto json = nlohmann::json::parse(
      sweep({"profile", "traces/a.json", "traces/b.json", "--json", "-o", "page.html"}).out);
  EXPECT_EQ(json["ranks"][0], nlohmann::json::parse(R"({"rank": 0, "host": null, "span": 0.5,
      "compute": 0.15, "communication": 0.35, "exposed_communication": 0.35, "idle": 0,
      "steps": 5, "device": "cpu"})"));
  EXPECT_EQ(json["straggler"]["rank"], 1);
  EXPECT_EQ(json["straggler"]["host"], "<b>gpu02");
}

TEST_F(ProfileCommand, TakesTheFolderThatARunPrintsForItsProfiledTrial) {
  folder().write("attempt-1/collected/a/profile-a/rank-0.json.gz",
                 support::steps_trace(0, 1, 1, 1));
  folder().write("attempt-1/collected/b/profile-b/rank-1.json.gz",
                 support::steps_trace(1, 1, 1, 1));
  folder().write("attempt-1/collected/a/profile-a/horovod.json", "[");
  const auto outcome = sweep({"profile", "attempt-1", "--json"});
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(nlohmann::json::parse(outcome.out).at("ranks").size(), 2);
}

TEST_F(ProfileCommand, OneBadFileGivesAMessageAndNoFigures) {
  folder().write("good.json", support::steps_trace(0, 1, 1, 1));
  folder().write("open.json", "[" + support::trace_event("kernel", "k", 0, 1) + ",");
  folder().write("other.json", support::trace_of({support::trace_event("v8", "gc", 0, 1)}));
  for (const auto& [file, cause] : {std::pair("open.json", "open.json is cut short"),
                                    {"other.json", "other.json has no kernels and no operators"},
                                    {"tmp", "tmp has no .json or .json.gz file"}}) {
    const auto outcome = sweep({"profile", "good.json", file});
    EXPECT_EQ(outcome.status, 2);
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }
}

}  // namespace
