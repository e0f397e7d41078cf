#pragma once

#include <chrono>
#include <cmath>
#include <condition_variable>
#include <mutex>
#include <stop_token>
#include <string>

namespace remote {

// Returns the driver's time in Unix seconds. It never jumps, even if the clock is set.
inline double driver_time() {
  using Seconds = std::chrono::duration<double>;
  const auto steady = [] { return Seconds(std::chrono::steady_clock::now().time_since_epoch()); };
  static const Seconds origin = std::chrono::system_clock::now().time_since_epoch() - steady();
  return (origin + steady()).count();
}

// Sleeps for that time. Returns false, and early, once a stop is requested.
inline bool pause(std::chrono::duration<double> time, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, time, [] { return false; });
  return !stop.stop_requested();
}

// Returns a time as a script takes it, rounded up.
inline std::string whole_seconds(std::chrono::duration<double> time) {
  return std::to_string(std::llround(std::ceil(time.count())));
}

}  // namespace remote
