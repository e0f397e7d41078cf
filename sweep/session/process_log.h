#pragma once

#include <array>
#include <filesystem>
#include <mutex>

#include "remote/host.h"
#include "results/metrics/log_scanner.h"
#include "results/telemetry/telemetry.h"
#include "sweep/experiment/experiment.h"
#include "sweep/plan/job_plan.h"
#include "sweep/session/event_queue.h"
#include "sweep/session/line_buffer.h"
#include "sweep/session/step_clock.h"
#include "sweep/session/stream_mask.h"

namespace sweep {

// Where a process's output goes, with secrets masked: to its two files, through the scanners, and
// as events to the coordinator.
class ProcessLog : public remote::Output {
 public:
  struct Settings {
    std::array<std::filesystem::path, 2> files;
    std::string label;
    bool verbose = false;
    std::optional<Steady> steady;
    int ranks = 1;  // that print into its streams
    std::vector<std::string> secrets;
  };

  // Reads what the files already hold.
  ProcessLog(const PlannedProcess& process, Settings settings,
             const std::shared_ptr<const results::LogRules>& rules, EventQueue& events);

  std::uint64_t size(remote::Stream stream) const override;
  void append(remote::Stream stream, std::string_view bytes) override;

  // Whether it prints steps that are not steady.
  bool objects_to_stopping(double now) const;
  // While this lives, the scanners stand still and may be read.
  std::unique_lock<std::mutex> pause() const { return std::unique_lock(mutex_); }

  // Puts the files safely on disk. Later bytes, as from a host that comes back, are only stored,
  // so what follows may then be read by any thread.
  // Returns what is left to echo.
  std::string finish();
  const results::LogScanner& scanner(remote::Stream stream) const;
  results::MetricValues telemetry() const { return telemetry_.values(); }

 private:
  struct Side {
    results::LogScanner scanner;
    StreamMask mask;
    LineBuffer lines;
    LineBuffer relayed;      // which must arrive as they were printed
    std::uint64_t size = 0;  // with what the mask holds back
  };

  void scan(std::size_t side, std::string_view bytes, bool is_live);
  bool has_new_steady_steps();
  void store(std::size_t side, std::string_view masked);
  void relay(std::size_t side, std::string_view bytes);
  void echo_line(std::string_view line, std::string& echo) const;

  Settings settings_;
  std::string group_;
  std::string key_;
  bool is_telemetry_;
  bool relays_;
  EventQueue& events_;
  mutable std::mutex mutex_;
  std::array<Side, 2> sides_;
  results::TelemetryReader telemetry_;
  std::optional<StepClock> steps_;
  bool finished_ = false;
};

}  // namespace sweep
