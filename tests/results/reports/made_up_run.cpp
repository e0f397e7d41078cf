#include "tests/results/reports/made_up_run.h"

#include "results/analysis/summary.h"
#include "results/parameters.h"
#include "results/store/run_folder.h"
#include "results/store/run_writer.h"

namespace support {

void MadeUpRun::planned(const results::Parameters& parameters) {
  results::Trial trial{.id = "t" + std::to_string(start.trials.size()),
                       .parameters = parameters,
                       .num_nodes = std::stoi(find_parameter(parameters, "num_nodes")->text),
                       .gpus_per_node = gpus_per_node};
  if (const auto* axis = find_parameter(parameters, "gpus_per_node")) {
    trial.gpus_per_node = std::stoi(axis->text);
  }
  for (const results::Trial& other : start.trials) trial.repeat += other.parameters == parameters;
  start.trials.push_back(trial);
}

void MadeUpRun::begun(const results::Parameters& parameters) {
  planned(parameters);
  const results::Trial& trial = start.trials.back();
  results::AttemptStart attempt{.trial_id = trial.id,
                                .time = start.time + 10.0 * static_cast<double>(attempts.size())};
  for (int rank = 0; rank < trial.num_nodes; ++rank) {
    attempt.hosts.push_back("h" + std::to_string(rank + 1));
    attempt.processes.push_back({.role = "worker",
                                 .rank = rank,
                                 .host = attempt.hosts.back(),
                                 .command = "train --task_index=" + std::to_string(rank)});
  }
  attempts.push_back({attempt});
}

results::AttemptEnd& MadeUpRun::failed(const results::Parameters& parameters,
                                       results::Status status,
                                       const std::optional<std::string>& cause) {
  begun(parameters);
  auto& [attempt, end, awaits_retry, upload] = attempts.back();
  end = {.trial_id = attempt.trial_id, .status = status, .cause = cause, .seconds = 8};
  end->processes.assign(attempt.processes.size(), {0, attempt.time + 1, attempt.time + 7});
  return *end;
}

results::AttemptEnd& MadeUpRun::measured(const results::Parameters& parameters,
                                         const std::vector<double>& values) {
  for (const double value : values) {
    results::AttemptEnd& end = failed(parameters, results::Status::ok);
    const double time = attempts.back().start.time;
    end.metrics[start.metrics.front().name] = value;
    end.rates = {{time + 2, value / 2}, {time + 4, value}};
  }
  return *attempts.back().end;
}

results::Run MadeUpRun::run() const {
  results::Run run;
  run.apply(start);
  for (const auto& [attempt, end, awaits_retry, upload] : attempts) {
    run.apply(attempt);
    if (end) run.apply(*end);
  }
  return run;
}

void MadeUpRun::store(const std::filesystem::path& folder) const {
  results::RunWriter writer{results::RunFolder(folder)};
  writer.append(start);
  for (const auto& [attempt, end, awaits_retry, upload] : attempts) {
    writer.append(attempt);
    if (end) writer.append(*end);
  }
}

}  // namespace support
