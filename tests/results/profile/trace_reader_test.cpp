#include "results/profile/trace_reader.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/files.h"
#include "tests/support/made_up_trace.h"
#include "tests/support/program.h"

namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class TraceReading : public ::testing::Test {
 protected:
  std::filesystem::path file(std::string_view bytes) const {
    return folder_.write("t.json", bytes);
  }
  std::string gzipped(std::string_view bytes) const {
    return support::run({"gzip", "-c", file(bytes)}).out;
  }
  std::vector<std::string> names_in(std::string_view bytes) const {
    std::vector<std::string> names;
    results::read_trace(file(bytes), [&](const results::TraceEvent& event) {
      names.emplace_back(event.name);
      for (const auto& member : event.members)
        EXPECT_TRUE(nlohmann::json::accept(member.json)) << member.json;
    });
    return names;
  }
  static std::string refusal_of(const std::filesystem::path& path) {
    try {
      results::read_trace(path, [](const results::TraceEvent&) {});
    } catch (const results::TraceError& error) {
      return error.what();
    }
    return "accepted";
  }

 private:
  support::TempFolder folder_;
};

TEST_F(TraceReading, TimesKeepTheirNanosecondsInEverySpelling) {
  using Time = std::optional<std::int64_t>;
  const std::vector<std::pair<std::string, Time>> cases{
      {"1712195499690230.123", 1712195499690230123},
      {"1682725898236567", 1682725898236567000},
      {"\"12.5\"", 12500},
      {"-0.25", -250},
      {"0.0019999999999999", 2},
      {"1.5e3", 1500000},
      {"1e30", {}},
      {"NaN", {}},
      {"null", {}},
      {"[1]", {}}};
  for (const auto& [text, expected] : cases) {
    Time start = 1;
    results::read_trace(file(R"([{"ph": "X", "ts": )" + text + " }]"),
                        [&](const results::TraceEvent& event) { start = event.start; });
    EXPECT_EQ(start, expected) << text;
  }
}

TEST_F(TraceReading, TheHeaderMayFollowTheEventsAndABareListMayBreakOff) {
  const auto header = results::read_trace(file(support::trace_of(
      {support::trace_event("kernel", "a", 1, 1)},
      R"("distributedInfo": {"pg_config": [{"rank": 9}], "rank": 3, "world_size": 8},
         "host_name": "gpu01", "baseTimeNanoseconds": 1751410836000000001)")));
  EXPECT_EQ(header.rank, 3);
  EXPECT_EQ(header.world_size, 8);
  EXPECT_EQ(header.host, "gpu01");
  EXPECT_EQ(header.base_time, 1751410836000000001);
  EXPECT_FALSE(header.is_unclosed);

  const std::string open = "\xEF\xBB\xBF[{}, {\"ph\": \"B\", \"name\": \"a\"},\r\n{\"ph\": \"E";
  EXPECT_THAT(names_in(open), ElementsAre("a"));
  EXPECT_TRUE(results::read_trace(file(open)).is_unclosed);
}

TEST_F(TraceReading, WhatProfilersWriteAgainstTheRulesOfJsonIsMended) {
  EXPECT_THAT(names_in("[{\"ph\": \"X\", \"name\": \"a\xFF\tb\\u00e9\"},"
                       R"({"ph": "X", "name": "C:\Users \ud800 \"]} NaN\\", "args": {"x": -inf}},
                          {"args": {"name": "inner", "loss": [NaN, -Infinity]}, "ph": "C"}])"),
              ElementsAre("a\uFFFD bé", R"(C:\Users \ud800 "]} NaN\)", ""));
}

TEST_F(TraceReading, EventsSurviveTheSeamsOfReadsAndOfGzipMembers) {
  // Some read ends between a backslash and its quote, whichever parity the offset has.
  std::string escaped;
  for (int i = 0; i < 150'000; ++i) escaped += "\\\"";
  for (const char* shift : {"", " "}) {
    const std::string text =
        shift + support::trace_of({support::trace_event("kernel", escaped, 1, 1),
                                   support::trace_event("kernel", "last", 2, 1)});
    const auto names = names_in(gzipped(text.substr(0, 1000)) + gzipped(text.substr(1000)));
    EXPECT_TRUE(names == (std::vector<std::string>{std::string(150'000, '"'), "last"}));
  }
}

TEST_F(TraceReading, ACutAnywhereIsCalledOne) {
  const std::string text = support::trace_of(
      {support::trace_event("kernel", "a", 1, 1), support::trace_event("kernel", "b", 2, 1)},
      R"("schemaVersion": 1)");
  for (std::size_t size = 1; size < text.size(); ++size)
    EXPECT_THAT(refusal_of(file(text.substr(0, size))), HasSubstr("t.json is cut short")) << size;
  const std::string packed = gzipped(text);
  for (const std::size_t size : {std::size_t{5}, packed.size() / 2, packed.size() - 1})
    EXPECT_THAT(refusal_of(file(packed.substr(0, size))), HasSubstr("is cut short")) << size;
}

TEST_F(TraceReading, ForeignDamagedAndOversizedFilesAreRefusedWithTheCause) {
  const std::string good = R"({"traceEvents": [{"ph": "X"})";
  std::string corrupt = gzipped(good + "]}");
  corrupt[corrupt.size() - 6] ^= 1;
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "is empty"},
      {"step 1: loss 0.3\n", "is not a trace"},
      {R"({"nodes": []})", "has no \"traceEvents\""},
      {R"({"traceEvents": 3})", "is not a trace"},
      {"[1, 2]", "is not a trace"},
      {R"([{"a": 1}])", "is not a trace"},
      {good + R"(, {"ph" "X"}]})", "is damaged: it has no valid JSON at byte 30"},
      {good + "]}{}", "goes on after the end"},
      {corrupt, "its gzip data is not valid"},
      {std::string(100'000, '['), "nested more than 64 deep"},
      {good + ", \"" + std::string(17 << 20, 'a'), "larger than 16 MiB"}};
  for (const auto& [bytes, cause] : cases)
    EXPECT_THAT(refusal_of(file(bytes)), AllOf(HasSubstr("t.json "), HasSubstr(cause)));

  const auto sparse = file(good);
  resize_file(sparse, std::uintmax_t{17} << 30);
  EXPECT_THAT(refusal_of(sparse), HasSubstr("larger than 16 GiB"));
  EXPECT_THAT(refusal_of(sparse.string() + "x"), HasSubstr("No such file"));
}

}  // namespace
