#include "remote/runtime/runtime.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <vector>

#include "remote/script.h"
#include "remote/shell.h"

namespace remote {
namespace {

using Words = std::vector<std::string>;

void add(Words& words, const Words& more) { words.insert(words.end(), more.begin(), more.end()); }

std::string quote_path(const std::string& path) {
  if (path == "~") return path;
  return path.starts_with("~/") ? "~/" + quote(path.substr(2)) : quote(path);
}

// What runs inside the container, or bare: enters the working directory and finds a shell.
Words entry_command(const Spool& spool, const ProcessSpec& process) {
  std::string text;
  if (!process.workdir.empty()) {
    text += fmt::format("cd -- {} || exit; ", quote_path(process.workdir));
  }
  if (!process.workdir_if_present.empty()) {
    text += fmt::format("cd -- {} 2>/dev/null; ", quote_path(process.workdir_if_present));
  }
  text += "shell=/bin/bash; [ -x $shell ] || shell=sh; ";
  if (process.collect.empty()) {
    return {"sh", "-c", text + R"(exec $shell -c "$1")", "sweep", process.command};
  }
  Words words{"sh",
              "-c",
              text + R"(exec $shell -c "$0" sweep $shell "$@")",
              embedded_script("runtime/collect.sh"),
              process.command,
              spool.trial_folder(process) + "/../collected/" + process.name};
  add(words, process.collect);
  return words;
}

Words all_mounts(const Spool& spool, const ProcessSpec& process) {
  Words mounts = process.mounts;
  mounts.push_back(spool.group_files(process.group) + ":/sweep/files");
  if (process.sees_upload) mounts.push_back(spool.path + "/work:" + spool.upload_folder(process));
  return mounts;
}

// The environment of a process that sees the host's devices, with the label that the keeper finds
// it by.
std::map<std::string, std::string> unconfined_env(const Spool& spool, const ProcessSpec& process) {
  auto env = process.env;
  env["SWEEP_PROCESS"] = spool.path + "/jobs/" + process.key() + "/";
  if (process.gpus) {
    env.emplace("CUDA_VISIBLE_DEVICES", fmt::to_string(fmt::join(*process.gpus, ",")));
    env.emplace("CUDA_DEVICE_ORDER", "PCI_BUS_ID");  // the order in which nvidia-smi counts
  }
  return env;
}

ProcessScripts bare_scripts(const Spool& spool, const ProcessSpec& process) {
  auto env = unconfined_env(spool, process);
  std::string anchor;
  if (process.leftovers != ProcessSpec::Leftovers::ended_with_process) {
    env["SWEEP_HOOK"] = env.at("SWEEP_PROCESS");
    // Keeps the process group findable, also if all else in it has cleared its environment.
    anchor = fmt::format("SWEEP_HOOK={0} SWEEP_PROCESS={0} sleep 2147483647 >/dev/null 2>&1 &\n",
                         quote(env.at("SWEEP_HOOK")));
  }
  Words words{"exec", "env"};
  for (const auto& [name, value] : env) {
    words.push_back(fmt::format("{}={}", name, value));
  }
  add(words, entry_command(spool, process));
  return {.run = anchor + quote_all(words), .secrets = process.secrets};
}

bool is_apptainer_file(const std::string& image) {
  return image.find("://") == std::string::npos &&
         (image.ends_with(".sif") || image.starts_with('/') || image.starts_with('.'));
}

std::string apptainer_image(const std::string& image) {
  const bool complete = is_apptainer_file(image) || image.find("://") != std::string::npos;
  return complete ? image : "docker://" + image;
}

ProcessScripts apptainer_scripts(const Spool& spool, const ProcessSpec& process) {
  const auto env = unconfined_env(spool, process);
  Words words{"exec", "env", "SWEEP_PROCESS=" + env.at("SWEEP_PROCESS")};
  for (const auto& [name, value] : env) {
    words.push_back(fmt::format("APPTAINERENV_{}={}", name, value));
  }
  add(words, {"apptainer", "--silent", "exec", "--cleanenv", "--no-eval"});
  if (process.gpus && !process.gpus->empty()) words.emplace_back("--nv");
  for (const auto& mount : all_mounts(spool, process)) add(words, {"--bind", mount});
  add(words, process.container_options);
  words.push_back(apptainer_image(process.image));
  add(words, entry_command(spool, process));

  ProcessScripts scripts{.run = quote_all(words)};
  for (const auto& [name, source] : process.secrets) {
    scripts.secrets["APPTAINERENV_" + name] = source;
  }
  return scripts;
}

Words label_options(const Spool& spool) {
  return {"--label", "sweep.run=" + spool.run_id,  "--label", "sweep.owner=" + spool.owner,
          "--label", "sweep.spool=" + spool.name()};
}

// The words up to and including `run`, and those that hand out the GPUs.
Words run_with_gpus(const Runtime& runtime, const std::vector<int>& gpus) {
  const auto program = to_string(runtime.engine);
  const auto list = fmt::to_string(fmt::join(gpus, ","));
  // CUDA images ask for every GPU, and get them where nvidia is the default runtime.
  const std::string hide_others = "NVIDIA_VISIBLE_DEVICES=void";
  switch (gpus.empty() ? GpuAccess::none : runtime.gpu_access) {
    case GpuAccess::gpus_flag:
      return {program, "run", "--gpus", "\"device=" + list + "\""};
    case GpuAccess::cdi: {
      Words words{program, "run", "-e", hide_others};
      for (const int gpu : gpus) add(words, {"--device", fmt::format("nvidia.com/gpu={}", gpu)});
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

std::string list_labelled(Engine engine, const std::string& label) {
  return fmt::format("{} ps -aq --filter {}", to_string(engine), quote("label=" + label));
}

ProcessScripts container_scripts(const Runtime& runtime, const Spool& spool,
                                 const ProcessSpec& process) {
  const auto program = to_string(runtime.engine);
  const auto name = spool.container_name(process);
  Words words = run_with_gpus(runtime, process.gpus.value_or(std::vector<int>{}));
  add(words, {"--name", name, "--label", "sweep.process=" + name});
  add(words, label_options(spool));
  add(words, container_defaults(runtime, process));
  for (const auto& mount : all_mounts(spool, process)) add(words, {"-v", mount});
  for (const auto& [key, value] : process.env) add(words, {"-e", fmt::format("{}={}", key, value)});
  for (const auto& secret : process.secrets) add(words, {"-e", secret.first});
  add(words, process.container_options);
  words.push_back(process.image);
  add(words, entry_command(spool, process));

  const auto* force = runtime.engine == Engine::podman ? "-f -t 0" : "-f";
  return {
      .run = "exec " + quote_all(words),
      .terminate = fmt::format("{} kill -s TERM {}", program, name),
      .remove = fmt::format(R"({} rm {} -v {} || {{ left=$({}) && [ -z "$left" ]; }})", program,
                            force, name, list_labelled(runtime.engine, "sweep.process=" + name)),
      .diagnose =
          embedded_script("runtime/diagnose.sh", {{"engine", program}, {"container", name}}),
      .secrets = process.secrets,
  };
}

bool has_containers(Engine engine) { return engine == Engine::docker || engine == Engine::podman; }

}  // namespace

std::string to_string(Engine engine) {
  static const Words names{"none", "docker", "podman", "apptainer"};
  return names.at(static_cast<std::size_t>(engine));
}

std::string to_string(GpuAccess access) {
  static const Words names{"none", "--gpus", "CDI", "nvidia runtime", "nvidia-docker"};
  return names.at(static_cast<std::size_t>(access));
}

ProcessScripts process_scripts(const Runtime& runtime, const Spool& spool,
                               const ProcessSpec& process) {
  if (process.image.empty()) return bare_scripts(spool, process);
  if (runtime.engine == Engine::apptainer) return apptainer_scripts(spool, process);
  return container_scripts(runtime, spool, process);
}

std::string remove_labelled_script(Engine engine, const std::string& label) {
  if (!has_containers(engine)) return "true";
  return fmt::format(R"(left=$({0}) || exit
[ -z "$left" ] || {{ {1} rm -f -v $left >/dev/null; left=$({0}) && [ -z "$left" ]; }})",
                     list_labelled(engine, label), to_string(engine));
}

std::string reclaim_script(Engine engine, const Spool& spool, const std::string& image) {
  if (!has_containers(engine)) return "true";
  Words words{to_string(engine), "run", "--rm", "--network=none", "--user=0", "--entrypoint=chmod"};
  add(words, label_options(spool));
  // The spool itself stays private.
  add(words, {"-v", spool.path + ":/spool", image, "-R", "a+rwX", "/spool/files", "/spool/work"});
  return quote_all(words);
}

ImageScripts image_scripts(Engine engine, const std::string& image) {
  const auto word = quote(image);
  if (has_containers(engine)) {
    const auto program = to_string(engine);
    return {.identify =
                program + " image inspect -f '{{.Id}} {{.RootFS.Layers}} {{.Config.Env}}' " + word,
            .pull = fmt::format("{} pull {}", program, word),
            .save = fmt::format("{} save {}", program, word),
            .load = program + " load"};
  }
  if (is_apptainer_file(image)) {
    // A SIF file's header holds its id, so there is no need to read gigabytes.
    return {.identify = fmt::format("[ -d {0} ] && echo folder || {{ [ -f {0} ] && head -c 65536 "
                                    "{0} | cksum | tr ' ' -; }}",
                                    word),
            .pull = "echo 'it is a file, not in a registry' >&2; false",
            .save = "cat " + word,
            .load = fmt::format(R"sh(mkdir -p "$(dirname {0})" && part=$(mktemp {0}.XXXXXX) &&
cat >"$part" && mv "$part" {0})sh",
                                word)};
  }
  const auto fetch = fmt::format("apptainer --silent exec {} true", quote(apptainer_image(image)));
  return {.identify = fetch + " && echo cached", .pull = fetch, .save = "false", .load = "false"};
}

}  // namespace remote
