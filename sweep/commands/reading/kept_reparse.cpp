#include "sweep/commands/reading/kept_reparse.h"

#include <fcntl.h>
#include <fmt/format.h>

#include "remote/shell.h"
#include "results/analysis/stored_run.h"
#include "results/analysis/summary.h"
#include "results/report/report.h"
#include "results/store/run_writer.h"
#include "sweep/backends/backends.h"
#include "sweep/cli/errors.h"
#include "sweep/experiment/metrics/metric_loader.h"
#include "sweep/loader/load.h"
#include "sweep/session/console.h"
#include "sweep/session/event_queue.h"

namespace sweep {
namespace {

// Only this key changes, since writing the experiment anew would settle its site again.
std::string experiment_with_metrics(const results::RunFolder& folder,
                                    const std::vector<results::Metric>& metrics) {
  auto entries = read_yaml(folder.experiment_file(), max_saved_bytes).entries();
  for (Yaml::Entry& entry : entries) {
    if (entry.key.text() == "metrics") entry.value = metrics_to_yaml(metrics);
  }
  std::string text = write_yaml(Yaml::map(std::move(entries)));
  const auto draft = folder.root() / ".sweep-draft.yaml";
  results::OpenFile(draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW).write(text);
  try {
    inspect_experiment(draft);
  } catch (const std::runtime_error& error) {
    remove(draft);
    throw UsageError(
        fmt::format("--keep: the experiment of {} would not load with these metrics: {}",
                    folder.root().string(), error.what()));
  }
  remove(draft);
  return text;
}

}  // namespace

void keep_reparse(const results::RunFolder& folder, std::vector<results::Metric> metrics) {
  if (!folder.has_journal()) {
    results::read_stored_run(folder);  // It says so if this is no run at all.
    throw UsageError(fmt::format(
        "--keep: {} is a folder of the old script, which has no journal to keep numbers in; give "
        "--reparse with each report",
        folder.root().string()));
  }
  results::RunWriter writer(folder);
  const results::Run& before = writer.run();
  results::LogsReread record{.time = unix_time(),
                             .experiment = experiment_with_metrics(folder, metrics)};
  const results::Run after = results::reparse_stored_run(
      folder, std::make_shared<const results::LogRules>(std::move(metrics), builtin_causes()));
  if (!results::summarize(after).has_result() && results::summarize(before).has_result()) {
    throw UsageError(fmt::format(
        "--keep: these metrics find no result in the logs of {}, so nothing was kept; run it "
        "without --keep to see why",
        folder.root().string()));
  }
  record.metrics = after.start().metrics;
  for (std::size_t i = 0; i < after.attempts().size(); ++i) {
    const auto& was = before.attempts().at(i).end;
    const auto& is = after.attempts()[i].end;
    if (was && is && results::journal_line(*was) != results::journal_line(*is))
      record.ends.push_back(*is);
  }
  if (record.ends.empty() && record.experiment == before.start().experiment) {
    return Console().note(folder.root().string() + " has these numbers already");
  }
  const auto earlier =
      results::copy_aside(folder.root(), {folder.journal_file(), folder.experiment_file()});
  writer.store_experiment(record.experiment);
  writer.append(std::move(record));
  results::write_final_report(folder, writer.run());
  Console().note(fmt::format("kept the new numbers; `sweep report {}` shows the earlier ones",
                             remote::quote(earlier.string())));
}

}  // namespace sweep
