#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "remote/gpu/variables.h"
#include "remote/runtime/entry.h"
#include "remote/runtime/runtime.h"
#include "remote/script.h"
#include "remote/shell.h"
#include "remote/text.h"

namespace remote {
namespace {

// The other way to make a mount readable, `:z`, would relabel the user's files for good.
constexpr const char* without_selinux_labels = "--security-opt=label=disable";

Words label_options(const Spool& spool) {
  return {"--label", "sweep.run=" + spool.run_id,  "--label", "sweep.owner=" + spool.owner,
          "--label", "sweep.spool=" + spool.name()};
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
  if (!given("--shm-size") && !given("--ipc")) {
    // Between containers, NCCL uses shared memory and P2P only if they have the same /dev/shm.
    words.emplace_back(process.shares_memory ? "--ipc=host" : "--shm-size=16g");
  }
  if (!given("--log-driver")) words.emplace_back("--log-driver=none");  // the spool has the output
  if (!given("memlock") && !runtime.has_fixed_limits) words.emplace_back("--ulimit=memlock=-1:-1");
  if (runtime.has_infiniband) add(words, {"--device=/dev/infiniband", "--cap-add=IPC_LOCK"});
  if (runtime.has_selinux && !given("label") && !given("--security-opt=label")) {
    words.emplace_back(without_selinux_labels);
  }
  if (process.is_traced) words.emplace_back("--cap-add=SYS_PTRACE");
  if (!process.gpus || process.gpus->empty()) return words;
  for (const auto& option : runtime.gpu_options) {
    if (!option.starts_with("--cap-add") || !given("--cap-drop")) words.push_back(option);
  }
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

// `--rm` saves a start of the client, but Podman would forget that the container ran out of memory.
bool removes_itself(const Runtime& runtime, const ProcessSpec& process) {
  return runtime.engine == Engine::docker && !option_value(process, "--restart") &&
         !option_value(process, "--rm") &&
         std::ranges::none_of(process.container_options, detaches);
}

// Returns the process's GPUs as the engine knows them.
Words gpu_names(const Runtime& runtime, const ProcessSpec& process) {
  Words gpus;
  for (const int index : process.gpus.value_or(std::vector<int>{})) {
    const auto uuid = runtime.gpu_uuids.find(index);
    gpus.push_back(uuid == runtime.gpu_uuids.end() ? std::to_string(index) : uuid->second);
  }
  return gpus;
}

// Returns its variables. A privileged container can open all GPUs, so these have to choose.
std::map<std::string, std::string> container_env(const Runtime& runtime,
                                                 const ProcessSpec& process) {
  if (!process.gpus || !process.is_privileged()) return process.env;
  auto env = process.env;
  for (const auto& [name, value] : gpu_choice_variables(gpu_names(runtime, process))) {
    if (name == cuda_devices_variable || !env.contains(name)) env[name] = value;
  }
  return env;
}

// Returns the calls of entry.sh that every process in such a container begins with.
std::string container_calls(const ProcessSpec& process) {
  return options_mention(process, "nofile=") ? "" : "raise_file_limit\n";
}

// The command line up to the image. It adds no mount to the process's.
Words run_words(const Runtime& runtime, const Spool& spool, const ProcessSpec& process,
                const std::string& name) {
  Words words =
      run_with_gpus(to_string(runtime.engine), runtime.gpu_access, gpu_names(runtime, process));
  add(words, {"--name", name, "--label", "sweep.process=" + name});
  add(words, label_options(spool));
  if (removes_itself(runtime, process)) words.emplace_back("--rm");
  add(words, container_defaults(runtime, process));
  for (const auto& mount : process.mounts) add(words, {"-v", mount});
  for (const auto& variable : assignments(process.env)) add(words, {"-e", variable});
  for (const auto& secret : process.secrets) add(words, {"-e", secret.first});
  add(words, process.container_options);
  return words;
}

// Returns all scripts but `run`.
ProcessScripts control_scripts(const Runtime& runtime, const ProcessSpec& process,
                               const std::string& name) {
  const auto program = to_string(runtime.engine);
  Words remove{"remove_named", program, name};
  if (runtime.engine == Engine::podman) add(remove, {"-t", "0"});
  return {
      .terminate = quote_all({program, "kill", "-s", "TERM", name}),
      .remove = script_call("runtime/engine.sh", remove),
      .removes_itself = removes_itself(runtime, process),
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
      is_read_by_gpu_hooks(variable) ||
      (variable.ends_with("_VISIBLE_DEVICES") && variable != cuda_devices_variable);
  return is_for_hooks || read_only.contains(variable) || options_mention(process, variable);
}

}  // namespace

ProcessScripts container_scripts(const Runtime& runtime, const Spool& spool,
                                 const ProcessSpec& process) {
  const auto name = spool.container_name(process);
  auto mounted = process;
  mounted.mounts = all_mounts(spool, process);
  mounted.env = container_env(runtime, process);
  auto words = run_words(runtime, spool, mounted, name);
  words.push_back(process.image);
  const Words listen{"listen_for_stop", compact_script("runtime/stop_listener.sh"),
                     "/sweep/files/" + process.name + ".keeper",
                     option_value(process, "--pid") ? "" : "own"};
  add(words, entry_command(spool, process, container_calls(process) + quote_all(listen) + "\n"));
  const bool is_tuned = runtime.engine == Engine::docker && !options_mention(process, "GOGC");
  words.insert(words.begin(), is_tuned ? "run_tuned" : "exec");

  auto scripts = control_scripts(runtime, process, name);
  scripts.run = script_call("runtime/engine.sh", words);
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

std::optional<KeptScripts> kept_scripts(const Runtime& runtime, const Spool& spool,
                                        const ProcessSpec& process) {
  if (process.image.empty() || process.slot.empty() || !has_containers(runtime.engine)) return {};
  if (!option_against_keeping(process).empty()) return {};
  KeptScripts kept;
  auto container = process;
  container.env.clear();
  for (const auto& [variable, value] : container_env(runtime, process)) {
    if (is_set_by_engine(variable, process)) {
      container.env[variable] = value;
    } else {
      kept.order += quote_all({"export", fmt::format("{}={}", variable, value)}) + "\n";
    }
  }
  kept.order +=
      R"(exec "$@" )" + quote_all(entry_command(spool, process, container_calls(process)));

  container.mounts = lasting_mounts(spool, process);
  add(container.mounts,
      {spool.path + "/kept/" + process.slot + "/door:/sweep", spool.path + "/files:/sweep/groups"});
  const auto run_as = [&](const std::string& name) {
    auto words = run_words(runtime, spool, container, name);
    add(words,
        {"--entrypoint=sh", process.image, "-c", compact_script("runtime/runner.sh"), "sweep"});
    const auto given = option_value(process, "--entrypoint");
    if (given) words.push_back(given->empty() ? "" : quote(*given));
    auto call = given ? Words{"exec"}
                      : Words{"run_with_entrypoint", to_string(runtime.engine), process.image};
    add(call, words);
    return script_call("runtime/engine.sh", call);
  };
  const auto name = spool.container_name(process) + "-kept";
  kept.shape = digest(run_as(""));
  kept.container = control_scripts(runtime, process, name);
  kept.container.run = run_as(name);
  return kept;
}

std::string remove_labelled_script(Engine engine, const std::string& label) {
  if (!has_containers(engine)) return "";
  return script_call("runtime/engine.sh", {"remove_labelled", to_string(engine), label}) +
         R"( "$@")";
}

std::string reclaim_script(const Runtime& runtime, const Spool& spool, const std::string& image,
                           Reclaim what) {
  if (!has_containers(runtime.engine)) return "";
  const bool is_access = what == Reclaim::access;
  Words words{to_string(runtime.engine),
              "run",
              "--rm",
              "--network=none",
              "--user=0",
              is_access ? "--entrypoint=chmod" : "--entrypoint=chown"};
  add(words, label_options(spool));
  if (runtime.has_selinux) words.emplace_back(without_selinux_labels);
  add(words, {"-v", spool.path + ":/spool", image, "-R"});
  if (is_access) words.emplace_back("a+rwX");
  return quote_all(words) + R"( "$@")";
}

}  // namespace remote
