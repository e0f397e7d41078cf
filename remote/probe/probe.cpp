#include "remote/probe/probe.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "remote/script.h"
#include "remote/text.h"

namespace remote {
namespace {

class ProbeLines {
 public:
  explicit ProbeLines(const std::string& output) {
    for (const auto& line : split(output, '\n')) {
      const auto space = line.find(' ');
      if (space == std::string::npos) continue;
      if (auto value = trimmed(line.substr(space)); !value.empty()) {
        values_[line.substr(0, space)].push_back(std::move(value));
      }
    }
  }

  std::vector<std::string> all(const std::string& key) const {
    return has(key) ? values_.at(key) : std::vector<std::string>{};
  }
  std::string last(const std::string& key) const { return has(key) ? values_.at(key).back() : ""; }
  bool has(const std::string& key) const { return values_.contains(key); }
  bool has(const std::string& key, const std::string& value) const {
    return std::ranges::count(all(key), value) > 0;
  }

 private:
  std::map<std::string, std::vector<std::string>> values_;
};

// The last field is a name, which may hold commas.
std::vector<std::string> csv_fields(std::string_view line, std::size_t count) {
  std::vector<std::string> fields;
  for (auto comma = line.find(','); comma != std::string_view::npos && fields.size() + 1 < count;
       comma = line.find(',')) {
    fields.push_back(trimmed(line.substr(0, comma)));
    line.remove_prefix(comma + 1);
  }
  fields.push_back(trimmed(line));
  return fields;
}

std::vector<Gpu> probed_gpus(const ProbeLines& lines) {
  std::vector<Gpu> gpus;
  for (const auto& line : lines.all("gpu")) {
    const auto fields = csv_fields(line, 5);
    Gpu gpu;
    if (fields.size() < 5 || !(std::istringstream(fields[0]) >> gpu.index)) continue;
    gpus.push_back({gpu.index, fields[1], fields[4], fields[2], fields[3]});
  }
  for (const auto& line : lines.all("gpu_user")) {
    const auto fields = csv_fields(line, 4);
    const auto gpu = std::ranges::find(gpus, fields[0], &Gpu::uuid);
    if (fields.size() < 4 || gpu == gpus.end()) continue;
    gpu->users.push_back(fmt::format("{} (pid {}, {} MiB)", fields[3], fields[1], fields[2]));
  }
  return gpus;
}

GpuAccess probed_gpu_access(const ProbeLines& lines, const ProbeRequest& request) {
  if (request.runtime == "nvidia-docker") return GpuAccess::nvidia_docker;
  const bool knows_gpus_flag = std::strtol(lines.last("engine_version").c_str(), nullptr, 10) >= 19;
  if (lines.has("gpu_hook") && knows_gpus_flag) return GpuAccess::gpus_flag;
  if (lines.has("cdi")) return GpuAccess::cdi;
  if (lines.has("runtime", "nvidia")) return GpuAccess::nvidia_runtime;
  if (lines.has("nvidia_docker") && request.runtime == "auto") return GpuAccess::nvidia_docker;
  return GpuAccess::none;
}

}  // namespace

HostProbe parse_probe(const std::string& output, const ProbeRequest& request) {
  const ProbeLines lines(output);
  HostProbe probe{
      .missing_tools = lines.all("missing_tool"),
      .boot_id = lines.last("boot_id"),
      .identity = fmt::to_string(fmt::join(lines.all("identity"), " ")),
      .temp_folder = lines.last("temp"),
      .gpus = probed_gpus(lines),
      .gpu_error = lines.has("gpu_error") ? lines.all("gpu_error").front() : "",
      .runtime = {.gpu_access = probed_gpu_access(lines, request),
                  .has_infiniband = lines.has("infiniband"),
                  .has_fixed_limits = lines.has("security", "name=rootless") ||
                                      lines.has("security", "fixed_limits")},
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
      embedded_script("probe/probe.sh", {{"runtime", request.runtime},
                                         {"in_job", request.in_slurm_job ? "yes" : ""},
                                         {"wants_gpus", request.wants_gpus ? "yes" : ""}});
  return parse_probe(run_script(connection, {.text = text}).out, request);
}

std::vector<std::string> unreachable_addresses(Connection& connection,
                                               const std::vector<std::string>& addresses,
                                               int port) {
  const auto text = embedded_script(
      "probe/reach.sh",
      {{"addresses", fmt::to_string(fmt::join(addresses, " "))}, {"port", std::to_string(port)}});
  return split(run_script(connection, {.text = text}).out, '\n');
}

}  // namespace remote
