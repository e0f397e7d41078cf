#pragma once

#include <chrono>

namespace remote {

// Returns the driver's time in Unix seconds. It never jumps, even if the clock is set.
inline double driver_time() {
  using Seconds = std::chrono::duration<double>;
  const auto steady = [] { return Seconds(std::chrono::steady_clock::now().time_since_epoch()); };
  static const Seconds origin = std::chrono::system_clock::now().time_since_epoch() - steady();
  return (origin + steady()).count();
}

}  // namespace remote
