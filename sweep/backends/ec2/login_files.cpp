#include "sweep/backends/ec2/login_files.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fstream>

#include "remote/local/child.h"
#include "remote/text.h"
#include "sweep/cli/errors.h"

namespace sweep {
namespace {

std::filesystem::path login_folder(const std::filesystem::path& run_folder,
                                   const std::string& run_id) {
  return absolute(run_folder / ("ec2-login-" + run_id));
}

}  // namespace

LoginFiles::LoginFiles(const std::filesystem::path& run_folder, const std::string& run_id)
    : folder_(login_folder(run_folder, run_id)) {
  const std::string key = folder_ / "id_ed25519";
  if (remote::file_text(key + ".pub").value_or("").empty()) {
    remove_all(folder_);
    create_directory(folder_);
    std::error_code no_permissions_here;
    permissions(folder_, std::filesystem::perms::owner_all, no_permissions_here);
    const auto made = remote::run_program(
        {"ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "sweep", "-f", key});
    if (!made) throw UsageError("ssh-keygen is not in the PATH; install OpenSSH's client");
    if (made->status != 0)
      throw UsageError("cannot make the run's login key: " + remote::one_line(made->err));
  }
  private_key_ = remote::file_text(key).value_or("");
  public_key_ = remote::trimmed(remote::file_text(key + ".pub").value_or(""));
}

std::vector<std::string> LoginFiles::host_keys(const std::string& instance) const {
  return remote::split(remote::file_text(folder_ / instance).value_or(""), '\n');
}

void LoginFiles::keep_host_keys(const std::string& instance,
                                const std::vector<std::string>& keys) const {
  std::ofstream(folder_ / instance) << fmt::format("{}\n", fmt::join(keys, "\n"));
}

void LoginFiles::remove(const std::filesystem::path& run_folder, const std::string& run_id) {
  std::error_code it_opens_nothing_now;
  remove_all(login_folder(run_folder, run_id), it_opens_nothing_now);
}

}  // namespace sweep
