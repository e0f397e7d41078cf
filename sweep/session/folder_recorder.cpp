#include "sweep/session/folder_recorder.h"

#include <fmt/format.h>

#include <fstream>
#include <utility>

#include "results/metrics/files/metric_files.h"
#include "results/profile/breakdown.h"
#include "results/store/run_writer.h"
#include "results/telemetry/sample_file.h"
#include "results/text.h"
#include "sweep/experiment/metrics/metric_loader.h"
#include "sweep/session/profile_notes.h"
#include "sweep/session/skip_request.h"
#include "sweep/session/stream_mask.h"

namespace sweep {

namespace {

LogDigest::Process digest_of_process(const results::ProcessLogs& logs) {
  return {results::find_cause(logs), results::excerpt_of(logs), results::prints_values(logs)};
}

}  // namespace

FolderRecorder::FolderRecorder(results::RunWriter& writer, const Experiment& experiment,
                               const std::vector<Node>& nodes, EventQueue& events,
                               Observer& observer, bool verbose)
    : writer_(writer),
      nodes_(nodes),
      events_(events),
      observer_(observer),
      verbose_(verbose),
      rules_(std::make_shared<const results::LogRules>(experiment.metrics, builtin_causes())),
      secrets_(secret_texts(experiment)),
      profile_(experiment.profile.value_or(Profile())),
      steady_(experiment.steady) {
  const std::string& obstacle = results::obstacle_to_stopping(*rules_);
  if (!steady_ || obstacle.empty()) return;
  observer_.warn("steady: every trial will run to its end, since " + obstacle);
  steady_.reset();
}

void FolderRecorder::append(const results::AttemptEnd& record) {
  writer_.append(record);
  if (!steady_ || record.status != results::Status::ok || record.stopped_early || record.timed)
    return;
  if (run().find_trial(record.trial_id)->profiled) return;
  if (!std::exchange(has_told_why_, true)) observer_.warn(why_not_stopped_);
}

std::shared_ptr<remote::Output> FolderRecorder::open_output(const results::AttemptStart& attempt,
                                                            const JobPlan& plan,
                                                            std::size_t process) {
  auto& log = open_logs_[plan[process].spec.key()];
  if (log) return log;
  const auto& record = attempt.processes[process];
  const auto& folder = writer_.folder();
  ProcessLog::Settings settings{{folder.log_file(attempt, record, results::LogStream::out),
                                 folder.log_file(attempt, record, results::LogStream::err)},
                                fmt::format("{}-{} {}", record.role, record.rank, record.host),
                                verbose_};
  settings.offsets = record.log_offsets;
  if (plan[process].kind != results::ProcessKind::telemetry)
    settings.secrets = secrets_in_log_of(plan[process].spec, secrets_, *rules_);
  if (steady_ && plan[process].is_workload()) {
    settings.steady = steady_;
    settings.ranks = results::ranks_started_by(record.command);
  }
  log = std::make_shared<ProcessLog>(plan[process], settings, rules_, events_);
  return log;
}

bool FolderRecorder::has_written_profiles(const results::AttemptStart& attempt) {
  return profile_is_complete(writer_.folder(), attempt);
}

bool FolderRecorder::has_settled(const results::AttemptStart& attempt, const JobPlan& plan,
                                 const results::Trial& trial) {
  if (!steady_) return false;
  std::map<std::size_t, const ProcessLog*> logs;
  for (std::size_t i = 0; i < plan.size(); ++i) {
    if (!plan[i].is_workload()) continue;
    const auto found = open_logs_.find(plan[i].spec.key());
    if (found == open_logs_.end() || found->second->objects_to_stopping(events_.now()))
      return false;
    logs[i] = found->second.get();
  }
  std::vector<std::unique_lock<std::mutex>> pauses;
  std::vector<results::ProcessLogs> workload;
  for (const auto& [i, log] : logs) {
    pauses.push_back(log->pause());
    workload.push_back(log->logs(attempt.processes[i], nodes_[plan[i].node].has_infiniband));
  }
  const results::Measurement estimate = results::estimate(*rules_, workload, trial);
  return estimate.problem.empty() && estimate.error <= steady_->within;
}

std::string FolderRecorder::why_not_stopped(const results::Trial& trial,
                                            const results::Measurement& estimate) const {
  std::string reason = estimate.problem;
  if (reason.empty() && estimate.error > steady_->within) {
    reason = fmt::format("its steps give {} only to {:.3g}%", rules_->metrics()[0].name,
                         100 * estimate.error);
  } else if (reason.empty()) {
    reason = fmt::format("it was never steady once its steps had come for {} (`after`)",
                         results::format_duration(steady_->after.count()));
  }
  return fmt::format("steady: {} ran to its end, as others may: {}",
                     results::describe(trial.parameters), reason);
}

LogDigest FolderRecorder::read_logs(const results::AttemptStart& attempt, const JobPlan& plan,
                                    const results::Trial& trial) {
  LogDigest digest{.processes = std::vector<LogDigest::Process>(plan.size())};
  std::vector<std::shared_ptr<ProcessLog>> keep_alive;
  std::vector<results::ProcessLogs> workload;
  for (std::size_t i = 0; i < plan.size(); ++i) {
    const auto entry = open_logs_.extract(plan[i].spec.key());
    if (entry.empty()) continue;
    auto& log = *keep_alive.emplace_back(entry.mapped());
    if (const auto rest = log.finish(); !rest.empty()) observer_.echo(rest);
    const auto& record = attempt.processes[i];
    if (plan[i].kind == results::ProcessKind::telemetry) {
      auto samples = log.telemetry();
      samples.process = i;
      samples.host = record.host;
      if (!samples.values().empty()) digest.telemetry.push_back(std::move(samples));
      continue;
    }
    const results::ProcessLogs logs = log.logs(record, nodes_[plan[i].node].has_infiniband);
    digest.processes[i] = digest_of_process(logs);
    if (plan[i].is_workload()) {
      results::read_collected_files(*rules_, writer_.folder(), attempt, trial, record,
                                    workload.emplace_back(logs));
    }
  }
  results::store_samples(writer_.folder(), attempt, digest.telemetry);
  digest.measurement = results::measure(*rules_, workload, trial);
  if (steady_) {
    digest.estimate = results::estimate(*rules_, workload, trial);
    digest.steady_within = steady_->within;
    why_not_stopped_ = why_not_stopped(trial, digest.estimate);
  }
  return digest;
}

std::optional<LogDigest::Process> FolderRecorder::read_log_up_to(
    const results::AttemptStart& attempt, std::size_t process,
    const std::array<std::uint64_t, 2>& sizes) {
  const auto scan = [&](results::LogStream stream, std::uint64_t size) {
    constexpr std::uint64_t most_read = 1 << 20;
    std::string bytes(std::min(size, most_read), '\0');
    std::ifstream file(writer_.folder().log_file(attempt, attempt.processes[process], stream),
                       std::ios::binary);
    file.seekg(static_cast<std::streamoff>(size - bytes.size()));
    bytes.resize(file.read(bytes.data(), std::ssize(bytes)).gcount());
    results::LogScanner scanner(rules_, results::LogScanner::Source::stored);
    scanner.feed(bytes);
    scanner.finish();
    return scanner;
  };
  const auto out = scan(results::LogStream::out, sizes[0]);
  const auto err = scan(results::LogStream::err, sizes[1]);
  return digest_of_process({.out = &out, .err = &err});
}

// The live scanners have also read what the processes printed while they were being stopped.
void FolderRecorder::measure_timed(const results::AttemptStart& attempt,
                                   const results::Trial& trial, results::AttemptEnd& end) {
  const auto of_helpers = end.warnings;
  end = results::remeasure(rules_, writer_.folder(), {attempt, end}, trial, run().start().hosts);
  end.warnings.insert(end.warnings.end(), of_helpers.begin(), of_helpers.end());
}

bool FolderRecorder::is_to_be_skipped(const results::AttemptStart& attempt) {
  return has_skip_request(writer_.folder(), attempt);
}

void FolderRecorder::read_profiles(const results::AttemptStart& attempt, results::AttemptEnd& end) {
  enter_profile_files(profile_, writer_.folder(), attempt, end);
  end.breakdown = results::break_down_files(writer_.folder().root(), end.profile_files);
  // A tool's error and a trace's names have not passed through a log's mask.
  const auto hide = [this](std::string& text) {
    StreamMask mask(secrets_);
    text = mask.feed(text);
    text += mask.finish();
  };
  for (auto& warning : end.warnings) hide(warning);
  if (!end.breakdown) return;
  for (auto& kernel : end.breakdown->kernels) hide(kernel.name);
}

std::filesystem::path FolderRecorder::collected_folder(const results::AttemptStart& attempt) const {
  return writer_.folder().collected_folder(attempt);
}

int FolderRecorder::unused_number(const std::string& name) const {
  int number = 1;
  while (exists(writer_.folder().attempt_folder(name, number))) ++number;
  return number;
}

}  // namespace sweep
