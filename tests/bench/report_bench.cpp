#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <chrono>
#include <map>
#include <random>

#include "results/store/journal.h"
#include "results/store/run_folder.h"
#include "tests/support/files.h"
#include "tests/support/program.h"

// `sweep report` of 10 runs with 1,000 points each, from the program's start to its file. A missed
// target is an error.
namespace {

constexpr int runs_in_study = 10;
constexpr int points_in_run = 1000;
constexpr double most_seconds_for_a_study = 2;

// Each trial is a real one with other values on its axes and other numbers: 1% noise, and 20 step
// rates. The runs differ in `part`, so that all 10,000 points are distinct.
void write_runs_of_study(const support::TempFolder& folder) {
  const results::RunFolder model(folder / "model");
  const results::Run run = model.read();
  const std::string experiment = support::read_file(model.experiment_file());
  std::mt19937_64 random(1);
  std::normal_distribution<> noise(1, 0.01);
  for (int part = 0; part < runs_in_study; ++part) {
    results::RunStart start = run.start();
    start.run_id += std::to_string(part);
    start.time += 86400.0 * part;
    start.trials.clear();
    std::string attempts;
    for (int point = 0; point < points_in_run; ++point) {
      results::Trial trial = run.start().trials.at(point % 2);
      results::Attempt attempt = *run.last_attempt(trial.id);
      results::AttemptEnd& end = attempt.end.value();
      const std::map<std::string, int> values{
          {"part", part}, {"a", point / 100}, {"b", point / 10 % 10}, {"c", point / 2 % 5}};
      double level = 950.0 * trial.num_nodes;
      for (results::Parameter& parameter : trial.parameters) {
        if (!values.contains(parameter.name)) continue;
        parameter.text = std::to_string(values.at(parameter.name));
        level *= 1 + 0.02 * values.at(parameter.name);
      }
      trial.id = attempt.start.trial_id = end.trial_id =
          fmt::format("{:012x}", part * points_in_run + point);
      attempt.start.time = start.time + 60.0 * point;
      end.seconds = 30;
      end.metrics["throughput"] = level * noise(random);
      for (int step = 0; step < 20; ++step)
        end.rates.emplace_back(attempt.start.time + step, level * noise(random));
      attempts += journal_line(attempt.start) + journal_line(end);
      start.trials.push_back(std::move(trial));
    }
    folder.write(fmt::format("part-{}/journal.jsonl", part), journal_line(start) + attempts);
    folder.write(fmt::format("part-{}/resolved-experiment.yaml", part), experiment);
  }
}

void ReportOf10RunsOf1000Points(benchmark::State& state, const std::string& file) {
  const support::TempFolder folder;
  const support::Options inside{.env = {{"TMPDIR", folder.path()}}, .cwd = folder.path()};
  folder.write("study.yaml",
               "local: 2\ncpu: true\nlauncher: each\ncommand: 'echo total images/sec: 1'\n"
               "parameters: {part: 0, a: 0, b: 0, c: 0, num_nodes: [1, 2]}\n");
  if (support::run({support::sweep_program(), "study.yaml", "-o", "model"}, inside).status != 0) {
    return state.SkipWithError("the run that the study is made from failed");
  }
  write_runs_of_study(folder);
  std::vector<std::string> command{
      support::sweep_program(), "report", "--sort", "throughput", "-o", file};
  for (int part = 0; part < runs_in_study; ++part) command.push_back(fmt::format("part-{}", part));
  while (state.KeepRunning()) {
    const auto begin = std::chrono::steady_clock::now();
    const auto outcome = support::run(command, inside);
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - begin;
    if (outcome.status != 0 ||
        support::read_file(folder / file).find("All 10000 trials gave a result") ==
            std::string::npos) {
      state.SkipWithError("it did not report all trials");
    } else if (took.count() > most_seconds_for_a_study) {
      state.SkipWithError(fmt::format("it took {:.2f} s", took.count()).c_str());
    }
  }
}
BENCHMARK_CAPTURE(ReportOf10RunsOf1000Points, table, "report.txt")
    ->Iterations(3)
    ->UseRealTime()
    ->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(ReportOf10RunsOf1000Points, html, "report.html")
    ->Iterations(3)
    ->UseRealTime()
    ->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(ReportOf10RunsOf1000Points, json, "report.json")
    ->Iterations(3)
    ->UseRealTime()
    ->Unit(benchmark::kMillisecond);

}  // namespace
