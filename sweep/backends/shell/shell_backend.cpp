#include "sweep/backends/shell/shell_backend.h"

#include <fmt/format.h>

#include "sweep/backends/interface/nodes.h"
#include "sweep/backends/shell/cleaning.h"
#include "sweep/backends/shell/preflight.h"
#include "sweep/backends/shell/spool_workspace.h"
#include "sweep/backends/shell/standing_hosts.h"

namespace sweep {
namespace {

std::string summary_of(const ShellHost& host) {
  auto facts = host.probe.facts;
  auto text = fmt::format("{} CPUs", facts["cpus"]);
  if (facts.contains("gpu_model")) {
    text += fmt::format(", {} x {}, driver {}", facts["gpu_count"], facts["gpu_model"],
                        facts["gpu_driver"]);
  }
  if (facts["runtime"] != "none") text += ", " + facts["runtime"];
  if (facts.contains("gpu_access")) text += fmt::format(" (GPUs by {})", facts["gpu_access"]);
  if (host.node.has_infiniband) text += ", InfiniBand";
  return text;
}

}  // namespace

std::vector<Node> ShellBackend::supposed_nodes(const Experiment& experiment, int gpus) const {
  std::vector<Node> nodes;
  for (const auto& server : all_servers(experiment)) {
    const int first = server.is_this_machine ? static_cast<int>(nodes.size()) * gpus : 0;
    const Node node{.name = server.name,
                    .address = server.address.empty() ? server.host : server.address,
                    .gpus = server.gpus.value_or(gpu_numbers(gpus, first))};
    nodes.push_back(with_supposed_spool(node, experiment));
  }
  return nodes;
}

CheckReport ShellBackend::check(const BackendCall& call, Findings& findings) const {
  Cluster cluster(call.experiment, connector(call));
  const PreflightOptions options{
      .run_id = call.run_id,
      .share = call.share,
      .change_nothing = true,
      .note = [&](const std::string& text) { call.observer.note(text); }};
  CheckReport report{run_preflight(call.experiment, cluster, options, findings)};
  for (const auto& host : cluster.hosts()) {
    report.hosts.push_back(
        {host.server.name, host.connection != nullptr, host.probe.facts, summary_of(host)});
  }
  return report;
}

void ShellBackend::settle_for_new_run(Experiment& experiment) const {
  auto& workdir = experiment.workdir;
  if (!experiment.servers.front().is_this_machine || !experiment.image.empty() ||
      !experiment.upload.empty() || workdir.starts_with('~') || workdir.starts_with("{{")) {
    return;
  }
  const auto here = std::filesystem::current_path();
  workdir = workdir.empty() ? here : here / workdir;
}

std::unique_ptr<BackendRun> ShellBackend::start(const BackendCall& call,
                                                bool tolerates_broken_hosts) const {
  return standing_hosts(call, connector(call), tolerates_broken_hosts);
}

std::set<std::string> ShellBackend::clean(const BackendCall& call, const CleanRequest& request,
                                          Findings& findings) const {
  Cluster cluster(call.experiment, connector(call));
  // Nodes that share this machine would each find the same things.
  if (cluster.hosts().front().server.is_this_machine) cluster.hosts().resize(1);
  cluster.connect(findings);
  std::set<std::string> lines;
  std::mutex mutex;
  cluster.for_each(findings, [&](ShellHost& host) {
    const auto done = clean_host(*host.connection, call, request);
    const std::lock_guard lock(mutex);
    for (const auto& line : done) lines.insert(fmt::format("{}: {}", host.server.name, line));
  });
  return lines;
}

}  // namespace sweep
