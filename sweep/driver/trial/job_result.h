#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "remote/host.h"
#include "sweep/experiment/experiment.h"
#include "sweep/plan/job_plan.h"

namespace sweep {

struct ProcessState {
  enum class Phase { waiting, attaching, running, gone };

  Phase phase = Phase::waiting;
  bool stop_sent = false;
  bool listening = false;
  bool is_ready = false;      // as its `ready` asks
  bool left_running = false;  // for the next trial; it is gone only from this job
  bool abandoned = false;     // its host was lost first, so its output may be incomplete
  remote::Ending abandoned_as = remote::Ending::vanished;
  std::optional<double> started;
  std::optional<remote::Ending> how;
  int status = 0;
  double ended = 0;
  std::optional<std::array<std::uint64_t, 2>> sizes_at_stop;  // of its streams

  bool succeeded() const { return how == remote::Ending::exited && status == 0; }
};

// Returns the sizes of the attempt's own logs at the stop. Those of a kept service begin later.
inline std::optional<std::array<std::uint64_t, 2>> sizes_in_own_logs(
    const results::ProcessRecord& process, const ProcessState& state) {
  auto sizes = state.sizes_at_stop;
  for (std::size_t stream = 0; sizes && stream < process.log_offsets.size(); ++stream)
    sizes->at(stream) -= std::min<std::uint64_t>(sizes->at(stream), process.log_offsets[stream]);
  return sizes;
}

// Why a job's work was ended from outside.
enum class Cutoff { none, timeout, stalled, interrupted, steady, not_ready, duration, skipped };

// How long others wait for a service. One that has served before has no model left to load.
inline Seconds time_to_get_ready(const PlannedProcess& service) {
  const auto timeout = service.ready.value_or(Readiness()).timeout;
  return service.is_taken_over ? std::min(timeout, Seconds(60)) : timeout;
}

// The limits apply to each stage of a job anew.
struct JobLimits {
  std::optional<Seconds> timeout;
  std::optional<Seconds> stall;
  bool timeout_is_a_studys = false;  // and so not the user's to raise
  std::optional<Seconds> duration;   // counts from when all main processes run
};

// What became of a job's processes. It points into the Job.
struct JobResult {
  const JobPlan& plan;
  const std::vector<ProcessState>& states;  // parallel to the plan
  JobLimits limits;
  Cutoff cutoff = Cutoff::none;
  double cutoff_time = 0;
  std::map<std::size_t, std::string> lost_nodes;  // each with the reason
  std::size_t unready = 0;                        // the service to blame for Cutoff::not_ready
  double steps_missed_for = 0;  // at the cutoff, if that was far longer than usual
};

}  // namespace sweep
