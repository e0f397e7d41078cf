#pragma once

#include <list>

#include "sweep/driver/host_watch.h"
#include "sweep/driver/interfaces/study.h"
#include "sweep/driver/occupancy.h"
#include "sweep/driver/schedule.h"
#include "sweep/driver/trial/live_attempt.h"

namespace sweep {

enum class Hook { setup, teardown };

// Runs the attempts that it is told to start, and enters their ends in the schedule. It does not
// decide which trial runs, or where.
class Runner {
 public:
  Runner(LiveAttempt::Context context, Study& study, EventSource& events, Observer& observer);

  // Once the nodes are known, settles whether trials may share them, and says why not.
  void decide_on_sharing();

  // Returns null where none of the nodes has anything to run.
  std::shared_ptr<LiveAttempt> start_hooks(Hook hook, const std::vector<std::size_t>& nodes);
  std::shared_ptr<LiveAttempt> start_trial(const results::Trial& trial, const Grant& grant);
  // Goes on with the attempt that an earlier driver left running on these nodes.
  std::shared_ptr<LiveAttempt> attach(const results::Trial& trial,
                                      const std::vector<std::size_t>& nodes);
  // Ends an earlier driver's attempt as lost, since its nodes are out of reach for good.
  void abandon(const results::Trial& trial, const std::string& why);
  void skip(const results::Trial& trial, const std::string& cause, results::Failure why);
  // Returns whether it skipped the trial.
  bool skip_if_pruned(const results::Trial& trial);
  // Asks the study for further trials. `awaits_nodes` says that a trial is waiting for its nodes.
  void add_trials_due(bool awaits_nodes);
  void apply_time_limits();

  // Lets each attempt do what is due, and lowers `wake_at` to when one needs that again. Returns
  // whether any has ended.
  bool advance(double& wake_at);
  // Returns whether the event changed the health of a node.
  bool handle(const Event& event);
  void lose_nodes(const std::vector<std::size_t>& nodes, const std::string& why);
  // Stops all attempts, also those that are started later.
  void interrupt();
  // Stops the services that wait for a further trial.
  void stop_kept_services() { kept_.stop_all(); }
  // Does that on nodes which are about to be given back, and does not wait for them.
  void drop_kept_services(const std::vector<std::size_t>& nodes) { kept_.drop(nodes); }
  // Leaves the attempts that wait only for broken links to their lease. Returns whether any did.
  bool give_up_unreachable();

  bool is_idle() const { return active_.empty() && !kept_.is_stopping(); }
  bool is_interrupted() const { return is_interrupted_; }
  bool lacks_setup(std::size_t node) const;
  std::vector<Held> held() const;
  // Whether a trial of one node may run beside others on its host.
  bool may_share(const results::Trial& trial) const;
  Progress progress() const;

  const LiveAttempt::Context& context() const { return context_; }
  const Study& study() const { return study_; }
  Schedule& schedule() { return schedule_; }
  HostWatch& hosts() { return hosts_; }
  Observer& observer() { return observer_; }
  double now() const { return events_.now(); }

 private:
  struct Active {
    std::shared_ptr<LiveAttempt> attempt;
    bool started_here = true;
    bool announced = false;
  };

  std::shared_ptr<LiveAttempt> add(Active active);
  void settle(const Active& active);
  Progress progress_of(const LiveAttempt& attempt) const;

  LiveAttempt::Context context_;
  Study& study_;
  EventSource& events_;
  Observer& observer_;
  Schedule schedule_;
  HostWatch hosts_;
  KeptServices kept_;
  std::map<std::string, int> hook_numbers_;
  std::list<Active> active_;
  LiveAttempt::Ports contested_ports_;
  bool shares_hosts_ = false;
  bool is_interrupted_ = false;
  double seconds_spent_ = 0;
  int attempts_timed_ = 0;
};

}  // namespace sweep
