#include "sweep/backends/shell/links.h"

#include <algorithm>

#include "sweep/backends/shell/spool_workspace.h"

namespace sweep {

Links::Links(const Experiment& experiment, Cluster& cluster,
             const std::vector<std::string>& live_groups, EventSink& events, Fleet& fleet,
             HostExecutor& executor) {
  for (auto& host : cluster.hosts()) {
    const auto index =
        fleet.add(with_spool(host.node, host.spool, experiment), host.connection != nullptr);
    nodes_.push_back(index);
    if (!host.connection) continue;
    if (!host.why_unfit.empty()) {
      fleet.health[index] = Health::down;
      fleet.why_set_aside[index] = host.why_unfit;
    }
    auto& link = links_[host.server.name] = std::make_unique<remote::HostLink>(
        std::move(host.connection),
        [&](const auto& cancelled) { return cluster.connector().connect(host.server, cancelled); },
        remote::KeeperSettings{
            host.spool, host.probe.runtime, host.images.empty() ? "" : host.images.front(),
            remote::this_driver(), experiment.lease, experiment.reuse, experiment.stall,
            experiment.steady ? std::optional(experiment.steady->after) : std::nullopt,
            !experiment.upload.empty(), experiment.uses_ports},
        live_groups,
        [&events, index](remote::HostNews news) {
          events.post(HostEvent{index, std::move(news)});
        });
    executor.add(index, *link);
  }
}

std::vector<std::string> Links::hosts_taken_meanwhile(const std::vector<ShellHost>& hosts) {
  std::vector<std::string> taken;
  for (const auto& host : hosts) {
    const auto link = links_.find(host.server.name);
    if (link == links_.end()) continue;
    const auto is_newcomer = [&](const std::string& name) {
      return remote::Spool::is_name(name) && remote::Spool::run_id_of(name) != host.spool.run_id &&
             std::ranges::count(host.probe.spool_names, name) == 0;
    };
    if (std::ranges::any_of(link->second->await_spool_names(), is_newcomer)) {
      taken.push_back(host.server.name);
    }
  }
  return taken;
}

std::map<std::string, std::string> Links::close(bool keep_unfetched_logs) {
  for (const auto& entry : links_) entry.second->close(keep_unfetched_logs);
  std::map<std::string, std::string> problems;
  for (const auto& [host, link] : links_) {
    if (auto problem = link->wait_until_closed(); !problem.empty()) problems[host] = problem;
  }
  return problems;
}

}  // namespace sweep
