#include "remote/spool.h"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>

#include "remote/text.h"

namespace remote {
namespace {

std::string as_file_name(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-' && c != '.'; }, '_');
  return text;
}

// Returns the process's id with its start time, or an empty text unless it runs.
std::string identify_process(const std::string& pid) {
  std::string line;
  std::getline(std::ifstream("/proc/" + pid + "/stat"), line);
  const auto fields = split(line.substr(line.rfind(')') + 1), ' ');
  constexpr std::size_t start_time = 19;
  if (fields.size() <= start_time || fields[0] == "Z") return "";
  return pid + "-" + fields[start_time];
}

}  // namespace

std::string Spool::name_for(const std::string& run_id, const std::string& node) {
  return "sweep-" + run_id + "-" + as_file_name(node);
}

bool Spool::is_name(const std::string& name) {
  const auto parts = split(name, '-');
  return parts.size() > 2 && parts[0] == "sweep" && parts[1].size() == run_id_length &&
         parts[1].find_first_not_of("0123456789abcdef") == std::string::npos;
}

std::string Spool::run_id_of(const std::string& path) {
  const auto parts = split(Spool{.path = path}.name(), '-');
  return parts.size() > 1 ? parts[1] : "";
}

std::string Spool::name() const { return path.substr(path.rfind('/') + 1); }

std::string Spool::group_files(const std::string& group) const { return path + "/files/" + group; }

std::string Spool::container_name(const ProcessSpec& process) const {
  return "sweep-" + run_id + "-" + process.group + "-" + process.name;
}

std::string Spool::trial_folder(const ProcessSpec& process) const {
  return (process.image.empty() || is_in_pod ? group_files(process.group) : "/sweep/files") +
         "/trial";
}

std::string Spool::upload_folder(const ProcessSpec& process) const {
  return process.image.empty() || is_in_pod ? upload_on_host(process) : "/sweep/work";
}

std::string Spool::upload_on_host(const ProcessSpec& process) const {
  return path + (process.lane.empty() ? "/work" : "/files/upload." + process.lane);
}

std::string this_owner() {
  std::array<char, 256> machine{};
  gethostname(machine.data(), machine.size() - 1);
  passwd entry{};
  passwd* user = nullptr;
  std::array<char, 4096> storage{};
  getpwuid_r(getuid(), &entry, storage.data(), storage.size(), &user);
  return as_file_name(user != nullptr ? user->pw_name : std::to_string(getuid())) + "@" +
         as_file_name(machine.data());
}

std::string this_driver() { return identify_process(std::to_string(getpid())); }

bool driver_is_alive(const std::string& driver) {
  return !driver.empty() && identify_process(driver.substr(0, driver.find('-'))) == driver;
}

}  // namespace remote
