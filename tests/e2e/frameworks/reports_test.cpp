// The reports of a real run, read by the programs that they are meant for.
#include <gmock/gmock.h>

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "tests/support/files.h"
#include "tests/support/program.h"

namespace {

class ReportReaders : public testing::Test {
 protected:
  // Four points with a result and two without; the name and a log line try to be markup.
  void SetUp() override {
    folder_.write("sweep.yaml", R"(
name: "<img src=x> & co"
local: 2
cpu: true
parameters: {batch_size: [8, 16, 64], num_nodes: [1, 2]}
repeats: 2
timeout: 2m
command: |
  [ {{batch_size}} != 64 ] || { echo '</pre><img src=y>' >&2; exit 1; }
  echo "1 images/sec: 5.0"
  # Rates over time need lines that reach the driver apart.
  if [ {{batch_size}}/{{num_nodes}}/{{repeat}} = 16/1/1 ]; then
    until grep -qs images "$RUN"/trials/{{trial_id}}/*/*.stdout; do sleep 0.1; done
  fi
  echo "10 images/sec: {{batch_size}}.0"
  echo "total images/sec: $(({{batch_size}} * {{num_nodes}})).{{repeat}}"
)");
    const auto outcome = in_folder({support::sweep_program(), "sweep.yaml", "-o", "run", "--env",
                                    "RUN=" + (folder_ / "run").string()});
    ASSERT_EQ(outcome.status, 1) << outcome;
  }

  support::Outcome in_folder(const std::vector<std::string>& argv) const {
    return support::run(argv, {.env = {{"TMPDIR", folder_.path()}, {"HOME", folder_.path()}},
                               .cwd = folder_.path()});
  }

  // What a script of ours finds once Chromium has laid the file out. No name resolves for it.
  nlohmann::json seen_by_chromium(const std::string& file, int width) const {
    folder_.write("probe.html", "<iframe width=" + std::to_string(width) + " src=" + file + R"(
onload="const page = this.contentDocument, all = (what) => [...page.querySelectorAll(what)];
  const sticksOut = (text) => {
    const box = text.getBoundingClientRect(), frame = text.ownerSVGElement.getBoundingClientRect();
    return box.left < frame.left - 1 || box.right > frame.right + 1 || box.bottom > frame.bottom + 1;
  };
  document.body.textContent = JSON.stringify({
    title: encodeURI(all('h1, text')[0].textContent),
    drawings: all('svg').filter((svg) => svg.getBoundingClientRect().height > 40).length,
    foreign: all('img, script:not([type=module]), parsererror').length,
    clipped: all('text').filter(sticksOut).map((text) => encodeURI(text.textContent)),
    overflow: page.documentElement.scrollWidth > this.width,
    shows_log: page.documentElement.textContent.includes('</pre><img src=y>')});"></iframe>)");
    return found_by_probe();
  }

  // Returns the JSON object, beginning with a title, that probe.html puts into its body.
  nlohmann::json found_by_probe() const {
    const auto outcome = in_folder(
        {"chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage",
         "--no-proxy-server", "--disable-background-networking", "--disable-component-update",
         "--host-resolver-rules=MAP * ~NOTFOUND", "--allow-file-access-from-files",
         "--user-data-dir=" + (folder_ / "profile").string(), "--dump-dom",
         "file://" + (folder_ / "probe.html").string()});
    const auto first = outcome.out.find("{\"title\"");
    if (first == std::string::npos) throw std::runtime_error(outcome.out + outcome.err);
    return nlohmann::json::parse(outcome.out.substr(first, outcome.out.rfind('}') + 1 - first));
  }

  support::TempFolder folder_;
};

TEST_F(ReportReaders, ChromiumShowsTheHtmlAloneOnWideAndNarrowScreensAndTheSvg) {
  auto expected =
      nlohmann::json::parse(R"({"title": "%3Cimg%20src=x%3E%20&amp;%20co", "drawings": 4,
      "foreign": 0, "clipped": [], "overflow": false, "shows_log": true})");
  copy_file(folder_ / "run/report.html", folder_ / "mailed.html");
  EXPECT_EQ(seen_by_chromium("mailed.html", 1200), expected);
  EXPECT_EQ(seen_by_chromium("mailed.html", 400), expected);

  ASSERT_EQ(in_folder({support::sweep_program(), "report", "run", "-o", "charts.svg"}).status, 0);
  expected.update({{"drawings", 1}, {"shows_log", false}});
  EXPECT_EQ(seen_by_chromium("charts.svg", 1200), expected);
}

TEST_F(ReportReaders, ChromiumSortsAndFiltersTheTableUnderThePagesOwnPolicy) {
  folder_.write("probe.html", R"html(<iframe src=run/report.html onload="
  const all = (what) => [...this.contentDocument.querySelectorAll(what)];
  const rows = () => all('.sortable tbody tr:not([hidden])')
      .map((row) => row.cells[0].textContent + 'x' + row.cells[1].textContent).join(' ');
  const click = (name) => {
    all('th button').find((button) => button.textContent.startsWith(name)).click();
    return rows();
  };
  const enter = (control, value) => {
    all(control)[0].value = value;
    all(control)[0].dispatchEvent(new Event('input', {bubbles: true}));
    return rows();
  };
  document.body.textContent = JSON.stringify({title: '', seen: [
    click('batch_size'), click('batch_size'), click('batch_size'),
    enter('input', 'num_nodes = 2'), click('throughput'), click('throughput'),
    enter('input', 'throughput>=16 batch_size<16'), enter('input', 'failed'), enter('select', '8'),
    enter('input', ''), enter('input', 'speed=1'), all('output')[0].value]});"></iframe>)html");
  EXPECT_THAT(found_by_probe()["seen"].get<std::vector<std::string>>(),
              testing::ElementsAre("8x1 8x2 16x1 16x2 64x1 64x2", "64x1 64x2 16x1 16x2 8x1 8x2",
                                   "8x1 8x2 16x1 16x2 64x1 64x2", "8x2 16x2 64x2", "16x2 8x2 64x2",
                                   "8x2 16x2 64x2", "8x2", "64x1 64x2", "", "8x1 8x2", "",
                                   "there is no column speed"));
}

TEST_F(ReportReaders, TensorBoardReadsBackEveryScalar) {
  const char* environment = std::getenv("SWEEP_TENSORFLOW");
  ASSERT_NE(environment, nullptr) << "run this through scripts/test --frameworks";
  const auto written =
      in_folder({support::sweep_program(), "report", "run", "--format", "tensorboard", "-o", "tb"});
  ASSERT_EQ(written.status, 0) << written;
  const auto read =
      in_folder({"env", "NO_GCE_CHECK=true", std::string(environment) + "/bin/python", "-c", R"(
import json
from tensorboard.backend.event_processing.event_multiplexer import EventMultiplexer
logs = EventMultiplexer().AddRunsFromDirectory("tb").Reload()
print(json.dumps({run: {tag: [[event.step, round(event.value, 3)] for event in logs.Scalars(run, tag)]
                        for tag in tags["scalars"]} for run, tags in logs.Runs().items()}))
)"});
  ASSERT_EQ(read.status, 0) << read;
  auto runs = nlohmann::json::parse(read.out);
  EXPECT_EQ(runs.size(), 8 + 2) << runs;
  auto& trial = runs["trials/batch_size=16/num_nodes=1/repeat=1"];
  EXPECT_EQ(trial["throughput"].dump(), "[[0,16.1]]");
  EXPECT_EQ(trial["progress/step_rate"].dump(), "[[0,5.0],[1,16.0]]");
  EXPECT_EQ(runs["scaling/batch_size=8"]["scaling/throughput"].dump(), "[[1,8.05],[2,16.05]]");
}

}  // namespace
