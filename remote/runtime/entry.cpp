#include "remote/runtime/entry.h"

#include <fmt/format.h>

#include "remote/script.h"
#include "remote/shell.h"

namespace remote {
namespace {

std::string quote_path(const std::string& path) {
  if (path == "~") return path;
  return path.starts_with("~/") ? "~/" + quote(path.substr(2)) : quote(path);
}

}  // namespace

Words entry_command(const Spool& spool, const ProcessSpec& process, std::string first) {
  auto text = std::move(first);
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
