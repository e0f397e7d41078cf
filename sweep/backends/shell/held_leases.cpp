#include "sweep/backends/shell/held_leases.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <stop_token>

#include "remote/clock.h"
#include "remote/keeper/shell_keeper.h"
#include "remote/script.h"
#include "remote/single_login.h"

namespace sweep {
namespace {

bool has_earlier_spool(const ShellHost& host) {
  return host.connection && std::ranges::count(host.probe.spool_names, host.spool.name()) > 0;
}

remote::Script renewal_script(const ShellHost& host, Seconds lease) {
  return {.text = fmt::format("export lease_seconds={}; {}", remote::whole_seconds(lease),
                              remote::keeper_command(host.spool.path, "renew 0")),
          .silence_limit = std::chrono::seconds(30)};
}

// It has a connection of its own, so that it waits for no transfer. A short pre-flight is over
// before that is opened.
void keep_renewing(Connector& connector, const Server& server, const remote::Script& renewal,
                   Seconds interval, const std::stop_token& stop) {
  std::atomic<bool> cancelled = false;
  const std::stop_callback on_stop(stop, [&] { cancelled = true; });
  std::unique_ptr<remote::Connection> connection;
  for (auto pause = interval; remote::pause(pause, stop);) {
    try {
      if (!connection) connection = remote::with_single_login(connector.connect(server, cancelled));
      remote::ScriptRun run(*connection, renewal);
      while (!run.pump() && !cancelled) connection->wait(-1, std::chrono::milliseconds(100));
      pause = interval;
    } catch (const std::exception&) {
      connection.reset();  // it is for the pre-flight to tell of a host that is gone
      pause = std::min(interval, Seconds(1));
    }
  }
}

}  // namespace

HeldLeases::HeldLeases(const Experiment& experiment, Cluster& cluster, Findings& findings) {
  if (std::ranges::none_of(cluster.hosts(), has_earlier_spool)) return;
  std::mutex mutex;
  cluster.for_each(findings, [&](ShellHost& host) {
    if (!has_earlier_spool(host)) return;
    const auto renewal = renewal_script(host, experiment.lease);
    remote::run_script(*host.connection, renewal);
    const std::lock_guard lock(mutex);
    threads_.emplace_back([&connector = cluster.connector(), server = host.server, renewal,
                           interval = experiment.lease / 4](const std::stop_token& stop) {
      keep_renewing(connector, server, renewal, interval, stop);
    });
  });
}

// So that they end side by side.
HeldLeases::~HeldLeases() {
  for (auto& thread : threads_) thread.request_stop();
}

}  // namespace sweep
