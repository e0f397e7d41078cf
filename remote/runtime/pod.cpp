#include "remote/runtime/pod.h"

#include <fmt/format.h>

#include "remote/script.h"
#include "remote/shell.h"
#include "remote/text.h"

namespace remote {

std::string pipe_to_image(const std::string& image) {
  // The name is the same in every release, so that a later one's driver finds it.
  return fmt::format("{}/door-{}", pod_folder, digest(image));
}

ProcessScripts pod_scripts(const Runtime& runtime, const Spool& spool, const ProcessSpec& process) {
  auto bare = process;
  bare.image.clear();
  auto scripts = process_scripts({}, spool, bare);
  if (process.is_sampler) return scripts;

  const auto folder = spool.path + "/jobs/" + process.key();
  const auto call = [](const std::vector<std::string>& words) {
    return script_call("runtime/pod.sh", words);
  };
  scripts.run =
      call({"note_oom_kills", folder}) + "\n" +
      (process.sees_upload ? quote_all({"link_upload", spool.upload_on_host(process)}) + "\n"
                           : "") +
      scripts.run;
  auto was_oom_killed = call({"has_new_oom_kills", folder});
  if (!process.image.empty() && process.image != runtime.pod_image) {
    const auto pipe = pipe_to_image(process.image);
    std::vector<std::string> run{"run_process_through", pipe, folder, scripts.run};
    for (const auto& secret : scripts.secrets) run.push_back(secret.first);
    scripts.run = call(run);
    was_oom_killed = call({"run_through", pipe, folder + "/diagnose", was_oom_killed});
    if (!scripts.gather.empty())
      scripts.gather = call({"run_through", pipe, folder + "/gather", scripts.gather});
  }
  scripts.diagnose = was_oom_killed + " && echo oom_killed || echo exited";
  return scripts;
}

}  // namespace remote
