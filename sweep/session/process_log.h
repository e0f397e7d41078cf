#pragma once

#include <re2/re2.h>

#include <array>
#include <filesystem>
#include <mutex>

#include "remote/host.h"
#include "results/metrics/process_logs.h"
#include "results/telemetry/telemetry.h"
#include "sweep/experiment/experiment.h"
#include "sweep/plan/job_plan.h"
#include "sweep/session/event_queue.h"
#include "sweep/session/line_buffer.h"
#include "sweep/session/log_file.h"
#include "sweep/session/step_clock.h"

namespace sweep {

// Takes a process's output. It stores each stream with its secrets masked, scans it, and tells the
// driver of it by events.
class ProcessLog : public remote::Output {
 public:
  struct Settings {
    std::array<std::filesystem::path, 2> files;
    std::string label;
    bool verbose = false;
    std::optional<Steady> steady;
    int ranks = 1;  // that print into its streams
    std::vector<std::string> secrets;
    std::vector<std::int64_t> offsets;  // where in its streams the files begin; empty: at 0
  };

  // Scans what the files already hold, as they do after a resume.
  ProcessLog(const PlannedProcess& process, const Settings& settings,
             const std::shared_ptr<const results::LogRules>& rules, EventQueue& events);

  std::uint64_t size(remote::OutputStream stream) const override;
  void append(remote::OutputStream stream, std::string_view bytes) override;

  // Says whether the process prints steps that are not steady.
  bool objects_to_stopping(double now) const;
  // While the returned lock lives, no bytes are scanned, so the scanners may be read.
  std::unique_lock<std::mutex> pause() const { return std::unique_lock(mutex_); }

  // Puts the files safely on disk, and returns what is left to echo. Later bytes, as from a host
  // that comes back, are only stored, so any thread may then call logs() and telemetry().
  std::string finish();
  // A telemetry process has only the second of these, and any other only the first.
  results::ProcessLogs logs(const results::ProcessRecord& record, bool has_infiniband) const;
  results::HostSamples telemetry() const { return telemetry_->samples(); }

 private:
  struct StreamLog {
    LogFile file;
    std::optional<results::LogScanner> scanner;  // absent for telemetry
    LineBuffer echoed;
    LineBuffer relayed;
    LineBuffer searched;
    std::uint64_t offset = 0;
  };

  void scan(StreamLog& log, std::string_view bytes, bool is_live);
  void look_for_ready_line(StreamLog& log, std::string_view bytes);
  void look_for_relay_requests(StreamLog& log, std::string_view bytes);
  bool has_new_steady_steps();
  void echo_line(std::string_view line, std::string& echo) const;

  std::string label_;
  std::string key_;
  std::optional<std::string> relay_group_;  // of a process with `relay`
  bool is_verbose_;
  EventQueue& events_;
  mutable std::mutex mutex_;
  std::vector<StreamLog> streams_;  // standard output, then standard error
  std::optional<results::TelemetryReader> telemetry_;
  std::optional<StepClock> steps_;
  std::optional<RE2> ready_line_;  // until it has come
  bool finished_ = false;
};

}  // namespace sweep
