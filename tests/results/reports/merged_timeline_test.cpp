#include <fmt/format.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <set>

#include "results/formats/writers.h"
#include "results/report/save.h"
#include "results/store/run_folder.h"
#include "tests/results/reports/made_up_run.h"
#include "tests/support/files.h"

namespace results {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

// One trial of 8 s on h1 and h2, whose clock is 7.25 s ahead.
class MergedTimeline : public testing::Test {
 protected:
  static constexpr std::int64_t began = 1'800'000'000;

  MergedTimeline() {
    made_.measured(support::grid_point(8, 2), {100}).clocks = {{"h1", 0, 0.0002},
                                                               {"h2", 7.25, 0.0004}};
  }

  void add(ProfileFile file, const std::string& content) {
    file.path = fmt::format("trace-{}.json", end().profile_files.size());
    folder_.write(file.path, content);
    end().profile_files.push_back(file);
  }

  // As Kineto writes it, with the base time last. `seconds` is on the host's clock.
  static std::string torch_trace(double seconds) {
    return fmt::format(R"({{"traceEvents": [
      {{"ph": "X", "cat": "cpu_op", "name": "all_reduce é", "pid": 9, "tid": 9, "ts": {0:.0f}.125, "dur": 40, "args": {{"n": 1}}}},
      {{"ph": "s", "cat": "ac2g", "name": "ac2g", "id": 5, "pid": 9, "tid": 9, "ts": {0:.0f}.125}},
      {{"ph": "X", "cat": "kernel", "name": "k", "pid": 0, "tid": 7, "ts": {0:.0f}.5, "dur": 3}},
      {{"ph": "f", "cat": "ac2g", "name": "ac2g", "id": 5, "pid": 0, "tid": "7", "ts": {0:.0f}.5, "bp": "e"}},
      {{"ph": "b", "cat": "c", "name": "async", "id": "0xa", "pid": 9, "tid": 9, "ts": {0:.0f}}},
      {{"ph": "M", "name": "process_labels", "pid": 0, "tid": 0, "args": {{"labels": "GPU 0"}}}},
      {{"ph": "M", "name": "thread_name", "pid": 0, "tid": 7, "args": {{"name": "stream 7"}}}}],
      "baseTimeNanoseconds": {1}000000000}})",
                       (1000 + seconds) * 1e6, began - 1000);
  }

  void merge() {
    const results::Run run = made_.run();
    Summary summary = summarize(run);
    summary.folder = folder_.path();
    const auto file = folder_ / "timeline.json";
    save_large_report([&](std::ostream& out) { notes = write_trace(summary, out); },
                      RunFolder(folder_.path()), file);
    text = support::read_file(file);
    trace = nlohmann::json::parse(text);
  }

  std::vector<nlohmann::json> events_with(const std::string& key, const std::string& value) const {
    std::vector<nlohmann::json> found;
    for (const auto& event : trace["traceEvents"])
      if (event.contains(key) && event[key] == value) found.push_back(event);
    return found;
  }

  std::vector<std::string> names_of(const std::string& kind) const {
    std::vector<std::string> names;
    for (const auto& event : events_with("name", kind)) names.push_back(event["args"]["name"]);
    return names;
  }

  AttemptEnd& end() { return *made_.attempts[0].end; }

  Notes notes;
  std::string text;
  nlohmann::json trace;

 private:
  support::MadeUpRun made_;
  support::TempFolder folder_;
};

TEST_F(MergedTimeline, LinesUpRanksWhoseClocksAreSecondsApartAndStatesTheError) {
  add({.tool = "torch", .rank = 0, .host = "h1"}, torch_trace(3));
  add({.tool = "torch", .rank = 1, .host = "h2"}, torch_trace(3 + 7.25));
  merge();
  merge();  // over its own earlier file

  EXPECT_THAT(names_of("process_name"), ElementsAre("h1", "h2", "h1 rank 0 (clock +/-0.2 ms)",
                                                    "h2 rank 1 (clock +/-0.4 ms)"));
  EXPECT_THAT(names_of("thread_name"), Contains("GPU 0: stream 7"));
  const auto calls = events_with("name", "all_reduce é");
  ASSERT_EQ(calls.size(), 2);
  for (const auto& call : calls) {
    EXPECT_EQ(call["ts"], 3000000.125);
    EXPECT_EQ(call["args"]["n"], 1);
  }
  EXPECT_NE(calls[0]["pid"], calls[1]["pid"]);
  EXPECT_NE(calls[0]["tid"], calls[1]["tid"]);

  const auto flows = events_with("name", "ac2g");
  ASSERT_EQ(flows.size(), 4);
  EXPECT_EQ(flows[0]["id"], flows[1]["id"]);
  EXPECT_NE(flows[0]["id"], flows[2]["id"]);
  EXPECT_EQ(flows[1]["tid"], events_with("name", "k").at(0)["tid"]);
  EXPECT_NE(events_with("ph", "b").at(0)["id2"], events_with("ph", "b").at(1)["id2"]);

  EXPECT_THAT(notes.lines, ElementsAre(AllOf(HasSubstr("by up to 7.250 s (on h2)"),
                                             HasSubstr("0.4 ms"), HasSubstr("0.8 ms"))));
  EXPECT_EQ(trace["metadata"]["notes"], nlohmann::json(notes.lines));
  EXPECT_EQ(trace["metadata"]["tracks"][1]["clock_offset"], 7.25);
  EXPECT_THAT(text, HasSubstr("é"));
}

TEST_F(MergedTimeline, PlacesTheRelativeTimesOfHorovodPySpyAndAnOldPyTorch) {
  add({.tool = "horovod", .host = "h2"}, fmt::format(R"([
    {{"name": "process_name", "ph": "M", "pid": 0, "args": {{"start_time_since_epoch_in_micros":{}250000}}}},
    {{"name": "process_name", "ph": "M", "pid": 1, "args": {{"name": "grad.0"}}}},
    {{"ph": "B", "name": "ALLREDUCE", "ts": 1500, "pid": 1}},{{"ph": "E", "ts": 1900, "pid": 1}},{{"ph": "B", "na)",
                                                     began + 9));
  add({.tool = "py-spy", .rank = 1, .host = "h2", .started = began + 11.25},
      R"([{"cat":"py-spy","name":"step","ph":"B","pid":4,"tid":140234,"ts":10},
          {"cat":"py-spy","name":"main","ph":"E","pid":4,"tid":140234,"ts":30}])");
  add({.tool = "torch", .rank = 0, .host = "h1", .started = began + 5},
      R"([{"name": "add", "ph": "X", "ts": 130, "dur": 4, "tid": 1, "pid": "CPU functions"},
          {"name": "copy", "ph": "X", "ts": 132, "dur": 3, "tid": 1, "pid": "CPU functions"}])");
  merge();
  EXPECT_EQ(events_with("name", "add").at(0)["ts"], 5'000'130);
  EXPECT_EQ(events_with("name", "add").at(0)["dur"], 4);
  EXPECT_EQ(events_with("name", "copy").at(0)["dur"], 2);
  EXPECT_THAT(names_of("process_name"),
              Contains("h2 rank 1 py-spy (clock +/-0.4 ms, start approximate)"));
  EXPECT_NEAR(events_with("name", "ALLREDUCE").at(0)["ts"], 2'001'500, 1);
  EXPECT_THAT(names_of("thread_name"), Contains("grad.0"));
  EXPECT_EQ(events_with("name", "step").at(0)["ts"], 4'000'010);
  EXPECT_FALSE(events_with("ph", "E").at(1).contains("name"));
  EXPECT_EQ(notes.warnings, 0);
}

TEST_F(MergedTimeline, LosesOnlyTheTrackOfADamagedFileAndNamesWhatIsNotAligned) {
  add({.tool = "torch", .rank = 0, .host = "h1"}, torch_trace(3).substr(0, 300));
  add({.tool = "torch", .rank = 1, .host = "h1"}, torch_trace(3));
  add({.tool = "torch", .rank = 2, .host = "h3"}, torch_trace(4));
  add({.tool = "torch", .rank = 3, .host = "h3"}, torch_trace(-500));
  add({.tool = "horovod", .host = "h1"}, R"([{"ph": "B", "name": "old", "ts": 70, "pid": 1},)");
  add({.tool = "nsys", .host = "h1"}, "binary");
  end().profile_files.push_back({.path = "gone.json", .tool = "torch", .rank = 4, .host = "h2"});
  merge();
  EXPECT_THAT(
      names_of("process_name"),
      ElementsAre("h1", "h2", "h1 rank 1 (clock +/-0.2 ms)", "h3 rank 2 (clock not corrected)",
                  "h3 rank 3 (not aligned)", "h1 horovod (not aligned)"));
  EXPECT_EQ(events_with("name", "k").size(), 3);
  EXPECT_EQ(notes.warnings, 5);
  EXPECT_THAT(
      notes.lines,
      ElementsAre(AllOf(HasSubstr("h1 rank 0: its track is missing"), HasSubstr("trace-0.json")),
                  HasSubstr("could not be measured"), HasSubstr("outside the trial"),
                  HasSubstr("does not say when it began"), HasSubstr("gone.json"),
                  HasSubstr("clocks are corrected"), HasSubstr("files of nsys")));
}

}  // namespace
}  // namespace results
