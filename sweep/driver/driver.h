#pragma once

#include <list>

#include "sweep/driver/attempt.h"
#include "sweep/driver/observer.h"
#include "sweep/driver/packing.h"
#include "sweep/study/study.h"

namespace sweep {

// The coordinator: one loop that starts attempts and reaps them. It reaches the world only through
// the Hosts, the EventSource, the Recorder and the Observer.
class Driver {
 public:
  Driver(const Experiment& experiment, Study& study, Fleet& fleet, EventSource& events,
         Recorder& recorder, Observer& observer);

  // Runs what the journal's last RunStart plans and has not finished, and what the Study adds.
  // Returns the signal that interrupted it, or 0. Throws UsageError where the setup fails before
  // any trial.
  int run();

 private:
  struct Active {
    std::shared_ptr<Attempt> attempt;
    bool started_here = true;
    bool announced = false;
  };

  bool set_up();
  void tear_down();
  std::shared_ptr<const Attempt> run_hooks(const std::string& name);
  void attach_to_open_attempts();
  bool lacks_setup(std::size_t node) const;
  void start_what_fits();
  void start(NextTrial next);
  void add_trials_due();
  void skip(const results::Trial& trial, const std::string& cause, results::Failure why);
  void run_active();
  void reap(const Active& active);
  void dispatch(const Event& event);
  void watch_host(const HostEvent& event);
  void set_aside(std::size_t node, Health health, const std::string& why);
  void interrupt(int signal);
  void show_progress(const Attempt& attempt, double now);
  Attempt::Context context() { return {experiment_, fleet_, recorder_}; }

  const Experiment& experiment_;
  Study& study_;
  Fleet& fleet_;
  EventSource& events_;
  Recorder& recorder_;
  Observer& observer_;
  Schedule schedule_;
  std::list<Active> active_;
  Attempt::Ports contested_ports_;
  std::set<std::size_t> unusable_;  // for the rest of the run, whatever their links do
  bool may_start_more_ = true;      // something has changed since the last try
  int signal_ = 0;
  std::optional<double> give_up_at_;
  double seconds_spent_ = 0;
  int attempts_timed_ = 0;
};

}  // namespace sweep
