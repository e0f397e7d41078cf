#include "remote/runtime/runtime.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "remote/runtime/container.h"
#include "remote/runtime/entry.h"
#include "remote/shell.h"
#include "remote/slurm/pyxis.h"

namespace remote {
namespace {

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
  add(words,
      process.is_sampler ? Words{"sh", "-c", process.command} : entry_command(spool, process));
  return {.run = anchor + note_old_files_script(spool, process) + quote_all(words),
          .secrets = process.secrets};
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

ProcessScripts pyxis_scripts(const Spool& spool, const ProcessSpec& process) {
  const PyxisContainer container{.image = process.image,
                                 .env = unconfined_env(spool, process),
                                 .secrets = process.secrets,
                                 .mounts = all_mounts(spool, process),
                                 .options = process.container_options,
                                 .has_gpus = process.gpus && !process.gpus->empty()};
  return {.run = pyxis_script(container, entry_command(spool, process)),
          .secrets = process.secrets};
}

bool has_containers(Engine engine) { return engine == Engine::docker || engine == Engine::podman; }

}  // namespace

std::string to_string(Engine engine) {
  static const Words names{"none", "docker", "podman", "apptainer", "pyxis"};
  return names.at(static_cast<std::size_t>(engine));
}

std::string to_string(GpuAccess access) {
  static const Words names{"none", "--gpus", "CDI", "nvidia runtime", "nvidia-docker"};
  return names.at(static_cast<std::size_t>(access));
}

ProcessScripts process_scripts(const Runtime& runtime, const Spool& spool,
                               const ProcessSpec& process) {
  auto scripts = process.image.empty()                 ? bare_scripts(spool, process)
                 : runtime.engine == Engine::apptainer ? apptainer_scripts(spool, process)
                 : runtime.engine == Engine::pyxis     ? pyxis_scripts(spool, process)
                                                       : container_scripts(runtime, spool, process);
  scripts.gather = gather_script(spool, process);
  return scripts;
}

std::optional<KeptScripts> kept_scripts(const Runtime& runtime, const Spool& spool,
                                        const ProcessSpec& process) {
  if (process.image.empty() || process.slot.empty() || !has_containers(runtime.engine)) return {};
  return kept_container_scripts(runtime, spool, process);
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
  add(words, {"-v", spool.path + ":/spool", image, "-R", "a+rwX"});
  return quote_all(words) + R"( "$@")";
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
  const bool is_pyxis = engine == Engine::pyxis;
  if (is_pyxis ? is_pyxis_file(image) : is_apptainer_file(image)) {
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
  const auto fetch =
      is_pyxis ? "(" + pyxis_script({.image = image}, {"true"}) + ")"
               : fmt::format("apptainer --silent exec {} true", quote(apptainer_image(image)));
  return {.identify = fetch + " && echo cached", .pull = fetch, .save = "false", .load = "false"};
}

}  // namespace remote
