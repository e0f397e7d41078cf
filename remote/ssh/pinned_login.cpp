#include "remote/ssh/pinned_login.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include "remote/ssh/descriptors.h"

namespace remote {
namespace {

// `ssh` refuses a key that others may read.
Descriptor private_memory_file(std::string_view bytes) {
  auto file = make_memory_file(bytes);
  ::fchmod(file.get(), S_IRUSR | S_IWUSR);
  return file;
}

std::string known_hosts_of(const PinnedLogin::Target& target) {
  std::string lines;
  for (const auto& key : target.host_keys) lines += fmt::format("{} {}\n", target.name, key);
  return lines;
}

// The first value of an option counts, so the user's config cannot change these.
constexpr const char* pinned_config = R"(Host {0}
  HostName {0}
  Port 22
  User {1}
  HostKeyAlias {2}
  IdentityFile {3}
  IdentitiesOnly yes
  PubkeyAuthentication yes
  UserKnownHostsFile {4}
  GlobalKnownHostsFile /dev/null
  StrictHostKeyChecking yes
  CheckHostIP no
  UpdateHostKeys no
  VerifyHostKeyDNS no
  ControlPath none
  BatchMode yes
Host *
Include ~/.ssh/config
Include /etc/ssh/ssh_config
)";

}  // namespace

PinnedLogin::PinnedLogin(const Target& target)
    : address_(target.address),
      key_(private_memory_file(target.private_key)),
      known_hosts_(private_memory_file(known_hosts_of(target))),
      config_(
          private_memory_file(fmt::format(pinned_config, target.address, target.user, target.name,
                                          ssh::shared_path(key_), ssh::shared_path(known_hosts_)))),
      ssh_({.config_file = ssh::shared_path(config_)}) {}

}  // namespace remote
