#include "remote/runtime/entry.h"

#include <fmt/format.h>

#include <filesystem>

#include "remote/mount.h"
#include "remote/script.h"
#include "remote/shell.h"
#include "remote/text.h"

namespace remote {
namespace {

std::string quote_path(const std::string& path) {
  if (path == "~") return path;
  return path.starts_with("~/") ? "~/" + quote(path.substr(2)) : quote(path);
}

// Returns the calls of entry.sh that enter the working directory.
std::string enter_workdir(const ProcessSpec& process) {
  const auto& optional = process.workdir_if_present;
  return (process.workdir.empty() ? "" : "enter " + quote_path(process.workdir) + "\n") +
         (optional.empty() ? "" : "enter_if_present " + quote_path(optional) + "\n");
}

// Defines the functions of entry.sh and collect.sh, with the paths that this process sees.
std::string collecting_functions(const Spool& spool, const ProcessSpec& process) {
  static const auto functions =
      compact_script("runtime/entry.sh") + compact_script("runtime/collect.sh");
  const auto files = std::filesystem::path(spool.trial_folder(process)).parent_path();
  return fmt::format(
      "sweep_files={} sweep_name={} sweep_upload={} sweep_limited={} sweep_limit={}\n{}",
      quote(files.string()), quote(process.name), quote(spool.upload_folder(process)),
      process.limited_from, process.collect_limit, functions);
}

// Returns the host's path for a path in the container, if a mount provides it.
std::optional<std::string> path_on_host(const Words& mounts, const std::string& path) {
  std::optional<std::string> found;
  std::size_t longest = 0;
  if (path.find("..") != std::string::npos) return found;
  for (const auto& mount : mounts) {
    const auto target = mount_target(mount);
    if (!(path + "/").starts_with(target) || target.size() < longest) continue;
    longest = target.size();
    found = mount.substr(0, mount.find(':')) + path.substr(target.size() - 1);
  }
  return found && found->starts_with('/') ? found : std::nullopt;
}

}  // namespace

Words assignments(const std::map<std::string, std::string>& env, const std::string& prefix) {
  Words words;
  for (const auto& [name, value] : env)
    words.push_back(fmt::format("{}{}={}", prefix, name, value));
  return words;
}

std::string entry_calls(const ProcessSpec& process) {
  auto text = enter_workdir(process);
  for (const auto& [name, parts] : process.extensions) {
    if (parts == ProcessSpec::Extension{}) text += quote_all({"unset", name}) + "\n";
    if (!parts.prepend.empty()) text += quote_all({"prepend_to", name, parts.prepend}) + "\n";
    if (!parts.append.empty()) text += quote_all({"append_to", name, parts.append}) + "\n";
  }
  return text;
}

Words entry_command(const Spool& spool, const ProcessSpec& process,
                    const std::string& first_calls) {
  auto text = compact_script("runtime/entry.sh") + first_calls + entry_calls(process);
  text += process.prelude;
  if (process.collect.empty() || process.image.empty()) {
    return {"sh", "-c", text + R"(run_command "$1")", "sweep", process.command};
  }
  Words words{"sh", "-c", text + R"(run_and_collect "$0" "$@")",
              collecting_functions(spool, process) + compact_script("runtime/collect_inside.sh"),
              process.command};
  add(words, process.collect);
  return words;
}

std::string note_old_files_script(const Spool& spool, const ProcessSpec& process) {
  if (process.collect.empty()) return "";
  return fmt::format("({}{}note_old_files {}) 2>/dev/null\n", collecting_functions(spool, process),
                     enter_workdir(process), quote_all(process.collect));
}

std::string gather_script(const Spool& spool, const ProcessSpec& process) {
  if (process.collect.empty()) return "";
  auto bare = process;
  std::string late;
  if (!process.image.empty()) {
    const auto mounts = all_mounts(spool, process);
    const auto workdir = path_on_host(mounts, process.workdir);
    bare.image = bare.workdir_if_present = "";
    bare.workdir = workdir.value_or(spool.trial_folder(bare));
    late = "sweep_late=late\n";
    for (auto& pattern : bare.collect) {
      if (pattern.starts_with('/') || pattern.find("..") != std::string::npos) {
        pattern = path_on_host(mounts, pattern).value_or("");
      }
    }
  }
  return late + collecting_functions(spool, bare) + enter_workdir(bare) + "gather_files " +
         quote_all(bare.collect);
}

Words mount_points_in_upload(const Spool& spool, const ProcessSpec& process) {
  Words points;
  const auto upload = spool.upload_folder(process);
  for (const auto& mount : process.mounts) {
    const auto target = std::filesystem::path(mount_target(mount)).parent_path().string();
    if (target.starts_with(upload + "/")) points.push_back("." + target.substr(upload.size()));
  }
  return points;
}

Words lasting_mounts(const Spool& spool, const ProcessSpec& process) {
  Words mounts = process.mounts;
  if (process.sees_upload)
    mounts.push_back(spool.upload_on_host(process) + ":" + spool.upload_folder(process));
  return mounts;
}

Words all_mounts(const Spool& spool, const ProcessSpec& process) {
  auto mounts = lasting_mounts(spool, process);
  mounts.push_back(spool.group_files(process.group) + ":/sweep/files");
  return mounts;
}

}  // namespace remote
