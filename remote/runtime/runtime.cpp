#include "remote/runtime/runtime.h"

#include "remote/runtime/pod.h"
#include "remote/runtime/pyxis.h"
#include "remote/script.h"
#include "remote/shell.h"

namespace remote {
namespace {

// The environment of a process that sees the host's devices, with the label that the keeper finds
// it by.
std::map<std::string, std::string> unconfined_env(const Spool& spool, const ProcessSpec& process) {
  auto env = process.env;
  env["SWEEP_PROCESS"] = spool.path + "/jobs/" + process.key() + "/";
  if (!process.gpus) return env;
  Words numbers;
  for (const int gpu : *process.gpus) numbers.push_back(std::to_string(gpu));
  env.merge(gpu_choice_variables(numbers));
  return env;
}

ProcessScripts bare_scripts(const Spool& spool, const ProcessSpec& process) {
  if (process.is_sampler) return {.run = process.command};  // the keeper gives it its label
  auto env = unconfined_env(spool, process);
  std::string anchor;
  if (process.leftovers != ProcessSpec::Leftovers::ended_with_process) {
    env["SWEEP_HOOK"] = env.at("SWEEP_PROCESS");
    anchor = script_call("runtime/entry.sh", {"keep_group_findable", env.at("SWEEP_HOOK")}) + "\n";
  }
  Words words{"exec", "env"};
  add(words, assignments(env));
  add(words, entry_command(spool, process));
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
  add(words, assignments(env, "APPTAINERENV_"));
  add(words, {"apptainer", "--silent", "exec", "--cleanenv", "--no-eval"});
  if (process.gpus && !process.gpus->empty()) words.emplace_back(apptainer_gpu_option);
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
  auto whole = process;
  whole.env = unconfined_env(spool, process);
  whole.mounts = all_mounts(spool, process);
  return {.run = pyxis_script(whole, entry_command(spool, process)), .secrets = process.secrets};
}

}  // namespace

std::string to_string(Engine engine) {
  static const Words names{"none", "docker", "podman", "apptainer", "pyxis", "pod"};
  return names.at(static_cast<std::size_t>(engine));
}

ProcessScripts process_scripts(const Runtime& runtime, const Spool& spool,
                               const ProcessSpec& process) {
  if (runtime.engine == Engine::pod) return pod_scripts(runtime, spool, process);
  auto scripts = process.image.empty()                 ? bare_scripts(spool, process)
                 : runtime.engine == Engine::apptainer ? apptainer_scripts(spool, process)
                 : runtime.engine == Engine::pyxis     ? pyxis_scripts(spool, process)
                                                       : container_scripts(runtime, spool, process);
  scripts.gather = gather_script(spool, process);
  return scripts;
}

ImageScripts image_scripts(Engine engine, const std::string& image) {
  if (has_containers(engine)) {
    const auto program = to_string(engine);
    const auto* format = "{{.Id}} {{.RootFS.Layers}} {{.Config.Env}}";
    return {.identify = quote_all({program, "image", "inspect", "-f", format, image}),
            .pull = quote_all({program, "pull", image}),
            .save = quote_all({program, "save", image}),
            .load = quote_all({program, "load"})};
  }
  const bool is_pyxis = engine == Engine::pyxis;
  if (is_pyxis ? is_pyxis_file(image) : is_apptainer_file(image)) {
    const auto call = [&](auto name) {
      return script_call("runtime/image_file.sh", {name, image});
    };
    return {call("identify"), call("pull"), call("cat"), call("load")};
  }
  // Running something in the image puts it into the runtime's cache.
  const auto fetch =
      is_pyxis
          ? pyxis_script({.image = image}, {"echo", "cached"})
          : quote_all({"apptainer", "--silent", "exec", apptainer_image(image), "echo", "cached"});
  return {.identify = fetch, .pull = fetch, .save = "false", .load = "false"};
}

}  // namespace remote
