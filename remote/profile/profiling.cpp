#include "remote/profile/profiling.h"

#include <fmt/format.h>

#include "remote/embedded.h"
#include "remote/script.h"
#include "remote/shell.h"

namespace remote {

std::string profile_folder(const std::string& process_name) { return "profile-" + process_name; }

void add_profiler(ProcessSpec& process, const std::string& trial_folder, ProfileSettings settings) {
  const auto folder = trial_folder + "/" + profile_folder(process.name);
  settings["FOLDER"] = folder;
  settings["HOOK"] = folder + ".hook";
  auto& prelude = process.prelude;
  prelude += compact_script("profile/prepare.sh");
  for (const auto& [name, value] : settings) {
    if (!value.empty()) prelude += fmt::format("export SWEEP_PROFILE_{}={}\n", name, quote(value));
  }
  prelude += "make_profile_folders\n";
  const auto write = [&](const std::string& name) {
    const std::string text(embedded_files().at("profile/" + name));
    prelude += quote_all({"write_hook", name, text}) + "\n";
  };

  const bool is_launched = !settings["LAUNCH"].empty();
  if (is_launched) {
    write("launch.sh");
    process.command = R"(exec sh "$SWEEP_PROFILE_HOOK/launch.sh" )" + quote(process.command);
  }
  if (!is_launched || settings["AFTER_TIME"].empty() || settings["DURATION"].empty()) {
    for (const auto* name : {"sitecustomize.py", "sweep_ranks.py", "sweep_steps.py",
                             "sweep_tools.py", "sweep_window.py"})
      write(name);
    prelude += "hook_python\n";
  }
  process.is_traced = !settings["RECORD"].empty();
  process.collect = {folder};
  process.collect_limit = 0;
}

std::string profile_watcher_command(const std::string& trial_folder) {
  return embedded_script("profile/watch.sh", {{"folder", trial_folder}});
}

}  // namespace remote
