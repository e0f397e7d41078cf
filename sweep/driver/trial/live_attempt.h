#pragma once

#include <map>
#include <optional>
#include <set>

#include "sweep/driver/interfaces/allocator.h"
#include "sweep/driver/interfaces/recorder.h"
#include "sweep/driver/trial/job.h"
#include "sweep/driver/trial/kept_services.h"

namespace sweep {

// The nodes that a trial is given, in rank order.
struct Grant {
  std::vector<std::size_t> nodes;
  std::string allocation;
  std::optional<double> queued_seconds;
  results::HostShare share;
};

// One try at a trial. It chooses ports, journals its start, runs the job, collects the files,
// journals its end and releases the nodes' copies. A run's setup and teardown go the same way, but
// are not journalled.
class LiveAttempt {
 public:
  struct Context {
    const Experiment& experiment;
    Fleet& fleet;
    Allocator& allocator;
    Executor& executor;
    Recorder& recorder;
  };
  using Ports = std::map<std::string, std::set<int>>;  // by address

  LiveAttempt(Context context, KeptServices& kept, results::Trial trial, Grant grant,
              Ports to_avoid);
  // Goes on with what an earlier driver began.
  LiveAttempt(Context context, KeptServices& kept, results::Trial trial,
              results::AttemptStart start, std::vector<std::size_t> nodes, double now);
  // Runs a setup or a teardown.
  LiveAttempt(Context context, const std::string& name, int number, JobPlan plan, double now);
  LiveAttempt(const LiveAttempt&) = delete;
  LiveAttempt& operator=(const LiveAttempt&) = delete;

  void handle(const Event& event, double now);
  void interrupt();
  // Leaves its processes to their lease.
  void give_up() { done_ = true; }
  // Sets a further time limit. The experiment's timeout still holds.
  void limit_time(std::optional<Seconds> limit);
  // Does what is due, and returns when to call again if nothing happens.
  double advance(double now);

  bool is_done() const { return done_; }
  bool is_trial() const { return kept_ != nullptr; }
  bool is_teardown() const { return !is_trial() && start_.trial_id == "teardown"; }
  const results::Trial& trial() const { return trial_; }
  // The trial's nodes, followed by any other nodes on which its roles run.
  const std::vector<std::size_t>& involved_nodes() const { return involved_; }
  const results::AttemptStart& start() const { return start_; }
  // There is no job until the ports are chosen, and never one if a host or its setup is lost first.
  const std::optional<Job>& job() const { return job_; }
  const std::optional<results::AttemptEnd>& end() const { return end_; }

 private:
  void begin(double now);
  void create_job(JobPlan plan, double now);
  void record_processes(const JobPlan& plan);
  JobPlan plan_as_journalled();
  void run_out_of_time(const TimeUpEvent& event);
  void look_for_skip_request(double now);
  void collect();
  void warn_of_missing_files(std::size_t node, const std::string& why);
  void finish(double now);
  void keep_services(const JobResult& result);
  void blame_ended_allocation();

  Context context_;
  KeptServices* kept_ = nullptr;  // null in a setup or a teardown
  results::Trial trial_;
  std::vector<std::size_t> nodes_;
  std::vector<std::size_t> involved_;
  Ports ports_in_use_;
  JobLimits limits_;
  results::AttemptStart start_;
  std::optional<Job> job_;
  std::optional<results::AttemptEnd> end_;
  std::set<std::size_t> awaited_;  // nodes that have yet to list their ports or send their files
  std::vector<std::string> warnings_;
  std::vector<remote::FileNotes> file_notes_;
  std::set<std::size_t> lost_with_files_;
  std::map<std::size_t, results::ClockOffset> clocks_;  // by node
  double next_look_for_skip_ = 0;
  bool collecting_ = false;
  bool done_ = false;
};

// Whether an attempt ended because its hosts or its driver went away.
bool lost_contact(const results::AttemptEnd& end);

// The message includes the last lines of the process to blame.
std::string describe_failed_setup(const results::Failure& failure);

}  // namespace sweep
