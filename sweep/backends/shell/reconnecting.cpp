#include "sweep/backends/shell/reconnecting.h"

#include <fmt/format.h>

#include <atomic>
#include <chrono>
#include <limits>
#include <stop_token>
#include <thread>

#include "remote/attended.h"
#include "remote/single_login.h"

namespace sweep {

void Reconnecting::on(ShellHost& host, const Work& work) {
  constexpr int least_tries = 5;
  std::atomic<bool> cancelled = false;
  const std::stop_callback on_stop(options_.stop, [&] { cancelled = true; });
  auto least_left = std::numeric_limits<std::uint64_t>::max();
  int failures = 0;  // since the last progress
  auto first_failure = std::chrono::steady_clock::now();
  const TellLeft tell_left = [&](std::uint64_t left) {
    if (left >= least_left) return;
    least_left = left;
    failures = 0;
  };
  while (true) {
    try {
      if (!host.connection) {
        host.connection =
            remote::with_single_login(cluster_.connector().connect(host.server, cancelled));
      }
      return work(host, tell_left);
    } catch (const remote::ConnectionError& error) {
      host.connection.reset();
      remote::throw_if_stopped(options_.stop);
      if (dynamic_cast<const remote::HostGone*>(&error) != nullptr) throw;
      const auto now = std::chrono::steady_clock::now();
      if (++failures >= least_tries && now - first_failure > time_to_reconnect_) throw;
      if (failures > 1) {
        std::this_thread::sleep_for(std::chrono::seconds(1));
        continue;
      }
      first_failure = now;
      const std::lock_guard lock(noting_);
      options_.note(fmt::format("{}: {}; connecting again, for up to {:g} s", host.server.name,
                                error.what(), time_to_reconnect_.count()));
    }
  }
}

void Reconnecting::for_each(Findings& findings, const Work& work) {
  cluster_.for_each(findings, [&](ShellHost& host) { on(host, work); });
}

}  // namespace sweep
