#pragma once

#include "sweep/driver/interfaces/observer.h"

class SilentObserver : public sweep::Observer {
 public:
  void progress(const sweep::Progress&) override {}
  void trial_started(const results::Trial&, const results::AttemptStart&) override {}
  void trial_ended(const results::Trial&, const results::AttemptStart&,
                   const results::AttemptEnd&) override {}
  void note(const std::string&) override {}
  void warn(const std::string&) override {}
  void echo(const std::string&) override {}
};
