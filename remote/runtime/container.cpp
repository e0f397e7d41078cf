#include "remote/runtime/container.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "remote/script.h"
#include "remote/shell.h"
#include "remote/text.h"

namespace remote {
namespace {

// The words up to and including `run`, and those that hand out the GPUs.
Words run_with_gpus(const Runtime& runtime, const std::vector<int>& indices) {
  const auto program = to_string(runtime.engine);
  Words gpus;
  for (const int index : indices) {
    const auto uuid = runtime.gpu_uuids.find(index);
    gpus.push_back(uuid == runtime.gpu_uuids.end() ? std::to_string(index) : uuid->second);
  }
  const auto list = fmt::to_string(fmt::join(gpus, ","));
  // CUDA images ask for every GPU, and get them where nvidia is the default runtime.
  const std::string hide_others = "NVIDIA_VISIBLE_DEVICES=void";
  switch (gpus.empty() ? GpuAccess::none : runtime.gpu_access) {
    case GpuAccess::gpus_flag:
      return {program, "run", "--gpus", "\"device=" + list + "\""};
    case GpuAccess::cdi: {
      Words words{program, "run", "-e", hide_others};
      for (const auto& gpu : gpus) add(words, {"--device", "nvidia.com/gpu=" + gpu});
      return words;
    }
    case GpuAccess::nvidia_runtime:
      return {program, "run", "--runtime=nvidia", "-e", "NVIDIA_VISIBLE_DEVICES=" + list};
    case GpuAccess::nvidia_docker:
      return {"env", "NV_GPU=" + list, "nvidia-docker", "run"};
    case GpuAccess::none:
      break;
  }
  return {program, "run", "-e", hide_others};
}

// Settings that NCCL and data loaders need, unless the user has made their own.
Words container_defaults(const Runtime& runtime, const ProcessSpec& process) {
  const auto given = [&](std::string_view text) {
    return std::ranges::any_of(process.container_options, [&](const std::string& option) {
      return option.starts_with(text) || option.starts_with(fmt::format("--ulimit={}", text));
    });
  };
  Words words{"--init"};
  if (!given("--net")) words.emplace_back("--network=host");
  if (!given("--shm-size") && !given("--ipc")) words.emplace_back("--shm-size=16g");
  if (!given("--log-driver")) words.emplace_back("--log-driver=none");  // the spool has the output
  if (!given("memlock") && !runtime.has_fixed_limits) words.emplace_back("--ulimit=memlock=-1:-1");
  if (runtime.has_infiniband) add(words, {"--device=/dev/infiniband", "--cap-add=IPC_LOCK"});
  return words;
}

// The value of the last `NAME=VALUE` or `NAME VALUE` among the user's options.
std::optional<std::string> option_value(const ProcessSpec& process, const std::string& name) {
  const auto& options = process.container_options;
  std::optional<std::string> value;
  for (std::size_t i = 0; i < options.size(); ++i) {
    if (options[i] == name) value = i + 1 < options.size() ? options[i + 1] : "";
    if (options[i].starts_with(name + "=")) value = options[i].substr(name.size() + 1);
  }
  return value;
}

bool options_mention(const ProcessSpec& process, const std::string& text) {
  return std::ranges::any_of(process.container_options, [&](const std::string& option) {
    return option.find(text) != std::string::npos;
  });
}

bool detaches(const std::string& option) {
  const bool is_short_flags =
      option.starts_with('-') && option.find_first_not_of("ditP", 1) == std::string::npos;
  return is_short_flags ? option.find('d') != std::string::npos
                        : option == "--detach" || option.starts_with("--detach=");
}

// That saves a start of the client. Podman would forget with the container that it ran out of
// memory.
bool removes_itself(const Runtime& runtime, const ProcessSpec& process) {
  return runtime.engine == Engine::docker && !option_value(process, "--restart") &&
         !option_value(process, "--rm") &&
         std::ranges::none_of(process.container_options, detaches);
}

// Leaves a shell behind that waits for a line on a pipe (see stop.sh), and then sends TERM where
// the engine would: to the container's init. Where that is not its own or not allowed, to the
// command.
std::string listen_for_stop(const ProcessSpec& process) {
  std::string script = R"(read -r _ <"$1.stop" || exit; true >"$1.heard"; )";
  if (!option_value(process, "--pid")) {
    script +=
        "read -r init </proc/1/comm; "
        "case $init in docker-init | podman-init | catatonit) kill 1 && exit; esac; ";
  }
  const auto files = "/sweep/files/" + process.name + ".keeper";
  return fmt::format("({} $$ >/dev/null 2>&1 &); ",
                     quote_all({"sh", "-c", script + R"(kill "$2")", "sweep-stop", files}));
}

// The command line up to the image. It adds no mount to the process's.
Words run_words(const Runtime& runtime, const Spool& spool, const ProcessSpec& process,
                const std::string& name) {
  Words words = run_with_gpus(runtime, process.gpus.value_or(std::vector<int>{}));
  add(words, {"--name", name, "--label", "sweep.process=" + name});
  add(words, label_options(spool));
  if (removes_itself(runtime, process)) words.emplace_back("--rm");
  add(words, container_defaults(runtime, process));
  for (const auto& mount : process.mounts) add(words, {"-v", mount});
  for (const auto& [key, value] : process.env) add(words, {"-e", fmt::format("{}={}", key, value)});
  for (const auto& secret : process.secrets) add(words, {"-e", secret.first});
  add(words, process.container_options);
  return words;
}

// Docker's client spends a sixth of its start on collecting garbage.
std::string start_client(const Runtime& runtime, const ProcessSpec& process, const Words& words) {
  const bool is_tuned = runtime.engine == Engine::docker && !options_mention(process, "GOGC");
  return (is_tuned ? R"(export GOGC="${GOGC-400}"; exec )" : "exec ") + quote_all(words);
}

// All but `run`.
ProcessScripts control_scripts(const Runtime& runtime, const ProcessSpec& process,
                               const std::string& name) {
  const auto program = to_string(runtime.engine);
  const auto* force = runtime.engine == Engine::podman ? "-f -t 0" : "-f";
  return {
      .terminate = fmt::format("{} kill -s TERM {}", program, name),
      .remove = fmt::format(R"({}{} rm {} -v {} || {{ left=$({}) && [ -z "$left" ]; }})",
                            removes_itself(runtime, process) ? "# removes itself\n" : "", program,
                            force, name, list_labelled(runtime.engine, "sweep.process=" + name)),
      .diagnose =
          embedded_script("runtime/diagnose.sh", {{"engine", program}, {"container", name}}),
      .secrets = process.secrets,
  };
}

// A variable that only the engine can set: its device hooks read it, the user's options may
// override it, or bash as `sh` would refuse it.
bool is_set_by_engine(const std::string& variable, const ProcessSpec& process) {
  static const std::set<std::string> read_only{"BASHOPTS", "BASH_VERSINFO", "EUID",
                                               "PPID",     "SHELLOPTS",     "UID"};
  const bool is_for_hooks =
      variable.starts_with("NVIDIA_") ||
      (variable.ends_with("_VISIBLE_DEVICES") && !variable.starts_with("CUDA_"));
  return is_for_hooks || read_only.contains(variable) || options_mention(process, variable);
}

// Sets $entrypoint to shell words.
std::string find_entrypoint(const Runtime& runtime, const ProcessSpec& process) {
  if (const auto given = option_value(process, "--entrypoint")) {
    return "entrypoint=" + quote(given->empty() ? "" : quote(*given));
  }
  const auto* as_words = R"({{range .Config.Entrypoint}}'{{join (split . "'") "'\\''"}}' {{end}})";
  return fmt::format(
      "entrypoint=$({}) || exit 125",
      quote_all({to_string(runtime.engine), "image", "inspect", "-f", as_words, process.image}));
}

}  // namespace

Words label_options(const Spool& spool) {
  return {"--label", "sweep.run=" + spool.run_id,  "--label", "sweep.owner=" + spool.owner,
          "--label", "sweep.spool=" + spool.name()};
}

std::string list_labelled(Engine engine, const std::string& label) {
  return fmt::format("{} ps -aq --filter {}", to_string(engine), quote("label=" + label));
}

ProcessScripts container_scripts(const Runtime& runtime, const Spool& spool,
                                 const ProcessSpec& process) {
  const auto name = spool.container_name(process);
  auto mounted = process;
  mounted.mounts = all_mounts(spool, process);
  auto words = run_words(runtime, spool, mounted, name);
  words.push_back(process.image);
  add(words, entry_command(spool, process, listen_for_stop(process)));

  auto scripts = control_scripts(runtime, process, name);
  scripts.run = start_client(runtime, process, words);
  return scripts;
}

// Only in a process namespace of its own can all that a trial started be told from the rest.
std::string option_against_keeping(const ProcessSpec& process) {
  for (const auto* name : {"--pid", "--restart"}) {
    if (option_value(process, name)) return name;
  }
  if (std::ranges::count(process.container_options, "--init=false") > 0) return "--init=false";
  if (option_value(process, "--entrypoint").value_or("").starts_with('[')) {
    return "a JSON --entrypoint";
  }
  return std::ranges::any_of(process.container_options, detaches) ? "--detach" : "";
}

std::optional<KeptScripts> kept_container_scripts(const Runtime& runtime, const Spool& spool,
                                                  const ProcessSpec& process) {
  if (!option_against_keeping(process).empty()) return {};
  KeptScripts kept;
  auto container = process;
  container.env.clear();
  for (const auto& [variable, value] : process.env) {
    if (is_set_by_engine(variable, process)) {
      container.env[variable] = value;
    } else {
      kept.order += fmt::format("export {}={}\n", variable, quote(value));
    }
  }
  kept.order += R"(exec "$@" )" + quote_all(entry_command(spool, process));

  container.mounts = lasting_mounts(spool, process);
  add(container.mounts, {fmt::format("{}/kept/{}/door:/sweep", spool.path, process.slot),
                         spool.path + "/files:/sweep/groups"});
  const auto run_as = [&](const std::string& name) {
    auto words = run_words(runtime, spool, container, name);
    add(words,
        {"--entrypoint=sh", process.image, "-c", embedded_script("runtime/resident.sh"), "sweep"});
    return fmt::format("{}\nexec {} \"$entrypoint\"", find_entrypoint(runtime, process),
                       quote_all(words));
  };
  const auto name = spool.container_name(process) + "-kept";
  kept.shape = digest(run_as(""));
  kept.container = control_scripts(runtime, process, name);
  kept.container.run = run_as(name);
  return kept;
}

}  // namespace remote
