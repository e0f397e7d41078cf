#include "sweep/plan/network.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include "remote/network/defaults.h"
#include "results/analysis/lists.h"

namespace sweep {
namespace {

bool has_own_network(const remote::ProcessSpec& spec) {
  static const RE2 of_host(R"(--net(?:work)?[= ]host\b)");
  const auto options = fmt::to_string(fmt::join(spec.container_options, " "));
  return options.find("--net") != std::string::npos && !RE2::PartialMatch(options, of_host);
}

}  // namespace

void add_network_defaults(JobPlan& plan, const std::vector<Node>& nodes) {
  std::map<std::string, remote::NetworkInterface> by_address;
  for (const auto& process : plan) {
    const auto& node = nodes[process.node];
    by_address[node.address] =
        has_own_network(process.spec) ? remote::NetworkInterface{} : node.interface;
  }
  const auto all = results::mapped(by_address, [](const auto& entry) { return entry.second; });
  // Only the mpi launcher's mpirun relays. One in a user's script may have flags that Open MPI
  // refuses beside these settings.
  for (auto& process : plan) {
    process.spec.prelude =
        remote::network_defaults(nodes[process.node].interface, all, process.relay);
  }
}

}  // namespace sweep
