#pragma once

#include <optional>
#include <string>

#include "results/record.h"

namespace sweep {

struct Progress {
  std::size_t done = 0;
  std::size_t total = 0;
  std::string activity;  // the running trial's parameters, or what else goes on
  double seconds = 0;
  std::optional<double> rate;
  std::optional<double> seconds_left;
  std::optional<double> silent_for;  // set long before a stall ends the trial
};

// Is told how the run is going, in order to show it to the user.
class Observer {
 public:
  virtual ~Observer() = default;

  virtual void progress(const Progress& progress) = 0;
  virtual void trial_started(const results::Trial& trial, const results::AttemptStart& start) = 0;
  // `start` is empty unless trial_started() was called with it.
  virtual void trial_ended(const results::Trial& trial, const results::AttemptStart& start,
                           const results::AttemptEnd& end) = 0;
  virtual void note(const std::string& text) = 0;
  virtual void warn(const std::string& text) = 0;
  virtual void echo(const std::string& lines) = 0;
};

}  // namespace sweep
