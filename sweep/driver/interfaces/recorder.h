#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "remote/host.h"
#include "results/metrics/measure/measure.h"
#include "results/store/run.h"
#include "results/telemetry/samples.h"
#include "sweep/plan/job_plan.h"

namespace sweep {

// What an attempt's logs say.
struct LogDigest {
  struct Process {
    std::optional<results::Finding> cause;
    std::vector<std::string> last_lines;
    bool has_values = false;
  };

  results::Measurement measurement;
  results::Measurement estimate;  // with `steady`: what counts if the job was stopped early
  double steady_within = 0;
  std::vector<Process> processes;  // parallel to the plan
  std::vector<results::HostSamples> telemetry;
};

// Keeps the journal and the logs. What a call stores is safe from a crash once it returns.
class Recorder {
 public:
  virtual ~Recorder() = default;

  virtual const results::Run& run() const = 0;
  virtual void append(const results::TrialsAdded& record) = 0;
  virtual void append(const results::NodesRequested& record) = 0;
  virtual void append(const results::AttemptStart& record) = 0;
  virtual void append(const results::AttemptEnd& record) = 0;

  // The log goes on where an earlier driver stopped.
  virtual std::shared_ptr<remote::Output> open_output(const results::AttemptStart& attempt,
                                                      const JobPlan& plan, std::size_t process) = 0;
  // Returns whether the running attempt's steps give its headline as well as `steady` asks.
  virtual bool has_settled(const results::AttemptStart& /*attempt*/, const JobPlan& /*plan*/,
                           const results::Trial& /*trial*/) {
    return false;
  }
  // Returns whether all ranks of a profiled attempt have written their files.
  virtual bool has_written_profiles(const results::AttemptStart& /*attempt*/) { return false; }
  // Called once for each attempt, when its processes are gone.
  virtual LogDigest read_logs(const results::AttemptStart& attempt, const JobPlan& plan,
                              const results::Trial& trial) = 0;
  // Reads only the first bytes of the two streams. Returns nothing where no logs are kept.
  virtual std::optional<LogDigest::Process> read_log_up_to(
      const results::AttemptStart& /*attempt*/, std::size_t /*process*/,
      const std::array<std::uint64_t, 2>& /*sizes*/) {
    return std::nullopt;
  }
  // Gives an attempt that was ended after its `duration` its status and numbers. It comes after
  // read_logs().
  virtual void measure_timed(const results::AttemptStart& /*attempt*/,
                             const results::Trial& /*trial*/, results::AttemptEnd& /*end*/) {}
  // Returns whether the user has asked for this running attempt to be skipped.
  virtual bool is_to_be_skipped(const results::AttemptStart& /*attempt*/) { return false; }
  // Enters the files that a profiled attempt has fetched, and warns of those that it lacks.
  virtual void read_profiles(const results::AttemptStart& /*attempt*/,
                             results::AttemptEnd& /*end*/) {}
  virtual std::filesystem::path collected_folder(const results::AttemptStart& attempt) const = 0;
  // Returns the next number under which the logs of the setup or teardown can be kept.
  virtual int unused_number(const std::string& name) const = 0;
};

}  // namespace sweep
