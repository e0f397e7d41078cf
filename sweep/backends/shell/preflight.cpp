#include "sweep/backends/shell/preflight.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <utility>

#include "sweep/backends/shell/held_leases.h"
#include "sweep/backends/shell/host_checks.h"
#include "sweep/backends/shell/images.h"
#include "sweep/backends/shell/network_check.h"
#include "sweep/backends/shell/reconnecting.h"
#include "sweep/backends/shell/spool_workspace.h"
#include "sweep/backends/shell/uploads.h"
#include "sweep/cli/errors.h"
#include "sweep/plan/grid.h"
#include "sweep/plan/trial_images.h"

namespace sweep {
namespace {

void probe_one_host(const Experiment& experiment, Cluster& cluster, const PreflightOptions& options,
                    ShellHost& host) {
  for (const auto& role : experiment.roles) {
    const auto image = image_of(experiment, role);
    if (image.empty() || experiment.can.nodes_are_containers) continue;
    if (runs_on(experiment, role, host.server)) host.images.push_back(image);
  }
  auto& connector = cluster.connector();
  const auto suffix = connector.spool_suffix();
  const auto spool_name = remote::Spool::name_for(options.run_id, host.server.name) + suffix;
  remote::ProbeRequest request{.runtime = host.images.empty() ? "none" : experiment.runtime,
                               .wants_gpus = !experiment.cpu};
  connector.adjust(request);
  host.probe = remote::probe_host(*host.connection, request);
  // Between allocations, it is for the scheduler to share out a host.
  std::erase_if(host.probe.keepers,
                [&](const remote::LiveKeeper& keeper) { return !keeper.spool.ends_with(suffix); });
  auto& node = host.node;
  node.address = host.server.address;
  if (node.address.empty()) node.address = resolve_address(connector.host_name(host.server));
  host.spool = {options.run_id, remote::this_owner(), host.probe.temp_folder + "/" + spool_name};
  host.spool.is_in_pod = host.probe.runtime.engine == remote::Engine::pod;
  node.has_infiniband = host.probe.runtime.has_infiniband;
  host.probe.facts["address"] = node.address;
}

// Until now the hosts had their images as they were written, since a point may depend on their
// GPUs.
void expand_images(Experiment experiment, int host_gpus, const PreflightOptions& options,
                   Cluster& cluster) {
  experiment.repeats = 1;
  const auto points = options.trials.empty() ? expand_grid(experiment, host_gpus) : options.trials;
  std::map<std::string, std::set<std::string>> expanded;
  for (auto& host : cluster.hosts()) {
    for (const auto& written : std::exchange(host.images, {})) {
      auto& images = expanded[written];
      if (images.empty()) {
        for (const auto& point : points) images.insert(image_at(written, point));
      }
      host.images.insert(host.images.end(), images.begin(), images.end());
    }
  }
}

// A driver that was killed between two trials has left their services on the GPUs.
PreflightOptions with_kept_services(const Experiment& experiment, Cluster& cluster,
                                    PreflightOptions options) {
  if (std::ranges::none_of(experiment.roles, &Role::keep)) return options;
  for (const auto& host : cluster.hosts()) {
    if (host.connection && std::ranges::count(host.probe.spool_names, host.spool.name()) > 0)
      options.busy_with_this_run.insert(host.server.name);
  }
  return options;
}

}  // namespace

void check_driver_side(const Experiment& experiment) {
  for (const auto* env : experiment.environments()) {
    for (const auto& [name, value] : *env) {
      if (value.from_env.empty() || std::getenv(value.from_env.c_str()) != nullptr) continue;
      throw UsageError(fmt::format("env {} takes its value from ${}, which is not set; export it",
                                   name, value.from_env));
    }
  }
}

int run_preflight(const Experiment& experiment, Cluster& cluster, const PreflightOptions& options,
                  Findings& findings) {
  check_driver_side(experiment);
  PendingUpload upload(experiment, options);
  cluster.connect(findings);
  cluster.for_each(findings,
                   [&](ShellHost& host) { probe_one_host(experiment, cluster, options, host); });
  cluster.disconnect_broken(findings);
  const HeldLeases leases(experiment, cluster, findings);
  const int host_gpus = check_hosts(experiment, cluster.hosts(),
                                    with_kept_services(experiment, cluster, options), findings);
  cluster.disconnect_broken(findings);
  // The check cannot tell which of two hosts is at fault, and `qualify` is about to find out.
  check_network(experiment, cluster, findings, options.tolerates_broken_hosts);
  if (has_image_axis(experiment)) {
    expand_images(experiment,
                  findings.has_errors() ? supposed_gpus_per_node(experiment) : host_gpus, options,
                  cluster);
  }
  if (options.change_nothing || !findings.has_errors())
    provide_images(experiment, cluster, options, findings);
  if (!findings.has_errors()) upload.send(cluster, findings);
  if (!findings.has_errors() && options.resumes) {
    Reconnecting(experiment, cluster, options).for_each(findings, [](ShellHost& host, const auto&) {
      host.node.is_set_up = is_still_set_up(host);
    });
  }
  cluster.disconnect_broken(findings);
  return host_gpus;
}

}  // namespace sweep
