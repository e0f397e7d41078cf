#include "remote/upload/mirrors.h"

#include "remote/spool.h"
#include "remote/text.h"

namespace remote {

std::string mirror_name(const std::vector<std::filesystem::path>& sources,
                        const std::string& node) {
  auto key = this_owner() + " " + node;
  for (const auto& source : sources) key += " " + source.string();
  return digest(key);
}

std::string mirror_folder(const std::string& name) {
  return R"("${SWEEP_POD_FOLDER:-${XDG_CACHE_HOME:-$HOME/.cache}}"/sweep/uploads/)" + name;
}

std::vector<Mirror> find_mirrors(Connection& connection) {
  const auto text = script_call("upload/mirror.sh", {"list_mirrors"}) + " " + mirror_folder("*");
  std::vector<Mirror> mirrors;
  for (const auto& line : split(run_script(connection, {.text = text}).out, '\n')) {
    auto fields = split(line, '\t');
    fields.resize(3);
    mirrors.push_back(
        {std::filesystem::path(fields[0]).filename(), fields[0], fields[1], fields[2]});
  }
  return mirrors;
}

Script remove_mirror_script(const Mirror& mirror) {
  return {.text = script_call("upload/mirror.sh", {"remove_mirror", mirror.path}),
          .silence_limit = std::chrono::minutes(10)};
}

}  // namespace remote
