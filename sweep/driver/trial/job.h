#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "sweep/driver/interfaces/events.h"
#include "sweep/driver/interfaces/executor.h"
#include "sweep/driver/interfaces/fleet.h"
#include "sweep/driver/trial/job_result.h"

namespace sweep {

// Runs a plan's processes stage by stage until all are gone. It does no I/O, and decides from the
// processes' states alone, so a later driver that attaches to them comes to the same end.
class Job {
 public:
  using OpenOutput = std::function<std::shared_ptr<remote::Output>(std::size_t process)>;

  Job(JobPlan plan, JobLimits limits, const Fleet& fleet, Executor& executor,
      OpenOutput open_output, double now);

  // Takes over a job that an earlier driver began. Call it before advance(). If the nodes need a
  // setup, nothing more starts on one that has lost it.
  void attach(bool needs_setup = false);
  // Attaches only to the services that an earlier attempt has left running.
  void take_over_services();
  // Ends the work early once this says so. It is asked when a process reports steady steps, and
  // when one with `prompts_stop` prints.
  void stop_when(std::function<bool()> may_stop) { may_stop_ = std::move(may_stop); }
  void handle(const Event& event, double now);
  // The first call stops the workload. A second one also stops the hooks that run after it.
  void interrupt();
  // Stops the workload, unless its end is already decided.
  void skip(double now);
  void set_limits(JobLimits limits) { limits_ = limits; }
  // Does what is due, and returns when to call again if nothing happens.
  double advance(double now);

  bool is_done() const { return done_; }
  bool waits_only_for_broken_links() const;
  const JobPlan& plan() const { return plan_; }
  const std::vector<ProcessState>& states() const { return states_; }
  JobResult result() const {
    return {plan_,        states_,     limits_,  cutoff_,
            cutoff_time_, lost_nodes_, unready_, steps_missed_for()};
  }
  const std::map<std::size_t, std::string>& lost_nodes() const { return lost_nodes_; }
  std::vector<std::size_t> awaited_services() const;
  double last_new_output() const { return last_new_output_; }
  std::optional<double> latest_rate() const { return latest_rate_; }

 private:
  void attach_to(std::size_t process);
  void handle_host(const HostEvent& event, double now);
  void update(const remote::ProcessNews& news, double now);
  void lose(std::size_t node, const remote::HostLost& loss, double now);
  bool advance_stage(double now);
  bool stage_is_over(double now);
  Cutoff reason_to_cut_off(double now);
  Cutoff limit_reached(double now);
  bool has_run_for_its_duration(double now);
  void note_step(double now);
  double steps_missed_for() const;
  void start_what_is_ready(double now);
  bool is_ready(const PlannedProcess& process, double now);
  bool has_become_ready(std::size_t process) const;
  void stop_clocks_for_services(double now);
  bool gives_up_on(std::size_t service, double now);
  bool may_leave_services() const;
  bool reached(double time, double now);
  bool any_link_is_down() const;

  JobPlan plan_;
  JobLimits limits_;
  const Fleet& fleet_;
  Executor& executor_;
  OpenOutput open_output_;
  std::function<bool()> may_stop_;
  std::vector<ProcessState> states_;
  std::map<std::string, std::size_t> by_key_;
  std::map<std::size_t, std::string> lost_nodes_;
  std::map<std::size_t, double> next_port_check_;
  Stage stage_ = Stage::prepare;
  bool needs_setup_ = false;
  bool has_kept_ = false;
  bool stopping_ = false;
  bool done_ = false;
  int interrupts_ = 0;
  Cutoff cutoff_ = Cutoff::none;
  double cutoff_time_ = 0;
  bool has_news_for_stop_ = false;
  std::vector<std::size_t> last_awaited_;
  std::size_t unready_ = 0;
  double stage_entered_;  // by this driver
  double stage_began_;
  double last_start_ = 0;  // of the workload's processes that wait for no other
  double last_new_output_;
  double wake_at_ = 0;
  std::optional<double> failure_seen_;
  std::optional<double> latest_rate_;
  std::optional<double> last_step_;
  double longest_pause_ = 0;  // between steps
};

}  // namespace sweep
