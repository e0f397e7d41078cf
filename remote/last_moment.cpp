#include "remote/last_moment.h"

#include <atomic>

#include "remote/connection.h"

namespace remote {
namespace {

std::atomic last_moment = std::chrono::steady_clock::time_point::max();

}  // namespace

void set_last_moment(std::chrono::steady_clock::time_point moment) { last_moment = moment; }

bool is_after_last_moment() { return std::chrono::steady_clock::now() >= last_moment.load(); }

bool is_last_moment_within(std::chrono::milliseconds time) {
  return std::chrono::steady_clock::now() + time >= last_moment.load();
}

void throw_after_last_moment() {
  if (!is_after_last_moment()) return;
  throw ConnectionError("it was not waited for any longer after the signal");
}

}  // namespace remote
