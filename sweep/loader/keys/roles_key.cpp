#include "sweep/loader/keys/values.h"
#include "sweep/loader/readers/roles.h"
#include "sweep/loader/readers/services.h"
#include "sweep/loader/readers/settings.h"

namespace sweep {
namespace {

Yaml saved_role(const Role& role) {
  SavedMap map;
  map.add("kind", saved_plain(role.kind == Role::Kind::main ? "main" : "service"));
  if (role.replicas == Role::Replicas::counted) {
    map.add("replicas", saved_plain(role.count));
  } else {
    map.add("replicas",
            saved_plain(role.replicas == Role::Replicas::per_gpu ? "per_gpu" : "per_node"));
  }
  if (role.gpus) map.add("gpus", saved_plain(*role.gpus));
  map.text("command", role.command);
  map.add("after", saved_texts(role.after));
  map.add("servers", saved_servers(role.servers));
  map.text("instance_type", role.instance_type).text("image", role.image);
  map.add("env", saved_environment(role.env));
  if (role.relay) map.add("relay", saved_plain(true));
  if (role.ready) map.add("ready", saved_readiness(*role.ready));
  if (role.keep) map.add("keep", saved_plain(true));
  return map.yaml();
}

void read_roles(const Yaml& node, Loading& loading) {
  auto& experiment = loading.experiment;
  for (const auto& [name, role] : node.entries()) {
    if (const auto servers = setting(role, "servers"); servers && experiment.can.chooses_nodes) {
      servers->fail(experiment.backend +
                    " chooses the nodes, so a role cannot have its own; leave them out");
    }
    if (const auto relay = setting(role, "relay");
        relay && relay->boolean() && !experiment.can.shell && !experiment.can.carries_relays) {
      node.fail(experiment.backend + " has no shell on its hosts, which the role " + name.text() +
                " needs to start its other ranks; choose another launcher");
    }
  }
  experiment.roles = load_roles(node, experiment.servers, *loading.placeholders);
  for (auto& role : experiment.roles) {
    // One file serves for one's own hosts and for rented ones.
    if (!role.instance_type.empty() && !experiment.can.rents_nodes) {
      loading.warnings.push_back(experiment.backend + " rents no nodes for a role, so the " +
                                 "instance_type of " + role.name + " goes unused");
      role.instance_type.clear();
    }
    if (!role.ready || role.ready->sign == Readiness::Sign::log || experiment.can.shell) continue;
    node.require(role.name).require("ready").fail(
        experiment.backend + " has no shell on its hosts to ask with; use `ready: {log: ...}`");
  }
}

Yaml write_roles(const Workload& workload) {
  SavedMap roles;
  for (const auto& role : workload.roles) roles.add(role.name, saved_role(role));
  return roles.yaml();
}

// It leaves out their time to get ready, so that `--resume` accepts a longer one.
Yaml compared_roles(const Experiment& experiment) {
  Workload workload{.roles = experiment.roles};
  for (auto& role : workload.roles) {
    if (role.ready) role.ready->timeout = Readiness().timeout;
  }
  return write_roles(workload);
}

}  // namespace

Key roles_key() {
  return {.name = "roles",
          .help = "The kinds of process in a trial. They are merged over the launcher's roles.",
          .default_text = "the launcher's",
          .value = {{"roles"}, read_roles, write_roles},
          .bearing = Bearing::benchmark,
          .merge = merge_roles,
          .compared = compared_roles};
}

}  // namespace sweep
