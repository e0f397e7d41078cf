#include "remote/network/defaults.h"

#include <algorithm>

#include "remote/script.h"
#include "remote/shell.h"

namespace remote {
namespace {

// One value has to serve all hosts, so it is the name or else the subnet that they have in common.
// A list will not do: Open MPI fails on a name that a host lacks, and version 5 crashes where
// subnets match more than one interface. Returns an empty text if they have neither in common.
std::string open_mpi_interface(const std::vector<NetworkInterface>& all) {
  for (const auto field : {&NetworkInterface::name, &NetworkInterface::subnet}) {
    const auto& value = all.front().*field;
    if (std::ranges::count(all, value, field) == std::ssize(all)) return value;
  }
  return "";
}

}  // namespace

std::string network_defaults(const NetworkInterface& own, const std::vector<NetworkInterface>& all,
                             bool runs_mpirun) {
  static const auto functions = compact_script("network/defaults.sh");
  auto text = functions;
  if (runs_mpirun) text += compact_script("network/open_mpi.sh") + "keep_open_mpi_choices\n";
  if (all.size() < 2) return runs_mpirun ? text : "";
  text += "default_nccl_logging\n";
  if (std::ranges::count(all, "", &NetworkInterface::name) > 0) return text;
  const auto call = [&](const std::string& function, const std::string& value) {
    text += quote_all({function, value}) + "\n";
  };
  call("default_gloo_interface", own.name);
  // NCCL finds a faster network by itself. It reads a name as a prefix unless "=" comes first,
  // which versions before 2.5 do not understand.
  if (!std::ranges::all_of(all, &NetworkInterface::has_faster_network))
    call("default_nccl_interface", (own.is_prefix_of_another ? "=" : "") + own.name);
  if (const auto common = open_mpi_interface(all); runs_mpirun && !common.empty())
    call("default_open_mpi_interface", common);
  return text;
}

}  // namespace remote
