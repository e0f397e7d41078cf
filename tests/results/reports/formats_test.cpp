#include "results/report/formats.h"

#include <gmock/gmock.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <sstream>

#include "results/document/columns.h"
#include "results/document/svg.h"
#include "results/formats/tensorboard.h"
#include "results/formats/writers.h"
#include "results/report/report.h"
#include "results/report/save.h"
#include "results/text.h"
#include "tests/results/reports/made_up_run.h"
#include "tests/support/files.h"

namespace results {
namespace {

using support::grid_point;
using support::MadeUpRun;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

const ReportFormat& format_named(std::string_view name) {
  return *std::ranges::find(report_formats(), name, &ReportFormat::name);
}

std::string report_as(std::string_view format, const MadeUpRun& made, bool is_live = false) {
  const results::Run run = made.run();
  std::ostringstream out;
  format_named(format).write(summarize(run, is_live), out);
  return out.str();
}

MadeUpRun unfinished_grid() {
  MadeUpRun made;
  made.gpus_per_node = 4;
  made.start.command_line = "sweep -b 32 64 128";
  made.start.hosts = {{"h1", {{"gpu_model", "K80"}}}, {"h2", {{"gpu_model", "K80"}}}};
  made.measured(grid_point(32, 1), {99, 100, 101});
  made.measured(grid_point(32, 2), {178.25, 180.25, 182.25}).warnings = {"workers disagree"};
  made.failed(grid_point(64, 1), Status::failed, "gpu_oom").failure =
      Failure{"out of memory on h1", "lower it", 0, "OOM when allocating", {"the last line"}};
  made.failed(grid_point(64, 2), Status::timeout);
  made.begun(grid_point(128, 1));
  made.planned(grid_point(128, 2));
  return made;
}

TEST(Text, IsMadeSafeForATerminal) {
  for (const auto& [text, safe] : std::vector<std::pair<std::string, std::string>>{
           {"größe 😀", "größe 😀"},
           {"\x1b[1;31mred\x1b[0m\x1b]0;title\a!", "red!"},
           {"a\tb\r\n", "a b  "},
           {std::string("\0\x7f\x1b", 3), "\uFFFD\uFFFD\uFFFD"},
           {"\xc2\x9b|\xff|\xc0\xaf|\xe2\x82", "\uFFFD|\uFFFD|\uFFFD\uFFFD|\uFFFD\uFFFD"},
           {"\xed\xa0\x80", "\uFFFD\uFFFD\uFFFD"}}) {
    EXPECT_EQ(printable(text), safe);
  }
  EXPECT_EQ(display_width("±模型"), 5);
}

TEST(Text, ShowsNumbersAndParametersForPeople) {
  for (const auto& [value, text] : {std::pair(0.0, "0"),
                                    {0.00123456, "0.001235"},
                                    {7.25, "7.250"},
                                    {-751.04, "-751.0"},
                                    {123456.7, "123457"}}) {
    EXPECT_EQ(format_value(value), text);
  }
  for (const auto& [seconds, text] :
       {std::pair(0.44, "0.4s"), {41, "41s"}, {59.7, "1m00s"}, {7620, "2h07m"}}) {
    EXPECT_EQ(format_duration(seconds), text);
  }
  EXPECT_EQ(format_time(86461), "1970-01-02 00:01:01 UTC");
  EXPECT_EQ(describe({{"a", "1"}, {"b", ""}, {"c", "x\ny"}}), R"(a=1 b="" c="x y")");
}

TEST(Reports, IntoAPipeAreTheOldScriptsTable) {
  std::ostringstream out;
  print_result(unfinished_grid().run(), out, false);
  EXPECT_EQ(out.str(),
            "\t# GPUs = 4\t# GPUs = 8\n"
            "Batch size = 32\t100\t180.25\n"
            "Batch size = 64\tgpu_oom\ttimeout\n"
            "Batch size = 128\tinterrupted\tnot_run\n");
  EXPECT_THAT(report_as("tsv", unfinished_grid(), true), HasSubstr("128\trunning\t"));
}

TEST(Reports, OnATerminalShowIntervalEfficiencyAndTheBestPoint) {
  std::ostringstream out;
  print_result(unfinished_grid().run(), out, true);
  EXPECT_EQ("\n" + out.str(), R"(
batch_size  num_nodes  GPUs  throughput (images/s)  95% CI  runs  speed-up     95% CI  efficiency
----------  ---------  ----  ---------------------  ------  ----  --------  ---------  ----------  ---------------
        32          1     4                  100.0   ±2.5%     3     1.00×                 100.0%
        32          2     8                  180.2   ±2.8%     3     1.80×  1.76–1.85       90.1%  best, 1 warning
        64          1     4                gpu_oom
        64          2     8                timeout
       128          1     4            interrupted
       128          2     8                not_run

gpu_oom batch_size=64 num_nodes=1
    out of memory on h1
    | OOM when allocating

The best throughput was 180.2 images/s, at batch_size=32 num_nodes=2 (95% interval 175.3 to 185.2, from 3 runs).
Going from 4 to 8 GPUs at batch_size=32 gave a speed-up of 1.80×, which is 90.1% weak-scaling efficiency.
6 of 10 trials gave a result (1 gpu_oom, 1 interrupted, 1 not started, 1 timeout).
Speed-up and efficiency are against 4 GPUs (weak scaling: a fixed batch per device).
note: batch_size=32 num_nodes=2: workers disagree
)");
}

TEST(Reports, OfOtherAxesHaveARowPerPoint) {
  MadeUpRun made;
  made.measured({{"model", "a,b"}, support::number("num_nodes", 1)}, {1234.5678});
  made.failed({{"model", "c"}, support::number("num_nodes", 1)}, Status::skipped, "pruned");
  EXPECT_THAT(report_as("tsv", made),
              AllOf(testing::StartsWith("model\tnum_nodes\ttotal_gpus\tthroughput\t"),
                    HasSubstr("\na,b\t1\t1\t1234.5678\t1\t"), HasSubstr("\nc\t1\t1\t\t\t"),
                    HasSubstr("\tpruned\t")));
  EXPECT_THAT(report_as("csv", made), HasSubstr("\n\"a,b\",1,1,1234.5678,1,"));
  EXPECT_THAT(report_as("html", made), AllOf(HasSubstr("by point"), HasSubstr("not measured")));
}

TEST(Reports, InJsonHaveTrialsAndPoints) {
  const auto json = nlohmann::json::parse(report_as("json", unfinished_grid(), true));
  EXPECT_EQ(json["format"], 1);
  ASSERT_EQ(json["trials"].size(), 9);
  EXPECT_EQ(json["trials"][1], nlohmann::json::parse(R"({"id": "t1", "repeat": 1, "attempts": 1,
      "parameters": {"batch_size": 32, "num_nodes": 1}, "derived": {}, "hosts": ["h1"],
      "status": "ok", "cause": null, "started": 1800000010, "seconds": 8, "outlier": false,
      "metrics": {"throughput": 100}, "warnings": [], "doubts": [], "stopped_early": false,
      "overlapped": [], "shared_host": false})"));
  EXPECT_EQ(json["trials"][6]["cause"], "gpu_oom");
  EXPECT_EQ(json["trials"][8]["status"], "interrupted");
  const auto& point = json["points"][1];
  const auto& throughput = point["metrics"]["throughput"];
  EXPECT_EQ(point["total_gpus"], 8);
  EXPECT_EQ(point["scaling"], "weak");
  EXPECT_EQ(throughput["n"], 3);
  EXPECT_NEAR(throughput["ci95"][0], 180.25 - 4.9683, 1e-4);
  EXPECT_EQ(throughput["speedup"], 1.8025);
  EXPECT_EQ(throughput["efficiency"], 0.90125);
  EXPECT_EQ(json["points"][2]["metrics"], nlohmann::json::object());
}

TEST(Reports, AsATraceAndAsSamplesSayWhatRanWhereAndWhen) {
  const auto trace = nlohmann::json::parse(report_as("trace", unfinished_grid()));
  std::vector<std::pair<double, double>> on_second_host;
  int second_host = -1;
  for (const auto& event : trace["traceEvents"]) {
    if (event["ph"] == "M" && event["args"]["name"] == "h2") second_host = event["pid"];
    if (event["ph"] == "X" && event["pid"] == second_host) {
      on_second_host.emplace_back(event["ts"], event["dur"]);
    }
  }
  ASSERT_EQ(on_second_host.size(), 8);
  EXPECT_EQ(on_second_host[0], std::pair(30e6, 8e6));
  EXPECT_EQ(on_second_host[1], std::pair(31e6, 6e6));

  const std::string samples = report_as("pkb", unfinished_grid());
  EXPECT_EQ(std::ranges::count(samples, '\n'), 6);
  EXPECT_THAT(samples, testing::StartsWith(R"({"metric":"throughput","value":99.0,)"
                                           R"("unit":"images/s","timestamp":1800000008.0,)"));
}

TEST(Reports, InHtmlHaveEveryPartAndLoadNothing) {
  MadeUpRun made = unfinished_grid();
  EXPECT_THAT(report_as("html", made), Not(HasSubstr("Telemetry")));
  made.attempts[0].end->telemetry = {{"h1", {{"gpu_power_w", 198}}}};
  const std::string html = report_as("html", made);
  for (const char* part :
       {"The best throughput was 180.2 images/s", "against GPUs", "stroke-dasharray", ">90%<",
        "Rate over time", "What ran where and when", "OOM when allocating", "the last line",
        "workers disagree", "images per joule", ">0.5<", "<td>K80</td><td>all</td>",
        "sweep -b 32 64 128"}) {
    EXPECT_THAT(html, HasSubstr(part));
  }
  for (const char* part : {"<link", "src=", "href=", "url("}) {
    EXPECT_THAT(html, Not(HasSubstr(part)));
  }
  EXPECT_EQ(html.find("<script"), html.rfind("<script"));
  EXPECT_THAT(html,
              HasSubstr("default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-"));
}

TEST(Reports, KeepTextAsText) {
  const std::string text = "=<b onload='x'>\"\x1b[31m\a\xff\xc2\x9b|\n";
  MadeUpRun made;
  made.start.name = made.start.command_line = made.start.version = made.start.run_id = text;
  made.start.metrics = {{text, text}};
  made.start.hosts = {{text, {{text, text}}}};
  for (const int nodes : {1, 2}) {
    made.measured({{text, text}, support::number("num_nodes", nodes)}, {1, 2}).warnings = {text};
  }
  made.failed({{text, text}, support::number("num_nodes", 4)}, Status::failed, text).failure =
      Failure{text, text, 99, text, {text}};
  made.attempts[0].start.hosts = {text};
  for (const ReportFormat& format : report_formats()) {
    if (format.write == nullptr) continue;
    std::string report = report_as(format.name, made);
    EXPECT_THAT(report, HasSubstr("onload")) << format.name;
    if (format.name == "html" || format.name == "svg" || format.name == "md") {
      EXPECT_THAT(report, Not(HasSubstr("<b onload"))) << format.name;
    }
    std::erase_if(report, [](char c) { return c == '\n' || c == '\t'; });
    EXPECT_EQ(printable(report), report) << format.name;
  }
  for (const auto& [path, bytes] :
       tensorboard_files(summarize(*std::make_unique<results::Run>(made.run())))) {
    EXPECT_EQ(printable(path.string()), path.string());
  }
}

TEST(Reports, GiveASpreadsheetNoFormula) {
  const Table table{
      .header = {{"=a"}, {" +b"}, {"@c"}, {"-1", true}, {"-x", true}, {"\"=d\""}, {"e;=f"}}};
  std::ostringstream out;
  write_csv(table, out);
  write_tsv(table, out);
  EXPECT_EQ(out.str(),
            "'=a,' +b,'@c,-1,'-x,\"\"\"=d\"\"\",\"e;=f\"\n"
            "'=a\t' +b\t'@c\t-1\t'-x\t'\"=d\"\te;=f\n");
  EXPECT_EQ(escape_markdown("a_b _c_ [d](e)|`"), R"(a_b \_c\_ \[d\](e)\|\`)");
}

TEST(Reports, HaveNoBrokenNumbersHoweverOddTheRun) {
  std::vector<MadeUpRun> runs(4);
  runs[1].failed(grid_point(1, 1), Status::lost);
  for (const int nodes : {1, 2}) runs[2].measured(grid_point(1, nodes), {0, 0});
  for (const int nodes : {1, 2}) runs[3].measured(grid_point(1, nodes), {-5, 3});
  for (const MadeUpRun& made : runs) {
    for (const ReportFormat& format : report_formats()) {
      if (format.write == nullptr) continue;
      EXPECT_THAT(report_as(format.name, made),
                  Not(testing::ContainsRegex("[^a-z](nan|inf)[^a-z]")));
    }
  }
}

TEST(Columns, AreDeclaredOnceForPeopleCsvAndJson) {
  Columns<int> columns;
  columns.add(
      {"third", "a third", [](int n) { return n > 0 ? ReportJson(n / 3.0) : ReportJson(); }});
  columns.add_for_people("seen", [](int) { return Cell{"x"}; });
  columns.add_to_csv("flat", [](int n) { return n; });
  columns.add_to_json("nested", [](int n) { return std::vector{n}; });
  std::ostringstream out;
  write_csv(columns.for_people({1, 0}), out);
  write_csv(columns.for_csv({1, 0}), out);
  EXPECT_EQ(out.str(), "a third,seen\n0.3333,x\n,x\nthird,flat\n0.333333333333,1\n,0\n");
  EXPECT_EQ(columns.for_json({3, 0}).dump(),
            R"([{"third":1.0,"nested":[3]},{"third":null,"nested":[0]}])");
}

TEST(ChartScales, EndOnOneOfTheirTicks) {
  for (int i = -20; i < 50; ++i) {
    const double most = std::pow(1.37, i);
    const Scale scale = Scale::covering(0, most, 6, 0, 1);
    EXPECT_GE(scale.high, most);
    EXPECT_DOUBLE_EQ(scale.ticks(6).back(), scale.high);
  }
}

TEST(SavingAReport, NeverOverwritesAnythingInTheRunsFolder) {
  const support::TempFolder folder;
  unfinished_grid().store(folder / "run");
  const RunFolder where(folder / "run/");
  const results::Run run = where.read();
  const auto save = [&](const std::filesystem::path& path) {
    save_report(format_named("md"), summarize(run), where, path);
  };
  folder.write("run/trials/t0/attempt-1/worker-0.stdout", "log");
  for (const char* part : {"journal.jsonl", "../run/journal.jsonl", "batch_size=32/gpus=1.out",
                           "trials/t0/attempt-1/worker-0.stdout"}) {
    EXPECT_THAT(
        [&] { save(folder / "run" / part); },
        testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr("is part of the run itself")))
        << part;
  }
  EXPECT_THAT([&] { save(folder / "run/trials"); },
              testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr("Is a directory")));
  EXPECT_THAT(
      [&] { save(folder.write("run/notes.md", "mine")); },
      testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr("is not a report of sweep")));
  EXPECT_EQ(support::read_file(folder / "run/notes.md"), "mine");
  const std::string earlier = report_as("csv", unfinished_grid());
  save(folder.write("run/earlier", earlier));
  const auto previous = std::filesystem::directory_iterator(folder / "run/previous")->path();
  EXPECT_EQ(support::read_file(previous / "earlier"), earlier);
  save(folder / "new/out.md");
  EXPECT_THAT(support::read_file(folder / "new/out.md"), HasSubstr("| 32 | 2 | 8 | 180.2 |"));
}

}  // namespace
}  // namespace results
