#include "remote/probe/probe.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <sstream>

#include "remote/gpu/variables.h"
#include "remote/script.h"
#include "remote/text.h"

namespace remote {
namespace {

void take_as_pod(HostProbe& probe, const KeyedLines& lines, const ProbeRequest& request) {
  probe.runtime.engine = Engine::pod;
  probe.runtime.pod_image = request.pod_image;
  // A privileged container sees all GPUs of its node, and only this tells which are its own.
  if (const auto granted = lines.last("container_gpus"); is_gpu_uuid(granted))
    probe.granted_gpus = granted;
  if (!lines.has("gpu_status")) probe.unseen_gpus = request.pod_gpus;
}

}  // namespace

HostProbe parse_probe(const std::string& output, const ProbeRequest& request) {
  const KeyedLines lines(output);
  HostProbe probe{
      .missing_tools = lines.all("missing_tool"),
      .boot_id = lines.last("boot_id"),
      .identity = fmt::to_string(fmt::join(lines.all("identity"), " ")),
      .temp_folder = lines.last("temp"),
      .gpus = listed_gpus(lines),
      .gpu_problem = gpu_listing_problem(lines),
      .runtime = {.gpu_access = best_gpu_access(lines, request.runtime),
                  .has_infiniband = lines.has("infiniband"),
                  .has_fixed_limits = lines.has("security", "name=rootless") ||
                                      lines.has("security", "fixed_limits"),
                  .has_selinux = lines.has("security", "selinux"),
                  .gpu_options = nccl_options(lines)},
      .missing_runtime = lines.last("missing_runtime"),
      .engine_error = lines.last("engine_error"),
  };
  std::uint64_t blocks = 0;
  std::uint64_t block_size = 0;
  if (std::istringstream(lines.last("temp_free")) >> blocks >> block_size) {
    probe.free_bytes = blocks * block_size;
  }
  for (const auto engine : {Engine::docker, Engine::podman, Engine::apptainer, Engine::pyxis}) {
    if (lines.has("engine", to_string(engine))) probe.runtime.engine = engine;
  }
  if (request.in_slurm_job) {
    if (lines.has("visible_gpus")) probe.granted_gpus = lines.last("visible_gpus");
    for (const auto& gpu : probe.gpus) probe.runtime.gpu_uuids[gpu.index] = gpu.uuid;
  }
  if (!request.pod_image.empty()) take_as_pod(probe, lines, request);
  probe.spool_names = lines.all("spool");
  for (const auto& line : lines.all("keeper")) {
    const auto words = split(line, '\t');
    if (words.size() == 6 && words[1] == words[2] + "/keeper.sh" && words[3] == "watch_lease") {
      probe.keepers.push_back({words[2], words[4], words[5]});
    }
  }
  for (const auto* key : {"kernel", "os", "cpu_model", "cpus", "memory_kb", "link_speed"}) {
    if (lines.has(key)) probe.facts[key] = lines.last(key);
  }
  probe.facts["infiniband"] = probe.runtime.has_infiniband ? "yes" : "no";
  if (const auto rates = lines.all("infiniband_rate"); !rates.empty()) {
    probe.facts["infiniband_rates"] = fmt::format("{} Gb/s", fmt::join(rates, " + "));
  }
  probe.facts["runtime"] =
      trimmed(to_string(probe.runtime.engine) + " " + lines.last("engine_version"));
  return probe;
}

HostProbe probe_host(Connection& connection, const ProbeRequest& request) {
  const auto text =
      compact_script("gpu/probe.sh") + compact_script("list_spools.sh") +
      embedded_script("probe/probe.sh", {{"runtime", request.runtime},
                                         {"in_job", request.in_slurm_job ? "yes" : ""},
                                         {"wants_gpus", request.wants_gpus ? "yes" : ""}});
  return parse_probe(run_script(connection, {.text = text}).out, request);
}

}  // namespace remote
