#pragma once

#include <chrono>

namespace remote {

// Once a signal has told the program to end, no host is waited for beyond one last moment. It
// holds for the whole process, so that it reaches each wait on each thread.

// A signal handler may call this.
void set_last_moment(std::chrono::steady_clock::time_point moment);
bool is_after_last_moment();
// Whether it has been set, and is less than so far away.
bool is_last_moment_within(std::chrono::milliseconds time);
// Throws ConnectionError once it has come. A wait calls this at the interval below.
void throw_after_last_moment();
inline constexpr std::chrono::milliseconds last_moment_check_interval{100};

}  // namespace remote
