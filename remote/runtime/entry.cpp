#include "remote/runtime/entry.h"

#include <fmt/format.h>

#include <filesystem>
#include <optional>

#include "remote/script.h"
#include "remote/shell.h"
#include "remote/text.h"

namespace remote {
namespace {

std::string quote_path(const std::string& path) {
  if (path == "~") return path;
  return path.starts_with("~/") ? "~/" + quote(path.substr(2)) : quote(path);
}

std::string enter_workdir(const ProcessSpec& process) {
  std::string text;
  if (!process.workdir.empty()) {
    text += fmt::format("cd -- {} || exit; ", quote_path(process.workdir));
  }
  if (!process.workdir_if_present.empty()) {
    text += fmt::format("cd -- {} 2>/dev/null; ", quote_path(process.workdir_if_present));
  }
  return text;
}

// Only in there is the image's value known. An empty part of a path means the current folder.
std::string extend_variables(const ProcessSpec& process) {
  std::string text;
  for (const auto& [name, extension] : process.extensions) {
    if (!extension.prepend.empty()) {
      text += fmt::format(R"(export {0}={1}"${{{0}:+:${0}}}"; )", name, quote(extension.prepend));
    }
    if (!extension.append.empty()) {
      text += fmt::format(R"(export {0}="${{{0}:+${0}:}}"{1}; )", name, quote(extension.append));
    }
  }
  return text;
}

// Defines the functions of collect.sh, with the paths that this process sees.
std::string collecting_functions(const Spool& spool, const ProcessSpec& process) {
  static const auto functions = compact_script("runtime/collect.sh");
  const auto files = std::filesystem::path(spool.trial_folder(process)).parent_path();
  return fmt::format("sweep_files={} sweep_name={} sweep_upload={}\n{}", quote(files.string()),
                     quote(process.name), quote(spool.upload_folder(process)), functions);
}

// Where the host has a path of the container, if it does.
std::optional<std::string> path_on_host(const Words& mounts, const std::string& path) {
  std::optional<std::string> found;
  std::size_t longest = 0;
  if (path.find("..") != std::string::npos) return found;
  for (const auto& mount : mounts) {
    const auto parts = split(mount, ':');
    if (parts.size() < 2) continue;
    const auto target = (std::filesystem::path(parts[1]) / "").lexically_normal().string();
    if (!(path + "/").starts_with(target) || target.size() < longest) continue;
    longest = target.size();
    found = parts[0] + path.substr(target.size() - 1);
  }
  return found && found->starts_with('/') ? found : std::nullopt;
}

}  // namespace

Words entry_command(const Spool& spool, const ProcessSpec& process, std::string first) {
  auto text = std::move(first) + enter_workdir(process) + extend_variables(process);
  text += "shell=/bin/bash; [ -x $shell ] || shell=sh; ";
  if (process.collect.empty() || process.image.empty()) {
    return {"sh", "-c", text + R"(exec $shell -c "$1")", "sweep", process.command};
  }
  Words words{"sh", "-c", text + R"(exec $shell -c "$0" sweep $shell "$@")",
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
    const auto parts = split(mount, ':');
    if (parts.size() < 2) continue;
    const auto target = (std::filesystem::path(parts[1]) / "").lexically_normal().parent_path();
    if (target.string().starts_with(upload + "/")) {
      points.push_back("." + target.string().substr(upload.size()));
    }
  }
  return points;
}

Words lasting_mounts(const Spool& spool, const ProcessSpec& process) {
  Words mounts = process.mounts;
  if (process.sees_upload) mounts.push_back(spool.path + "/work:" + spool.upload_folder(process));
  return mounts;
}

Words all_mounts(const Spool& spool, const ProcessSpec& process) {
  auto mounts = lasting_mounts(spool, process);
  mounts.push_back(spool.group_files(process.group) + ":/sweep/files");
  return mounts;
}

}  // namespace remote
