#pragma once

#include <cmath>
#include <optional>
#include <string>

#include "remote/host.h"

namespace remote {

// Works out how far a host's clock is off, from asking it for the time again and again. The host
// read its clock at some moment of each round trip, so every answer bounds the offset on both
// sides. BusyBox's `date` tells only whole seconds, and is asked until its next second begins.
class ClockProbe {
 public:
  static constexpr const char* request = "date +%s.%N";

  // The times are the driver's.
  void take(const std::string& answer, double asked, double answered);
  bool has_enough() const;
  // Returns nothing unless the host has told a time.
  std::optional<ClockReading> reading() const;

 private:
  double least_ = -HUGE_VAL;
  double most_ = HUGE_VAL;
  int answers_ = 0;
  double seconds_spent_ = 0;
  std::optional<double> awaits_end_of_;  // the one whole second that the host has told so far
};

}  // namespace remote
