#include "results/analysis/stored_run.h"

#include "results/analysis/lists.h"
#include "results/metrics/measure/measure.h"
#include "results/profile/breakdown.h"
#include "results/store/old_layout.h"

namespace results {
namespace {

std::vector<OldFile> files_of_old_script(const RunFolder& folder) {
  return folder.has_journal() ? std::vector<OldFile>() : find_old_files(folder.root());
}

// The old script's file holds the logs of all workers, one after another. So no sum over processes
// can be checked, and the run's result is the highest of their totals instead of the last. A metric
// with the name and unit of that result takes its place, and is read in the same way.
std::shared_ptr<const LogRules> rules_for_old_files(const LogRules& rules,
                                                    const MetricInfo& result) {
  std::vector<Metric> metrics = rules.metrics();
  for (Metric& metric : metrics) {
    if (metric.name == result.name && metric.unit == result.unit &&
        metric.over_time == OverTime::last) {
      metric.over_time = OverTime::max;
    }
    metric.sum_of.clear();
  }
  return std::make_shared<const LogRules>(std::move(metrics), rules.causes());
}

AttemptEnd remeasure_old_file(const std::shared_ptr<const LogRules>& rules, const OldFile& file,
                              const Trial& trial) {
  const LogScanner scanner = scan_file(rules, file.path);
  const ProcessLogs logs{file.path.filename(), &scanner};
  const Measurement measured = measure(*rules, {logs}, trial);
  AttemptEnd end{.trial_id = trial.id,
                 .metrics = measured.values,
                 .curves = measured.curves,
                 .warnings = measured.warnings};
  if (measured.problem.empty()) return end;
  end.status = Status::no_metric;
  end.failure = {.summary = measured.problem};
  if (const auto cause = find_cause(logs)) {
    end.cause = cause->name;
    end.failure = {.summary = cause->title, .remedy = cause->remedy, .evidence = cause->evidence};
  }
  return end;
}

}  // namespace

std::vector<Metric> metrics_of_old_script() {
  return {{.name = "throughput",
           .unit = "images/s",
           .formats = {{.regex = R"(total images/sec:\s*%{NUMBER})", .per = Per::job}}},
          {.name = "step_throughput",
           .unit = "images/s",
           .formats = {{.regex = R"(\d\s+images/sec:\s*%{NUMBER})", .per = Per::process}},
           .is_step_rate = true,
           .step = R"((\d+)\s+images/sec:)",
           .is_running_mean = true}};
}

Run read_stored_run(const RunFolder& folder) {
  const std::vector<OldFile> files = files_of_old_script(folder);
  if (files.empty()) return folder.read();
  return read_old_files(canonical(folder.root()).filename(), files);
}

Run reparse_stored_run(const RunFolder& folder, const std::shared_ptr<const LogRules>& rules) {
  Run run = read_stored_run(folder);
  RunStart start = run.start();
  start.metrics = mapped(rules->metrics(), [](const Metric& metric) { return metric.info(); });
  const std::vector<OldFile> files = files_of_old_script(folder);
  const auto old_rules =
      files.empty() ? nullptr : rules_for_old_files(*rules, run.start().metrics.front());
  for (std::size_t i = 0; i < start.trials.size(); ++i) {
    const Trial& trial = start.trials[i];
    const Attempt* attempt = run.last_attempt(trial.id);
    if (attempt == nullptr || !attempt->end || attempt->end->status == Status::skipped) continue;
    run.apply(files.empty() ? remeasure(rules, folder, *attempt, trial, start.hosts)
                            : remeasure_old_file(old_rules, files.at(i), trial));
  }
  for (const auto& [trial, processes] : start.former_trials) {
    const Attempt* attempt = run.last_attempt(trial.id);
    if (attempt != nullptr && attempt->end)
      run.apply(remeasure(rules, folder, *attempt, trial, start.hosts));
  }
  for (const Trial& trial : start.profiled_trials) {
    const Attempt* attempt = run.last_attempt(trial.id);
    if (attempt == nullptr || !attempt->end || attempt->end->profile_files.empty()) continue;
    AttemptEnd end = *attempt->end;
    end.breakdown = break_down_files(folder.root(), end.profile_files);
    run.apply(std::move(end));
  }
  run.restate(std::move(start));
  return run;
}

}  // namespace results
