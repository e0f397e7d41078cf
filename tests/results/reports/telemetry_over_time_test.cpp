#include <fmt/format.h>
#include <gmock/gmock.h>

#include <fstream>
#include <functional>
#include <nlohmann/json.hpp>
#include <sstream>

#include "results/formats/writers.h"
#include "results/metrics/measure/measure.h"
#include "results/telemetry/apply_samples.h"
#include "results/telemetry/sample_file.h"
#include "results/telemetry/telemetry.h"
#include "results/views/views.h"
#include "tests/results/reports/made_up_run.h"
#include "tests/support/files.h"

namespace results {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

struct GpuState {
  int busy = 98;
  int watts = 600;
  int mhz = 1980;
  int reasons = 0;
};

// A trial whose GPUs rest for `start_up` seconds, and then are as `gpu` says. Each host's uptime
// differs, and its sampler begins a second into the trial.
struct SampledTrial {
  int hosts = 2;
  int gpus = 2;
  int start_up = 20;
  int seconds = 40;
  bool knows_steps = true;
  std::function<GpuState(int host, int index)> gpu = [](int, int) { return GpuState{}; };
  std::string links = "speed eth0 10000Mbit\n";
  double sent_mb_s = 100;

  HostSamples samples_of(int host) const {
    TelemetryReader reader;
    reader.feed("slowdown 0x60 heat\nslowdown 0x88 a power brake\n" + links);
    for (int second = 0; second <= seconds; ++second) {
      const int worked = std::max(second - start_up, 0);
      if (second % 2 == 0) {
        reader.feed(fmt::format("time {}\ncpu {} 0 0 {} 0 0 0 0\nnet eth0 0 {:.0f}\n",
                                5000 * host + second, 100 * worked, 100 * (second - worked),
                                sent_mb_s * 1e6 * worked));
      }
      for (int index = 0; index < gpus; ++index) {
        const GpuState state = second < start_up ? GpuState{0, 70, 345, 1} : gpu(host, index);
        reader.feed(fmt::format("GPU-{0}, {1}, 900, {2}, {3}, {4:#x}, {0}, 85\n", index, state.busy,
                                state.watts, state.mhz, state.reasons));
      }
    }
    return reader.samples();
  }

  void add_to(support::MadeUpRun& made, const std::filesystem::path& folder) const {
    made.gpus_per_node = gpus;
    AttemptEnd& end = made.measured(support::grid_point(8, hosts), {2400});
    AttemptStart& start = made.attempts.back().start;
    const double origin = start.time + 1;
    for (ProcessOutcome& outcome : end.processes) outcome.ended = origin + seconds;
    std::vector<HostSamples> all;
    for (int host = 0; host < hosts; ++host) {
      HostSamples& samples = all.emplace_back(samples_of(host));
      samples.host = start.hosts[host];
      samples.process = start.processes.size();
      start.processes.push_back({.kind = ProcessKind::telemetry, .host = samples.host});
      end.processes.push_back({0, origin, origin + seconds});
    }
    store_samples(RunFolder(folder), start, all);
    const TimeSpan steps{origin + start_up, origin + seconds};
    apply_samples(all, knows_steps ? std::optional(steps) : std::nullopt, start, end);
  }
};

class TelemetryOverTime : public testing::Test {
 protected:
  // Through the journal, as `sweep report` gets it.
  const Summary& summary_of(const std::vector<SampledTrial>& trials) {
    const RunFolder folder(temporary_ / std::to_string(++runs_));
    support::MadeUpRun made;
    for (const SampledTrial& trial : trials) {
      create_directories(folder.attempt_folder("t" + std::to_string(made.attempts.size()), 1));
      trial.add_to(made, folder.root());
    }
    made.store(folder.root());
    run_ = folder.read();
    summary_ = summarize(run_);
    summary_.folder = folder.root();
    return summary_;
  }

  std::vector<std::string> symptoms_of(const SampledTrial& trial) {
    auto findings = view_of(summary_of({trial}))->findings();
    findings.erase(findings.begin());  // the best point
    return findings;
  }

  static std::string page_of(const Summary& summary) {
    std::ostringstream html;
    write_html(view_of(summary)->page(), html);
    return html.str();
  }

 private:
  support::TempFolder temporary_;
  int runs_ = 0;
  results::Run run_;
  Summary summary_;
};

TEST_F(TelemetryOverTime, MeansAndEnergyCoverTheStepsOrSayThatTheyDoNot) {
  const MetricValues of_steps = summary_of({{}, {.knows_steps = false}}).points[0].telemetry;
  EXPECT_EQ(of_steps.at("gpu_power_w"), 4 * 600);
  EXPECT_EQ(of_steps.at("gpu_utilization"), 98);
  EXPECT_EQ(of_steps.at("cpu_utilization"), 100);
  EXPECT_EQ(of_steps.at("net_tx_mb_s"), 200);
  EXPECT_EQ(of_steps.at("per_joule"), 1);
  EXPECT_EQ(view_of(summary_of({{}}))->json()["points"][0]["telemetry_covers"], "steps");

  const Summary& whole = summary_of({{.knows_steps = false}});
  EXPECT_NEAR(whole.points[0].telemetry.at("gpu_power_w"), 4 * (20 * 70 + 21 * 600) / 41.0, 1e-6);
  EXPECT_EQ(view_of(whole)->json()["points"][0]["telemetry_covers"], "trial");
  EXPECT_THAT(page_of(whole), HasSubstr("<td>whole trial</td>"));
}

TEST_F(TelemetryOverTime, TheStepsRunFromTheEndOfTheWarmUpToTheLastArrivalButOne) {
  const auto span_of = [](int skip, const std::string& stored,
                          const std::vector<std::pair<double, std::string>>& arrivals) {
    const auto rules =
        std::make_shared<const LogRules>(std::vector<Metric>{{.name = "rate",
                                                              .unit = "images/s",
                                                              .formats = {{.regex = "r %{NUMBER}"}},
                                                              .skip = skip,
                                                              .over_time = OverTime::mean}},
                                         std::vector<Cause>{});
    LogScanner scanner(rules);
    scanner.feed(stored);
    for (const auto& [time, lines] : arrivals) scanner.feed(lines, time);
    scanner.finish();
    const auto span = measure(*rules, {{"log", &scanner}}, {}).steps;
    return span ? fmt::format("{}-{}", span->from, span->to) : "unknown";
  };
  const std::string step = "r 100\n";
  const std::vector<std::pair<double, std::string>> live{
      {1, "loading\n"}, {10, step}, {11, step}, {12, step}, {13, step}, {14, step}, {90, step}};
  EXPECT_EQ(span_of(0, "", live), "10-14");
  EXPECT_EQ(span_of(3, "", live), "12-14");
  EXPECT_EQ(span_of(5, "", live), "unknown");
  EXPECT_EQ(span_of(3, step + step + step, live), "10-14");  // after a resume
  EXPECT_EQ(span_of(0, step, {{50, step + step + step}}), "unknown");
  auto warming = live;
  warming[1].second = warming[2].second = "r 5\n";
  EXPECT_EQ(span_of(0, "", warming), "11-14");
}

TEST_F(TelemetryOverTime, FindingsNameTheDeviceWithItsEvidence) {
  const auto with_odd_gpu = [](GpuState odd) {
    return SampledTrial{
        .gpu = [=](int host, int index) { return host == 1 && index == 0 ? odd : GpuState{}; }};
  };
  EXPECT_THAT(
      symptoms_of(with_odd_gpu({.mhz = 900, .reasons = 0x48})),
      ElementsAre(HasSubstr("GPU 0 on h2 was throttled at batch_size=8 num_nodes=2: heat held it "
                            "back in 100% of the steps, at 900 MHz against 1980 MHz on the "
                            "other GPUs, and at 85 °C.")));
  EXPECT_THAT(symptoms_of(with_odd_gpu({.watts = 300, .mhz = 1100, .reasons = 0x4})),
              ElementsAre(AllOf(HasSubstr("its power cap"), HasSubstr("300 W"))));
  SampledTrial starved = with_odd_gpu({.busy = 30});
  EXPECT_THAT(symptoms_of(starved),
              ElementsAre(AllOf(HasSubstr("GPU 0 on h2 was starved"),
                                HasSubstr("30% of the steps, against 98% on the other GPUs, while "
                                          "the host's CPUs were 100% busy"))));
  starved.knows_steps = false;
  starved.start_up = 2;
  EXPECT_THAT(symptoms_of(starved), ElementsAre(HasSubstr("% of the trial")));
  EXPECT_THAT(
      symptoms_of({.hosts = 5, .gpu = [](int, int) { return GpuState{.busy = 20}; }}),
      ElementsAre(HasSubstr("So were GPU 1 on h1, GPU 0 on h2, GPU 1 on h2 and at least 6 more.")));
  EXPECT_THAT(symptoms_of({.sent_mb_s = 1175}),
              ElementsAre(AllOf(
                  HasSubstr("The link eth0 on h1 was saturated"),
                  HasSubstr("sent 1175.0 MB/s during the steps, which is 94% of its 10 Gbit/s"),
                  HasSubstr("So was eth0 on h2."))));
}

TEST_F(TelemetryOverTime, FindingsAreSilentOnSoundTrials) {
  EXPECT_THAT(symptoms_of({}), IsEmpty());
  EXPECT_THAT(symptoms_of({.start_up = 36, .knows_steps = false}), IsEmpty());
  const auto at_power_cap = [](int host, int index) {
    return GpuState{.watts = 700, .mhz = 1600 + 60 * host + 30 * index, .reasons = 0x4};
  };
  EXPECT_THAT(symptoms_of({.gpu = at_power_cap}), IsEmpty());
  EXPECT_THAT(symptoms_of({.sent_mb_s = 800}), IsEmpty());
  EXPECT_THAT(symptoms_of({.sent_mb_s = 3000}), IsEmpty());
  EXPECT_THAT(symptoms_of({.links = "speed eth0 -1Mbit\n", .sent_mb_s = 1175}), IsEmpty());
}

TEST_F(TelemetryOverTime, IsDrawnUnderTheRateAndCountedInTheTraceDespiteDamage) {
  const Summary& summary = summary_of({{}});
  const auto file = RunFolder(summary.folder).attempt_folder("t0", 1) / "samples.jsonl";
  std::ofstream(file, std::ios::app)
      << R"({"process":99,"device":"x","figure":"y","samples":[[0,1,2]]})"
      << "\n[]\n{\"host\":";
  const std::string html = page_of(summary);
  EXPECT_LT(html.find(">rate<"), html.find(">GPU power (W)<"));
  EXPECT_THAT(html, AllOf(HasSubstr("Telemetry over time"), HasSubstr(">sent (MB/s)<"),
                          Not(HasSubstr(">received (MB/s)</text>"))));

  std::stringstream trace;
  write_trace(summary, trace);
  const auto json = nlohmann::json::parse(trace);
  std::map<double, double> watts;
  for (const auto& event : json["traceEvents"]) {
    if (event["name"] == "GPU 1" && event["pid"] == 1 && event["args"].contains("power (W)"))
      watts[event["ts"]] = event["args"]["power (W)"];
  }
  EXPECT_EQ(watts.size(), 41);
  EXPECT_EQ(watts[20e6], 70);
  EXPECT_EQ(watts[21e6], 600);

  std::filesystem::remove(file);
  EXPECT_THAT(page_of(summary), Not(HasSubstr("Telemetry over time")));
}

TEST_F(TelemetryOverTime, OfALongTrialIsThinnedOutAndKeepsItsMeans) {
  const Summary& summary = summary_of({{.hosts = 1, .gpus = 1, .start_up = 1000, .seconds = 4000}});
  EXPECT_EQ(summary.points[0].telemetry.at("gpu_power_w"), 600);
  const auto all = stored_samples(RunFolder(summary.folder), *summary.trials[0].attempt);
  ASSERT_EQ(all.size(), 8);
  for (const StoredSeries& stored : all) {
    EXPECT_LE(stored.series.items().size(), SampleSeries::max_items);
    EXPECT_GE(stored.series.items().back().to, 4000);
  }
}

}  // namespace
}  // namespace results
